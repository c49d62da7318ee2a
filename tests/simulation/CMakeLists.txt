add_executable(simulation EXCLUDE_FROM_ALL
    agents.c
    blame.c
    books.c
    budgets.c
    database.c
    fallbacks.c
    follower.c
    grants.c
    graphs.c
    head.c
    hook_workers.c
    leases.c
    main.c
    network.c
    overrides.c
    promises.c
    recount.c
    refusals.c
    requests.c
    reservations.c
    scheduler.c
    searches.c
    shepherds.c
    site.c
    story.c
    truth.c
    users.c
    world.c)
target_link_libraries(simulation mom server_core sched)
set_target_properties(simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(unit_tests simulation)

# About a minute of cpu in all, in halves that can run side by side.
set(half $<IF:$<BOOL:${QUIVER_SANITIZE}>,20,500>)
add_test(NAME simulation/seeds COMMAND simulation ${half} 1)
add_test(NAME simulation/more_seeds COMMAND simulation ${half} 501)
add_test(NAME simulation/replay
         COMMAND bash -c [[set -e; a=$("$0" --replay 1); b=$("$0" --replay 1); [ "$a" = "$b" ] ]]
                 $<TARGET_FILE:simulation>)
