add_executable(attribute_reference EXCLUDE_FROM_ALL main.c meanings.c)
target_link_libraries(attribute_reference common)
set_target_properties(attribute_reference PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(page ${PROJECT_SOURCE_DIR}/docs/attributes.md)
add_custom_target(reference COMMAND attribute_reference > ${page})

add_dependencies(unit_tests attribute_reference)
add_test(NAME common/reference
         COMMAND sh -c "\"$0\" | diff \"$1\" - || ! echo 'Stale. Run: ninja -C build reference'"
                 $<TARGET_FILE:attribute_reference> ${page})
