/* The options of qsub and qalter, from a command line or from a script's directives. */
#pragma once

#include "common/client/settings.h"
#include "common/pbs/attribute.h"
#include "common/proto/protocol.h"
#include "common/proto/schema.h"

enum option_source {
    FROM_QSUB,
    FROM_DIRECTIVE,
    FROM_QALTER,
};

/* Zeroed is no option at all. */
struct job_options {
    enum option_source source;
    settings attributes;   /* by the server's names, and -W block and job_set */
    settings resources;    /* -l */
    VEC(settings) members; /* each -L, with its words that are no resources */
    char *queue;           /* -q, as written */
    strings servers;       /* all that the members' destinations name; see members_build */
    strings variables;     /* each -v, as written */
    char *prefix;          /* -C */
    bool whole_environment, whole_nodes, silent, dry_run;
    struct maybe_int member; /* --member, as a number */
    const char *member_name; /* or as a name */
    strings warnings;
};

#define AUTO_JOB_OPTIONS __attribute__((cleanup(job_options_free)))

struct arguments {
    strings words; /* borrowed, and without the command's name. qalter's are rearranged */
    char **lists;  /* NULL, or each word as -l, -L, -v and -W should see it */

    /* Set by job_options_parse. */
    strings operands;  /* the end of `words` */
    bool after_dashes; /* they follow `--` */
};

/* Adds to `options`, as repeats.h says. A script's directives come before the command line. qsub's
 * options end at the first operand, and qalter's do not. */
bool job_options_parse(struct job_options *options, struct arguments *line, struct error *err);

/* Drops a script's options that would undo the command line's, checks what depends on several
 * options, parts -J from its %max, and turns -n into a place. */
bool job_options_finish(struct job_options *options, struct error *err);

void job_options_free(struct job_options *options);

/* NULL if it was not given. */
const char *job_options_get(const struct job_options *options, enum job_attribute attribute);
const struct setting *job_options_find(const struct job_options *options,
                                       enum job_attribute attribute);
void job_options_unset(struct job_options *options, enum job_attribute attribute);
void job_options_set(struct job_options *options, enum job_attribute attribute, const char *value);
