foreach(command pbs_rdel pbs_rstat pbs_rsub pbsfs)
    add_executable(${command} ${command}.c)
    target_link_libraries(${command} status)
endforeach()

add_executable(qbudget budget_listing.c qbudget.c)
target_link_libraries(qbudget status)
