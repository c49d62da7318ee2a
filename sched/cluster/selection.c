#include "sched/cluster/selection.h"

#include <utlist.h>

struct shared_set {
    struct bitmap nodes; /* its words are the key */
    size_t holders;
    UT_hash_handle hh;
};

/* The selections that read the same resources. */
struct readers {
    uint64_t reads;
    struct selection *list;
    UT_hash_handle hh;
};

struct bitmap select_alike(const struct cluster *cluster, const uint32_t *numbers, size_t count,
                           node_test *test, void *context)
{
    enum {
        UNTRIED,
        FAILS,
        PASSES
    };
    AUTO_FREE uint8_t *verdicts = xcalloc(count, sizeof *verdicts);
    struct bitmap nodes = bitmap_empty(cluster->nodes.count);
    for (size_t row = 0; row < cluster->rows_used; row++) {
        uint8_t *verdict = &verdicts[numbers[row]];
        if (*verdict == UNTRIED && bitmap_has(&cluster->all, row))
            *verdict = test(context, cluster->nodes.items[row]) ? PASSES : FAILS;
        bitmap_put(&nodes, row, *verdict == PASSES);
    }
    bitmap_intersect(&nodes, &cluster->all);
    return nodes;
}

/* By words, since uthash's own goes by bytes and a set has thousands. */
static unsigned hash_of(const struct bitmap *nodes)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < bitmap_words(nodes); i++)
        hash = ((hash << 23 | hash >> 41) ^ nodes->words[i]) * 0x9e3779b97f4a7c15;
    return (unsigned)(hash >> 32);
}

/* Takes `nodes`. A set from an earlier arrangement may have the same words and another size. */
static const struct bitmap *share(struct selections *selections, struct bitmap nodes)
{
    struct shared_set *set = NULL;
    size_t size = bitmap_words(&nodes) * sizeof *nodes.words;
    unsigned hash = hash_of(&nodes) + (unsigned)nodes.size;
    HASH_FIND_BYHASHVALUE(hh, selections->sets, nodes.words, size, hash, set);
    if (set) {
        bitmap_free(&nodes);
    } else {
        set = NEW(struct shared_set);
        set->nodes = nodes;
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, selections->sets, nodes.words, size, hash, set);
    }
    set->holders++;
    return &set->nodes;
}

static void release(struct selections *selections, const struct bitmap *nodes)
{
    struct shared_set *set = (struct shared_set *)nodes;
    if (--set->holders > 0)
        return;
    HASH_DEL(selections->sets, set);
    bitmap_free(&set->nodes);
    free(set);
}

void selection_make(struct selections *selections, struct selection *selection,
                    const struct cluster *cluster, struct bitmap nodes, uint64_t reads)
{
    selection_drop(selections, selection);
    struct readers *readers = table_find_key(selections->by_reads, reads);
    if (!readers) {
        readers = NEW(struct readers);
        readers->reads = reads;
        HASH_ADD(hh, selections->by_reads, reads, sizeof reads, readers);
    }
    DL_APPEND(readers->list, selection);
    selection->readers = readers;
    selection->nodes = share(selections, nodes);
    selection->arrangement = cluster->arrangement;
    selection->changed_at = cluster->stamp;
}

void selection_drop(struct selections *selections, struct selection *selection)
{
    struct readers *readers = selection->readers;
    if (!readers)
        return;
    release(selections, selection->nodes);
    DL_DELETE(readers->list, selection);
    *selection = (struct selection){.retest = selection->retest};
    if (readers->list)
        return;
    HASH_DEL(selections->by_reads, readers);
    free(readers);
}

static bool follow(struct selections *selections, struct selection *selection,
                   const struct cluster *cluster, size_t row)
{
    const struct bitmap *old = selection->nodes;
    bool passes =
        bitmap_has(&cluster->all, row) && selection->retest(selection, cluster->nodes.items[row]);
    if (passes != bitmap_has(old, row)) {
        struct bitmap nodes = bitmap_copy(old);
        bitmap_put(&nodes, row, passes);
        selection->nodes = share(selections, nodes);
        selection->changed_at = cluster->stamp;
        release(selections, old);
    }
    return selection->changed_at == cluster->stamp;
}

bool selections_follow(struct selections *selections, const struct cluster *cluster,
                       const struct row_change *change)
{
    bool changed = false;
    table_each(readers, selections->by_reads) {
        if (!(readers->reads & change->resources) && change->resources != UINT64_MAX)
            continue;
        for (struct selection *next = readers->list; next; next = next->next)
            if (selection_is_made(next, cluster))
                changed |= follow(selections, next, cluster, change->row);
    }
    return changed;
}
