enable_testing()

# unit_tests(LIBRARY) builds each tests/unit/FOLDER/test_*.c, for the calling FOLDER, as a cmocka
# program that links LIBRARY. The folder's other C files are helpers that all of them share, and
# those of tests/unit/common/ serve every folder.
function(unit_tests library)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${folder}/*.c)
    set(helpers ${sources})
    list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
    list(FILTER sources INCLUDE REGEX "/test_[^/]*$")
    if(NOT folder STREQUAL common)
        list(APPEND library common_test_helpers)
    endif()
    if(helpers)
        add_library(${folder}_test_helpers STATIC EXCLUDE_FROM_ALL ${helpers})
        target_link_libraries(${folder}_test_helpers PUBLIC ${library} PkgConfig::CMOCKA)
        set(library ${folder}_test_helpers)
    endif()
    foreach(source ${sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${folder}_${name} EXCLUDE_FROM_ALL ${source})
        target_link_libraries(${folder}_${name} ${library} PkgConfig::CMOCKA)
        set_target_properties(${folder}_${name} PROPERTIES
                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
        add_dependencies(unit_tests ${folder}_${name})
        add_test(NAME ${folder}/${name} COMMAND ${folder}_${name})
    endforeach()
endfunction()

add_custom_target(unit_tests)
