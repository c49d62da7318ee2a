add_library(job_commands STATIC
    block.c
    control.c
    guard.c
    input.c
    interactive.c
    remote.c
    resubmission.c
    task.c
    terminal.c)
target_link_libraries(job_commands PUBLIC cli Threads::Threads)
target_link_libraries(cmds INTERFACE job_commands)

foreach(command pbs_tmrsh pbsdsh qalter qattach qdel qhold qmove qmsg qorder qpeek qrerun qresub qrls qrun qsig qsub)
    add_executable(${command} main/${command}.c)
    target_link_libraries(${command} job_commands)
endforeach()
add_library(submitting STATIC main/submit.c)
target_link_libraries(submitting PUBLIC job_commands status)
target_link_libraries(qresub submitting)
target_link_libraries(qsub submitting)
foreach(command qalter qdel qhold qrls qsub)
    link_statically(${command})
endforeach()
