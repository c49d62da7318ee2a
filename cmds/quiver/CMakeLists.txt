# What the subcommands share with those that are programs of their own.
add_library(quiver_words STATIC node_spec.c report.c usage.c)
target_link_libraries(quiver_words PUBLIC common)

add_executable(quiver
    daemon.c
    database.c
    down.c
    env.c
    home.c
    hook.c
    hook_outcome.c
    host_range.c
    inquiry.c
    invite.c
    join.c
    joined.c
    link.c
    listen.c
    main.c
    metrics.c
    nodes.c
    problems.c
    process.c
    programs.c
    simulate.c
    spawn.c
    standby.c
    status.c
    up.c)
target_link_libraries(quiver quiver_words admin client job_commands)
