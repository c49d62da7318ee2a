add_custom_target(fuzzers)

function(fuzzer name library)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.c)
    target_link_libraries(fuzz_${name} ${library})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
    add_dependencies(fuzzers fuzz_${name})
endfunction()

fuzzer(wire common)
fuzzer(select common)
fuzzer(directives client)
fuzzer(resource_list client)
fuzzer(qmgr admin)
fuzzer(nfilter hooks)
fuzzer(formula hooks)
