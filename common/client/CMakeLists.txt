add_library(client STATIC
    client.c
    date_time.c
    directives.c
    follow.c
    job_options.c
    member_words.c
    members.c
    option_lists.c
    paths.c
    repeats.c
    requests.c
    script.c
    settings.c
    submission.c
    variables.c)
target_link_libraries(client PUBLIC common)
