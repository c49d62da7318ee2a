add_library(sched_simulate STATIC
    aging.c
    chunks.c
    core.c
    figures.c
    payments.c
    progress.c
    replay.c
    resuming.c
    shares.c
    site.c
    trace.c
    variants.c)
target_link_libraries(sched_simulate PUBLIC sched m)
