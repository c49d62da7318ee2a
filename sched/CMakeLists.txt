add_library(sched STATIC
    bitmap.c
    cluster.c
    explain.c
    filter.c
    heap.c
    jobs.c
    mirror.c
    order.c
    pass.c
    placer.c
    questions.c
    request.c
    sched.c
    usage.c
    vacancy.c)
target_link_libraries(sched PUBLIC hooks)

add_executable(pbs_sched main.c)
target_link_libraries(pbs_sched sched)

add_library(sched_under_test INTERFACE)
target_link_libraries(sched_under_test INTERFACE sched common_test_helpers)
unit_tests(sched_under_test)
