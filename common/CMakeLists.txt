add_library(common STATIC
    attribute.c
    attribute_config.c
    attribute_job.c
    buf.c
    conf.c
    duration.c
    error.c
    hook_worker.c
    intern.c
    io.c
    jobid.c
    limit.c
    limit_words.c
    limiter.c
    log.c
    mem.c
    place.c
    policy.c
    props.c
    rangeset.c
    resource.c
    select.c
    size.c
    spawn.c
    text.c
    unix_socket.c
    utf8.c
    value.c
    wire_read.c
    wire_write.c)
target_link_libraries(common PUBLIC ${MSGPACK_LIBRARY})

# What only daemons need, kept apart so that commands stay free of libev and threads.
add_library(common_loop STATIC acceptor.c callers.c channel.c offload.c trunk.c)
target_link_libraries(common_loop PUBLIC common ${EV_LIBRARY} Threads::Threads)

unit_tests(common_loop)
