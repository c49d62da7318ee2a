/* The select statement: `2:ncpus=8:mem=4gb+1:ncpus=1:nfilter=(mem >= 512gb)`. */
#pragma once

#include "common/error.h"
#include "common/resource.h"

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
bool chunk_value_is_quotable(const char *value);

void chunk_add(struct chunk *chunk, const char *name, const char *value);
