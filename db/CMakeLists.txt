# The rows that the server's core produces and consumes, without libpq.
add_library(rows STATIC rows.c)
target_link_libraries(rows PUBLIC common)

function(sql_literal file result)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    set(${result} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

file(GLOB migration_files CONFIGURE_DEPENDS migrations/*.sql)
foreach(file ${migration_files})
    sql_literal(${file} literal)
    string(APPEND MIGRATIONS "${literal},\n")
endforeach()
sql_literal(${CMAKE_CURRENT_SOURCE_DIR}/commit_batch.sql COMMIT_BATCH)
sql_literal(${CMAKE_CURRENT_SOURCE_DIR}/prune.sql PRUNE)
configure_file(sql.c.in sql.c @ONLY)

add_library(db STATIC db.c link.c params.c startup.c ${CMAKE_CURRENT_BINARY_DIR}/sql.c)
target_link_libraries(db PUBLIC rows common_loop PRIVATE PkgConfig::LIBPQ)
