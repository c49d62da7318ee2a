/* The layouts of pbsnodes. */
#pragma once

#include "cmds/cli/output.h"
#include "common/proto/requests.h"

enum node_layout {
    NODES_FULL,
    NODES_UNAVAILABLE, /* -l */
    NODES_SUMMARY,     /* -S */
    NODES_JOBS,        /* -Sj */
};

struct node_listing {
    enum node_layout layout;
    bool uncut; /* -L */
    bool has_header;
};

void print_node(struct output *output, struct node_listing *listing,
                const struct listed_object *node);
