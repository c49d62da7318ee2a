add_library(acct STATIC
    filter.c
    grouping.c
    listing.c
    node_share.c
    options.c
    page.c
    source.c
    story.c
    swf.c
    timeline.c
    totals.c
    usage.c
    waste.c)
target_link_libraries(acct PUBLIC status common_logs)
target_link_libraries(cmds INTERFACE acct)

file_literal(${CMAKE_CURRENT_SOURCE_DIR}/page.css PAGE_STYLE)
configure_file(style.c.in style.c @ONLY)
target_sources(acct PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/style.c)

add_executable(qacct qacct.c)
target_link_libraries(qacct acct)
