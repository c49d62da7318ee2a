#include "cmds/acct/node_share.h"

#include <math.h>

/* Of the next `(...)` of an `exec_vnode`, which `*cursor` is moved past. */
static double next_chunk_gpus(const char **cursor)
{
    static const char key[] = ":ngpus=";
    const char *at = *cursor, *end = strchrnul(at, ')');
    double gpus = 0;
    *cursor = *end ? end + 1 : end;
    while ((at = memmem(at, (size_t)(end - at), key, strlen(key)))) {
        int64_t count = 0;
        at += strlen(key);
        gpus += text_scan_digits(&at, &count) ? (double)count : 0;
    }
    return gpus;
}

/* Turns amounts into shares. A run without cpus is split evenly. */
static void divide(struct node_shares *shares)
{
    double cpus = 0, gpus = 0;
    vec_each(share, &shares->list) {
        cpus += share->of_cpus;
        gpus += share->of_gpus;
    }
    vec_each(share, &shares->list) {
        share->of_cpus = cpus > 0 ? share->of_cpus / cpus : 1 / (double)shares->list.count;
        share->of_gpus = gpus > 0 ? share->of_gpus / gpus : share->of_cpus;
    }
}

/* The first node gets what rounding leaves, so that no digit is lost. */
static void divide_payment(struct node_shares *shares, int64_t paid)
{
    int64_t left = paid;
    for (size_t i = shares->list.count - 1; i > 0 && left > 0; i--) {
        double part = round((double)paid * shares->list.items[i].of_cpus);
        shares->list.items[i].paid = part < (double)left ? (int64_t)part : left;
        left -= shares->list.items[i].paid;
    }
    shares->list.items[0].paid = left;
}

struct node_shares node_shares_of(const struct charge *charge)
{
    const char *vnodes = log_record_get(charge->record, "exec_vnode");
    struct node_shares shares = {.nodes =
                                     text_split(log_record_get(charge->record, "exec_host"), '+')};
    vec_each(slot, &shares.nodes) {
        struct node_share share = {.node = *slot,
                                   .is_first = !shares.list.count,
                                   .of_cpus = (double)host_slot_cpus(*slot),
                                   .of_gpus = vnodes ? next_chunk_gpus(&vnodes) : 0};
        (*slot)[strcspn(*slot, "/*")] = '\0';
        vec_push(&shares.list, share);
    }
    if (!shares.list.count)
        vec_push(&shares.list, node_share_whole(charge));
    divide(&shares);
    divide_payment(&shares, charge->paid);
    return shares;
}

void node_shares_free(struct node_shares *shares)
{
    vec_free(&shares->list);
    strings_free(&shares->nodes);
}
