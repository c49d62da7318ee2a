# What `cmake --install` and the Debian package hold. docs/installing.md lists it.
include(GNUInstallDirs)
set(package_files ${CMAKE_CURRENT_LIST_DIR}/package)

# Every program of the default build. They share one folder, where they look for each other.
function(install_programs folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
        get_target_property(type ${target} TYPE)
        get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
        if(type STREQUAL EXECUTABLE AND NOT excluded)
            install(TARGETS ${target} RUNTIME DESTINATION bin)
        endif()
    endforeach()
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(child ${children})
        install_programs(${child})
    endforeach()
endfunction()

# Each further name on a page's NAME line is a link to it.
function(install_man_links source page section)
    file(STRINGS ${source} line REGEX "^[a-z_]+(, [a-z_]+)+ - " LIMIT_COUNT 1)
    string(REGEX REPLACE " - .*" "" line "${line}")
    string(REGEX MATCHALL "[a-z_]+" names "${line}")
    list(POP_FRONT names)
    foreach(name ${names})
        set(link ${PROJECT_BINARY_DIR}/man/${name}.${section})
        file(CREATE_LINK ${page} ${link} SYMBOLIC)
        install(FILES ${link} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
    endforeach()
endfunction()

# docs/man/NAME.SECTION.scd, and the attribute reference.
function(install_man_pages)
    find_program(SCDOC scdoc REQUIRED)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/man/*.scd)
    set(reference ${PROJECT_BINARY_DIR}/quiver-attributes.7.scd)
    add_custom_command(OUTPUT ${reference} COMMAND attribute_reference --man > ${reference}
                       DEPENDS attribute_reference)
    foreach(source ${sources} ${reference})
        get_filename_component(name ${source} NAME_WLE)
        string(REGEX MATCH "[0-9]$" section ${name})
        set(page ${PROJECT_BINARY_DIR}/man/${name})
        add_custom_command(OUTPUT ${page} COMMAND ${SCDOC} < ${source} > ${page} DEPENDS ${source})
        install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
        list(APPEND pages ${page})
        if(source IN_LIST sources)
            install_man_links(${source} ${name} ${section})
        endif()
    endforeach()
    add_custom_target(man_pages ALL DEPENDS ${pages})
endfunction()

# bash looks for a file with the name of the command.
function(install_completion)
    set(folder ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES ${package_files}/completion.bash DESTINATION ${folder} RENAME quiver)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/completions)
    foreach(command ${ARGN})
        file(CREATE_LINK quiver ${PROJECT_BINARY_DIR}/completions/${command} SYMBOLIC)
        install(FILES ${PROJECT_BINARY_DIR}/completions/${command} DESTINATION ${folder})
    endforeach()
endfunction()

install_programs(${PROJECT_SOURCE_DIR})
install_man_pages()
install_completion(pbsnodes qacct qalter qdel qhold qmove qmsg qorder qpeek qrerun qrls qrun qselect
                   qsig qstat qsub tracejob)
install(FILES ${package_files}/quiver.service ${package_files}/quiver-jobs.service
        DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN man EXCLUDE)
install(DIRECTORY hooks/examples/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples/hooks
        PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Quiver developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "PBS-compatible batch system with job sets")
set(CPACK_PACKAGE_DESCRIPTION
    "Quiver runs batch jobs on one host or on a cluster, with the commands of PBS.
A job may name several ways to run, and filter the nodes that it runs on.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, postgresql, python3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, default-mta | mail-transport-agent")
# Each has a qsub of its own.
set(CPACK_DEBIAN_PACKAGE_CONFLICTS "gridengine-client, slurm-wlm-torque, torque-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${package_files}/postinst ${package_files}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
