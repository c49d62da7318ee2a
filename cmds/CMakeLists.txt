add_library(client STATIC client/client.c client/inquiry.c)
target_link_libraries(client PUBLIC common)

# Every folder links its library into this one, for the unit tests.
add_library(cmds INTERFACE)
target_link_libraries(cmds INTERFACE client)

foreach(folder jobs status acct policy admin quiver)
    add_subdirectory(${folder})
endforeach()

unit_tests(cmds)
