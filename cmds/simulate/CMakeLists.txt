add_executable(quiver-simulate
    accounting.c
    main.c
    options.c
    print.c
    site_grants.c
    site_nodes.c
    site_policy.c
    swf.c
    trace_files.c)
target_link_libraries(quiver-simulate sched_simulate common_logs quiver_words render)
