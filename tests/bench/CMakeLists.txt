add_executable(load EXCLUDE_FROM_ALL load.c agents.c parts.c)
target_link_libraries(load common_tls)
set_target_properties(load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
