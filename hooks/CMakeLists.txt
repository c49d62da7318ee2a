add_library(hooks STATIC
    confine.c
    expr/calls.c
    expr/classes.c
    expr/expr.c
    expr/runtime.c
    expr/source.c
    expr/term.c
    expr/translate.c
    formula.c
    nfilter.c
    price.c
    python.c)
target_compile_definitions(hooks PRIVATE PYTHON_HOME="${PYTHON_PREFIX}")
target_link_libraries(hooks PUBLIC common PkgConfig::PYTHON PkgConfig::SECCOMP)

add_executable(pbs_checker checker.c)
target_link_libraries(pbs_checker hooks)

add_subdirectory(worker)
install(DIRECTORY examples/ DESTINATION share/doc/quiver/examples/hooks FILES_MATCHING PATTERN *.py)

unit_tests(hooks)
