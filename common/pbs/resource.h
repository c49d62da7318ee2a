/* What jobs ask for and nodes offer: the built-in resources, and those that a site defines. */
#pragma once

#include "common/base/vec.h"
#include "common/pbs/value.h"

/* In the order of their letters, as qmgr prints them: "hqnfmri". */
enum resource_flag {
    RESOURCE_HOST = 1 << 0,       /* h: asked for inside select, offered by nodes */
    RESOURCE_POOLED = 1 << 1,     /* q: counted at the server and the queue */
    RESOURCE_CONSUMED = 1 << 2,   /* n: counted on each node */
    RESOURCE_FIRST_NODE = 1 << 3, /* f: counted on the first node alone */
    RESOURCE_SENT = 1 << 4,       /* m: sent to the node */
    RESOURCE_READ_ONLY = 1 << 5,  /* r: users may not ask for it */
    RESOURCE_INVISIBLE = 1 << 6,  /* i: users may not ask for it or see it */
};

struct resource {
    char *name;
    enum value_type type;
    unsigned flags;
    bool built_in;
    size_t index; /* its place in the table, for arrays of amounts */
};

/* A definition keeps its address and index until it is removed. A removed one leaves NULL. */
typedef VEC(struct resource *) resource_table;

/* A table of the built-in resources. */
resource_table resources_create(void);
void resources_free(resource_table *table);

/* Ignores letter case. NULL if undefined. */
const struct resource *resource_find(const resource_table *table, const char *name);

/* Whether it is built in, but gives way to a site's own definition for as long as there is one. */
bool resource_is_replaceable(const struct resource *resource);

/* For a name that a node offers. NULL if the site has yet to define it. */
const struct resource *resource_find_offered(const resource_table *table, const char *name);

/* Adds a resource, or changes the one of that name. */
const struct resource *resource_define(resource_table *table, const char *name,
                                       enum value_type type, unsigned flags);
void resource_remove(resource_table *table, const char *name);

/* Whether a node's amount is used up by the jobs on it. */
bool resource_is_consumable(const struct resource *resource);

/* Whether a job's Resource_List has the sum of what its chunks ask. */
bool resource_is_summed(const struct resource *resource);

/* How much of a consumable a node has if it names no amount. */
int64_t resource_unset_amount(const struct resource *resource);

/* Whether it is a limit on each of a job's processes, as `pvmem` is. */
bool resource_limits_processes(const struct resource *resource);

/* Adds "(did you mean ...?)" to the error, if `name` looks like a slip for a resource that has all
 * of `flags`. */
void resource_suggest(const resource_table *table, const char *name, unsigned flags,
                      struct error *err);

/* Reads a value that a user gave, which may not be negative. `label` names it in the error. */
bool resource_parse_value(const struct resource *resource, const char *label, const char *text,
                          int64_t *amount, struct error *err);

bool resource_flags_parse(const char *letters, unsigned *flags);
char *resource_flags_format(unsigned flags);

/* The site's own definitions, for another process. Reading makes the table match them. */
void put_resources(struct writer *out, const char *key, const resource_table *table);
void resources_update(resource_table *table, const wire_value *definitions);
