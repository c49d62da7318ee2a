#include "sched/time/outlook.h"

#include <sys/param.h>

struct outlooks outlooks_create(const struct cluster *cluster, const struct timeline *lines)
{
    return (struct outlooks){cluster, lines, .changes = change_list_create(cluster->nodes.count)};
}

void outlooks_free(struct outlooks *outlooks)
{
    vec_each(outlook, &outlooks->made) {
        free((*outlook)->times);
        free((*outlook)->earliest);
        free(*outlook);
    }
    vec_free(&outlooks->made);
    free(outlooks->changes.nodes);
}

static int64_t time_on(const struct outlooks *outlooks, const struct outlook *outlook, size_t node)
{
    const struct cluster *cluster = outlooks->cluster;
    if (node >= cluster->nodes.count || !bitmap_has(&cluster->all, node))
        return END_OF_TIME;
    if (outlook->column == LOAD_CHUNKS &&
        sharing_at(cluster, (enum sharing_word)outlook->amount, node) == SHARING_SHARED)
        return 0;
    int64_t spare = 0;
    if (outlook->column != LOAD_CHUNKS)
        spare = cluster_row(cluster, cluster->available, node)[outlook->column - LOAD_SLOTS] -
                outlook->amount;
    return spare < 0 ? END_OF_TIME
                     : timeline_falls_to(&outlooks->lines[node], outlook->column, (uint64_t)spare);
}

static void find_earliest(struct outlook *outlook, size_t word)
{
    int64_t earliest = END_OF_TIME;
    for (size_t node = word * 64; node < (word + 1) * 64; node++)
        earliest = MIN(earliest, outlook->times[node]);
    outlook->earliest[word] = earliest;
}

static struct outlook *outlook_create(struct outlooks *outlooks, size_t column, int64_t amount)
{
    size_t words = bitmap_words(&outlooks->cluster->all);
    struct outlook *outlook = NEW(struct outlook);
    *outlook =
        (struct outlook){column, amount, outlooks->changes.stamp,
                         xmalloc(words * 64 * sizeof(int64_t)), xmalloc(words * sizeof(int64_t))};
    for (size_t node = 0; node < words * 64; node++)
        outlook->times[node] = time_on(outlooks, outlook, node);
    for (size_t word = 0; word < words; word++)
        find_earliest(outlook, word);
    vec_push(&outlooks->made, outlook);
    return outlook;
}

static void catch_up(const struct outlooks *outlooks, struct outlook *outlook)
{
    change_each(change, &outlooks->changes, outlook->seen) {
        size_t node = change_node(&outlooks->changes, change);
        int64_t old = outlook->times[node], *earliest = &outlook->earliest[node / 64];
        outlook->times[node] = time_on(outlooks, outlook, node);
        if (outlook->times[node] <= *earliest)
            *earliest = outlook->times[node];
        else if (old == *earliest)
            find_earliest(outlook, node / 64);
    }
    outlook->seen = outlooks->changes.stamp;
}

static const struct outlook *outlook_open(struct outlooks *outlooks, size_t column, int64_t amount)
{
    vec_each(outlook, &outlooks->made) {
        if ((*outlook)->column == column && (*outlook)->amount == amount) {
            catch_up(outlooks, *outlook);
            return *outlook;
        }
    }
    return outlook_create(outlooks, column, amount);
}

outlook_list outlooks_for(struct outlooks *outlooks, const struct request *request,
                          const struct part *part)
{
    outlook_list list = {0};
    if (outlooks->cluster->whole_for[request->place.word])
        vec_push(&list, outlook_open(outlooks, LOAD_CHUNKS, request->place.word));
    vec_each(claim, &part->claims) {
        int64_t power_of_two = (int64_t)1 << (63 - __builtin_clzll((uint64_t)claim->amount));
        vec_push(&list, outlook_open(outlooks, LOAD_SLOTS + claim->slot, power_of_two));
    }
    return list;
}
