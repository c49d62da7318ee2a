option(QUIVER_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(QUIVER_FUZZ "Instrument for libFuzzer, which needs clang" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
# No NDEBUG: an assertion guards against our own bugs in a release too.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g -D_FORTIFY_SOURCE=2")
set(CMAKE_C_FLAGS_DEBUG "-Og -g")

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE QUIVER_VERSION="${PROJECT_VERSION}")
add_compile_options(
    -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -fstack-protector-strong
    "SHELL:-include common/base/banned.h")

if(QUIVER_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link -Wno-missing-field-initializers)
endif()
if(QUIVER_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
    # The tests start thousands of commands, and loading the two libraries slows each.
    add_link_options("$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()

# For a command that starts once for each job: the dynamic loader would take a third of its time.
# It must look up no users or hosts, which the linker checks.
function(link_statically program)
    if(NOT QUIVER_SANITIZE)
        target_link_options(${program} PRIVATE -static-pie -Wl,--gc-sections -Wl,--fatal-warnings)
    endif()
endfunction()
