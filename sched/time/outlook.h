/* For each node, the time from which its runs leave a round amount of one thing free. With these a
 * search skips, 64 at a time, the nodes that cannot have room soon. One is made on first use, and
 * then follows the nodes whose runs change. */
#pragma once

#include "sched/cluster/changes.h"
#include "sched/cluster/request.h"
#include "sched/time/timeline.h"

/* A node's load is these counts of chunks, and then its row of consumables. */
enum {
    LOAD_CHUNKS,
    LOAD_EXCLUSIVE,
    LOAD_HOST_EXCLUSIVE,
    LOAD_SLOTS,
};

static inline struct tenancy load_tenancy(const uint64_t *load)
{
    return (struct tenancy){.chunks = (int64_t)load[LOAD_CHUNKS],
                            .excl = (int64_t)load[LOAD_EXCLUSIVE],
                            .exclhost = (int64_t)load[LOAD_HOST_EXCLUSIVE]};
}

struct outlook {
    size_t column;  /* of a load */
    int64_t amount; /* for LOAD_CHUNKS a sharing_word, for which a whole node must be empty */
    uint64_t seen;
    int64_t *times;    /* by node; 0 if it is so already, and END_OF_TIME if it never is */
    int64_t *earliest; /* of those, for each word of a bitmap */
};

typedef VEC(const struct outlook *) outlook_list;

struct outlooks {
    const struct cluster *cluster;
    const struct timeline *lines;
    struct change_list changes; /* of nodes, and of their runs */
    VEC(struct outlook *) made;
};

struct outlooks outlooks_create(const struct cluster *cluster, const struct timeline *lines);
void outlooks_free(struct outlooks *outlooks);

/* A chunk of the part has no room before the latest of these times. The caller frees the list. */
outlook_list outlooks_for(struct outlooks *outlooks, const struct request *request,
                          const struct part *part);
