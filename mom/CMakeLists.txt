add_library(mom STATIC
    assignment.c
    descriptor.c
    hook_call.c
    lease.c
    messages.c
    record.c
    run_key.c
    agent/hook_template.c
    agent/host_hooks.c
    agent/node_folder.c
    agent/offer.c
    agent/owners.c
    agent/pool.c
    agent/run_table.c
    agent/services.c
    agent/shepherds.c
    agent/start_queue.c
    agent/watchdog.c
    contain/cgroup.c
    contain/containment.c
    contain/controls.c
    contain/cpus.c
    contain/device_filter.c
    contain/gpu_list.c
    contain/gpus.c
    contain/hardware.c
    contain/hierarchy.c
    contain/host_info.c
    contain/ipc.c
    contain/mounts.c
    contain/namespaces.c
    contain/processes.c
    files/delivery.c
    files/disk.c
    files/sharing.c
    files/transfer.c
    files/tree.c
    job/environment.c
    job/finish.c
    job/job.c
    job/keeper.c
    job/launch.c
    job/mpi.c
    job/node_variables.c
    job/output.c
    job/output_pipes.c
    job/receipt.c
    job/remote.c
    job/shm_paths.c
    job/spool.c
    job/staging.c
    owner/limits_conf.c
    owner/owner.c
    owner/process_limits.c
    owner/subprocess.c
    shepherd/agent_link.c
    shepherd/enforce.c
    shepherd/job_hooks.c
    shepherd/leftovers.c
    shepherd/live_output.c
    shepherd/meter.c
    shepherd/outcome.c
    shepherd/run.c
    shepherd/run_orders.c
    shepherd/run_state.c
    shepherd/supervisor.c
    shepherd/take_over.c
    shepherd/tasks.c
    shepherd/warning.c
    start/interpreter.c
    start/plan.c
    start/shell.c
    start/variables.c)
target_link_libraries(mom PUBLIC common_loop)

# Apart, so that a shepherd does not load OpenSSL.
add_library(mom_host STATIC host/dialer.c host/membership.c)
target_link_libraries(mom_host PUBLIC common_tls)

add_executable(pbs_mom agent/main.c agent/renewer.c agent/uplink.c)
target_link_libraries(pbs_mom mom mom_host PkgConfig::HWLOC)

add_executable(pbs_courier files/courier_main.c)
target_link_libraries(pbs_courier mom)

add_executable(pbs_join host/join_main.c)
target_link_libraries(pbs_join mom_host)

add_executable(pbs_start start/invocation.c start/login.c start/main.c start/resume.c)
target_link_libraries(pbs_start mom)
link_statically(pbs_start)

add_executable(pbs_shepherd shepherd/main.c)
target_link_libraries(pbs_shepherd mom)
# Or each job's process would resolve the same symbols again.
target_link_options(pbs_shepherd PRIVATE -Wl,-z,now)
add_dependencies(pbs_mom pbs_courier pbs_shepherd pbs_start)

unit_tests(mom)
