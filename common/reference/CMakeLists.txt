add_custom_target(reference)

# The target `reference` writes docs/PAGE with PROGRAM, and a test fails if the page is stale.
function(generated_page page program)
    set(path ${PROJECT_SOURCE_DIR}/docs/${page})
    add_executable(${program} EXCLUDE_FROM_ALL ${ARGN})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_custom_target(write_${program} COMMAND ${program} > ${path})
    add_dependencies(reference write_${program})
    add_dependencies(unit_tests ${program})
    add_test(NAME common/${program}
             COMMAND sh -c "\"$0\" | diff \"$1\" - || ! echo 'Stale. Run: ninja -C build reference'"
                     $<TARGET_FILE:${program}> ${path})
endfunction()

generated_page(attributes.md attribute_reference main.c meanings.c)
target_link_libraries(attribute_reference common)

file(GLOB descriptions CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/common/proto/*.def ${PROJECT_SOURCE_DIR}/mom/*.def)
foreach(description ${descriptions})
    cmake_path(GET description STEM name)
    generated_page(protocol/${name}.md ${name}_reference messages.c)
    target_compile_definitions(${name}_reference PRIVATE DESCRIPTION="${description}")
endforeach()
