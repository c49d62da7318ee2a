# The rows that the server's core produces and consumes, without libpq.
add_library(rows STATIC rows.c)
target_link_libraries(rows PUBLIC common)

file(GLOB migration_files CONFIGURE_DEPENDS migrations/*.sql)
foreach(file ${migration_files})
    file_literal(${file} literal)
    string(APPEND MIGRATIONS "${literal},\n")
endforeach()
file_literal(${CMAKE_CURRENT_SOURCE_DIR}/commit_batch.sql COMMIT_BATCH)
file_literal(${CMAKE_CURRENT_SOURCE_DIR}/prune.sql PRUNE)
file_literal(${CMAKE_CURRENT_SOURCE_DIR}/summaries.sql SUMMARIES)
file_literal(${CMAKE_CURRENT_SOURCE_DIR}/accounting_words.txt ACCOUNTING_WORDS)
configure_file(sql.c.in sql.c @ONLY)

add_library(db STATIC connection.c db.c lease.c link.c observer.c packing.c params.c queries.c
            reader.c startup.c ${CMAKE_CURRENT_BINARY_DIR}/sql.c)
target_link_libraries(db PUBLIC rows common_loop PRIVATE PkgConfig::LIBPQ PkgConfig::LZ4)
