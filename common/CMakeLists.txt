add_library(common STATIC
    net/address.c
    pbs/attribute.c
    pbs/attribute_config.c
    pbs/attribute_job.c
    base/buf.c
    net/conf.c
    pbs/credit.c
    base/decimal.c
    pbs/duration.c
    pbs/dyn_res.c
    pbs/end_cause.c
    base/error.c
    pbs/exec_room.c
    pbs/fairshare.c
    pbs/fit.c
    base/hash_index.c
    proto/hook_worker.c
    base/intern.c
    base/internal_program.c
    net/invitation.c
    base/io.c
    pbs/jobid.c
    pbs/ledger.c
    pbs/limit.c
    pbs/limit_words.c
    pbs/limiter.c
    base/log.c
    base/log_rotation.c
    base/mem.c
    base/numbering.c
    pbs/path_variables.c
    pbs/place.c
    pbs/policy_words.c
    pbs/preempt_words.c
    pbs/pricing.c
    base/props.c
    pbs/rangeset.c
    pbs/resource.c
    proto/scheduler.c
    proto/schema.c
    pbs/retry_causes.c
    pbs/select.c
    base/shutdown.c
    pbs/signals.c
    pbs/size.c
    pbs/start_limits.c
    base/spawn.c
    net/stdio_relay.c
    base/text.c
    base/time_text.c
    net/unix_socket.c
    base/utf8.c
    pbs/value.c
    pbs/wait_clocks.c
    base/wire_read.c
    base/wire_write.c)
target_link_libraries(common PUBLIC ${MSGPACK_LIBRARY} ${UTF8PROC_LIBRARY} m)

# What only daemons need, kept apart so that commands stay free of libev and threads.
add_library(common_loop STATIC net/acceptor.c net/callers.c net/channel.c net/heartbeat.c base/offload.c net/relay.c net/stream_mux.c)
target_link_libraries(common_loop PUBLIC common ${EV_LIBRARY} Threads::Threads)

# glibc's allocator took a quarter of a busy server's time. The sanitizer brings its own.
add_library(common_allocator STATIC base/huge_pages.c)
if(NOT QUIVER_SANITIZE)
    target_compile_definitions(common_allocator PRIVATE WITH_MIMALLOC)
    target_link_libraries(common_allocator PUBLIC ${MIMALLOC_LIBRARY})
endif()

# Reading logs and traces, kept apart so that other commands stay free of zlib.
add_library(common_logs STATIC base/lines.c pbs/charge.c pbs/log_fields.c pbs/log_record.c pbs/log_copies.c)
target_link_libraries(common_logs PUBLIC common PkgConfig::ZLIB)

# Apart again, so that only the server and the agent load OpenSSL.
add_library(common_tls STATIC net/certificate.c net/tls.c)
target_link_libraries(common_tls PUBLIC common_loop PkgConfig::SSL PkgConfig::CRYPTO)

add_subdirectory(client)
add_subdirectory(reference)
add_subdirectory(render)

add_library(common_under_test INTERFACE)
target_link_libraries(common_under_test INTERFACE common_tls common_logs)
unit_tests(common_under_test)
