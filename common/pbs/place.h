/* The place statement: how chunks are spread over nodes, and whether other jobs may join them. */
#pragma once

#include "common/base/error.h"
#include "common/base/props.h"
#include "common/pbs/resource.h"

enum arrangement {
    PLACE_FREE,
    PLACE_PACK,     /* all on one host */
    PLACE_SCATTER,  /* each on a host of its own */
    PLACE_VSCATTER, /* each on a vnode of its own */
};

/* What a job says about sharing. What it gets depends on the vnode too: see sharing_given. */
enum sharing_word {
    WORD_NONE,
    WORD_SHARED,
    WORD_EXCL,
    WORD_EXCLHOST,
    SHARING_WORDS,
};

struct place {
    enum arrangement arrangement;
    enum sharing_word word;
    char group[64]; /* the resource of `group=`, or "" */
};

bool place_parse(const char *text, struct place *place, struct error *err);

/* Whether a job that has a node to itself gets all that the node has of this. */
bool comes_with_whole_node(const struct resource *resource);

/* Raises such a job's Resource_List to the `total` of its nodes, if the resource comes with them.
 */
void charge_whole_nodes(props *resource_list, const struct resource *resource, int64_t total);
