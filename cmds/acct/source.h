/* Where records come from: files and folders, or the server. What cannot be read is reported, and
 * the rest is still handed on. */
#pragma once

#include "cmds/acct/filter.h"
#include "cmds/cli/output.h"
#include "common/pbs/log_copies.h"

struct source {
    /* False, with `err`, if the record is damaged. */
    bool (*take)(void *context, const struct log_record *record, struct error *err);
    /* In its place, when the server is asked for no job by name. NULL if records are needed. */
    void (*take_charge)(void *context, const struct charge *charge);
    void *context;
    struct output *output;
    bool shows_progress;
    int64_t records;
    struct openings openings; /* of the files that have been read */
};

void source_read_paths(struct source *source, const strings *paths);

/* The filter spares the server some rows. It is not applied. */
void source_read_server(struct source *source, const struct filter *filter);
