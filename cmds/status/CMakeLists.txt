add_library(status STATIC
    awaited.c
    columns.c
    criteria.c
    end_filter.c
    flags.c
    full.c
    job_table.c
    member_table.c
    node_kinds.c
    node_layouts.c
    node_summary.c
    queries.c
    summaries.c
    tally.c
    trace.c
    why.c)
target_link_libraries(status PUBLIC cli)
target_link_libraries(cmds INTERFACE status)

add_executable(qstat qstat.c qstat_jobs.c qstat_options.c qstat_script.c qstat_summary.c)
target_link_libraries(qstat status)
link_statically(qstat)

foreach(command pbsnodes qselect qwait tracejob)
    add_executable(${command} ${command}.c)
    target_link_libraries(${command} status)
endforeach()
link_statically(qselect)
