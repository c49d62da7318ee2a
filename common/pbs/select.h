/* The select statement: `2:ncpus=8:mem=4gb+1:ncpus=1:nfilter=(mem >= 512gb)`. */
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/pbs/resource.h"

enum {
    /* Of all the parts of one select together. */
    SELECT_MAX_CHUNKS = 100000,
    SELECT_MAX_SIZE = 256 << 10,
};

struct chunk_need {
    char *name, *value;              /* as written, without quotes */
    const struct resource *resource; /* these two are set by select_resolve */
    int64_t amount;
};

/* `count` chunks that ask for the same. */
struct chunk {
    int64_t count;
    VEC(struct chunk_need) needs;
    char *filter; /* NULL if none; keeps its parentheses but not its quotes */
};

typedef VEC(struct chunk) select_spec;

/* Declares `chunk`, and runs once for each of the `count` chunks of each part. */
#define each_chunk(chunk, select)                                                                  \
    vec_each(chunk, select)                                                                        \
        for (int64_t chunk##_left = (chunk)->count; chunk##_left > 0; chunk##_left--)

#define AUTO_SELECT __attribute__((cleanup(select_free)))

/* Checks the syntax alone. Free `select` whether or not it succeeds. */
bool select_parse(const char *text, select_spec *select, struct error *err);

/* Looks up each resource and reads its value. */
bool select_resolve(select_spec *select, const resource_table *resources, struct error *err);

/* Text that parses to the same. The caller frees it. */
char *select_format(const select_spec *select);
void select_free(select_spec *select);

int64_t select_chunk_count(const select_spec *select);

/* Ignores letter case. NULL if the chunk does not name it. */
const struct chunk_need *chunk_find(const struct chunk *chunk, const char *name);
/* Whether select_format can quote the value. If not, its parts would read as other resources. */
bool chunk_check_quotable(const char *name, const char *value, struct error *err);

void chunk_add(struct chunk *chunk, const char *name, const char *value);

/* Adds a need, changes it, or with NULL removes it. */
void chunk_set(struct chunk *chunk, const char *name, const char *value);

/* The counts and needs of a select or of nodes=, as they were written. */
strings select_words(const char *text);

/* The resource for a word of nodes=, which has two names of its own: ppn and gpus. */
const char *nodes_resource_name(const char *word);

/* Whether `-l NAME=VALUE` leaves no room for an earlier resource of another name. A select does so
 * for `nodes` and for what its chunks name, and a walltime for the bounds of one that shrinks. */
bool request_displaces(const char *name, const char *value, const char *earlier);
