/* A node, as far as placement needs it. */
#pragma once

#include "common/base/props.h"
#include "common/base/table.h"
#include "common/pbs/fit.h"
#include "hooks/expr/dialect.h"

struct node {
    const char *name;
    props attributes;                     /* those that bear on placement */
    int64_t priority, gpus, memory_class; /* these and `index` give the order of preference */
    bool usable;
    enum node_sharing sharing;
    struct expr_value *values; /* by resource index */
    size_t index, host;
    uint64_t changed_at; /* the cluster's stamp when its row was last filled */
    UT_hash_handle hh;
};

/* Node indexes. */
typedef VEC(size_t) node_list;
typedef VEC(node_list) node_lists;

static inline void node_list_assign(node_list *list, const node_list *other)
{
    list->count = 0;
    vec_each(node, other)
        vec_push(list, *node);
}
