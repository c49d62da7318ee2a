cmake_minimum_required(VERSION 3.25)
project(quiver VERSION 0.1.0 LANGUAGES C)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CompilerSettings)
include(Dependencies)
include(FileLiteral)
include(UnitTest)

foreach(folder common db hooks server sched mom cmds tests/bench tests/fuzz tests/simulation)
    add_subdirectory(${folder})
endforeach()

include(Install)
