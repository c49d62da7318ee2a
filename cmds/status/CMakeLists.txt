add_library(status STATIC
    cells.c
    full.c
    job_table.c
    json.c
    members.c
    printable.c
    queries.c
    report.c
    summaries.c
    values.c)
target_link_libraries(status PUBLIC client)
target_link_libraries(cmds INTERFACE status)

add_executable(qstat qstat.c qstat_jobs.c qstat_options.c)
target_link_libraries(qstat status)
