add_executable(quiver
    daemon.c
    database.c
    down.c
    env.c
    home.c
    link.c
    main.c
    node_spec.c
    nodes.c
    process.c
    programs.c
    report.c
    spawn.c
    status.c
    up.c)
target_link_libraries(quiver admin client)
