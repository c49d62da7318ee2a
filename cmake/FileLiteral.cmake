# Sets `result` to a C string literal with the file's contents.
function(file_literal file result)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    set(${result} "\"${escaped}\"" PARENT_SCOPE)
endfunction()
