# The pbs package is built into the program, which thus works wherever it is copied.
file(GLOB modules CONFIGURE_DEPENDS pbs/*.py)
foreach(file ${modules})
    get_filename_component(name ${file} NAME_WE)
    file_literal(${file} literal)
    string(APPEND MODULES "{\"${name}\", ${literal}},\n")
endforeach()
configure_file(sources.c.in sources.c @ONLY)

add_executable(pbs_hook_worker
    convert.c
    main.c
    native.c
    template.c
    watchdog.c
    ${CMAKE_CURRENT_BINARY_DIR}/sources.c)
target_link_libraries(pbs_hook_worker hooks)
