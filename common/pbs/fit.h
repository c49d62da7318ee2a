/* Whether chunks fit on a vnode, given what is in use there. The scheduler places by these rules,
 * and the server checks each start by them. Each keeps its own books. Here a host is all the vnodes
 * that have one resources_available.host. */
#pragma once

#include "common/pbs/place.h"
#include "common/pbs/select.h"

/* Amounts. */

/* How much of a consumable a vnode has whose value is `text`, or NULL, and `amount`. Never
 * negative. */
int64_t amount_offered(const struct resource *resource, const char *text, int64_t amount);

/* Never negative, although an operator can overbook a vnode. */
static inline int64_t amount_left(int64_t offered, int64_t assigned)
{
    return assigned >= 0 && assigned < offered ? offered - assigned : 0;
}

/* Books `count` times `amount`, or frees it if `count` is negative. It wraps and unwraps exactly,
 * should an operator force absurd requests onto a vnode. */
static inline void amount_book(int64_t *assigned, int64_t amount, int64_t count)
{
    *assigned = (int64_t)((uint64_t)*assigned + (uint64_t)amount * (uint64_t)count);
}

/* Adds `count` times `amount` to a sum that stops at INT64_MAX. */
static inline void amount_add_capped(int64_t *sum, int64_t amount, size_t count)
{
    if (__builtin_mul_overflow(amount, count, &amount) || __builtin_add_overflow(*sum, amount, sum))
        *sum = INT64_MAX;
}

/* What a chunk asks of its vnode. */

enum need_role {
    NEED_NOTHING,
    NEED_CLAIM,     /* it uses up an amount, which is not 0 */
    NEED_CONDITION, /* the vnode must have it, and keeps it */
};

/* `first` is whether the need belongs to the very first chunk of its job. */
enum need_role need_role(const struct chunk_need *need, bool first);

/* Whether a vnode's value meets a condition. It is given as text, or NULL, and as an amount. */
bool condition_is_met(const struct chunk_need *condition, const char *text, int64_t amount);

/* Whether a suspended run keeps its claims on a vnode's amount of this. `released` names all that
 * it gives back, joined by commas. If that is NULL, it keeps what its processes still have: GPUs,
 * memory and files. It is no tenant of its vnodes. */
bool resource_outlasts_suspension(const struct resource *resource, const char *released);

/* Whether `released`, which may be NULL, names it. */
bool resource_is_released(const char *name, const char *released);

/* What of its Resource_List a suspended run keeps in the pools of the server and the queues:
 * nothing, if `released` is NULL. The caller frees it. */
props resources_kept(const props *resources, const char *released);

/* Queues. */

/* Stands for every queue to which no vnode is tied. */
#define UNTIED ""

/* The queues whose jobs a vnode with these attributes takes: those that it is tied to, or UNTIED.
 */
strings queues_served(const props *attributes);

/* Sharing and arrangement. */

/* What a job has on one vnode. */
enum sharing {
    SHARING_SHARED,
    SHARING_EXCL,     /* the vnode to itself */
    SHARING_EXCLHOST, /* every vnode of that host to itself */
};

/* A vnode's attribute `sharing`. */
enum node_sharing {
    DEFAULT_SHARED,
    DEFAULT_EXCL,
    DEFAULT_EXCLHOST,
    IGNORE_EXCL,
    FORCE_EXCL,
    FORCE_EXCLHOST,
};

/* The value as PBS writes it, or NULL if there is no such value. */
const char *node_sharing_canonical(const char *text);

/* From a vnode's attributes. */
enum node_sharing node_sharing_of(const props *attributes);

static inline enum sharing sharing_given(enum node_sharing node, enum sharing_word word)
{
    static const enum sharing table[][SHARING_WORDS] = {
        [DEFAULT_SHARED] = {SHARING_SHARED, SHARING_SHARED, SHARING_EXCL, SHARING_EXCLHOST},
        [DEFAULT_EXCL] = {SHARING_EXCL, SHARING_SHARED, SHARING_EXCL, SHARING_EXCLHOST},
        [DEFAULT_EXCLHOST] = {SHARING_EXCLHOST, SHARING_SHARED, SHARING_EXCL, SHARING_EXCLHOST},
        [IGNORE_EXCL] = {SHARING_SHARED, SHARING_SHARED, SHARING_SHARED, SHARING_SHARED},
        [FORCE_EXCL] = {SHARING_EXCL, SHARING_EXCL, SHARING_EXCL, SHARING_EXCLHOST},
        [FORCE_EXCLHOST] = {SHARING_EXCLHOST, SHARING_EXCLHOST, SHARING_EXCLHOST, SHARING_EXCLHOST},
    };
    return table[node][word];
}

/* Counts of the chunks on a vnode, or on a host. */
struct tenancy {
    int64_t chunks;
    int64_t excl, exclhost; /* of jobs that are placed so */
    int64_t trial;          /* of the job that is being placed, which are not among the others */
};

/* Counts chunks in, or out if `count` is negative. */
static inline void tenancy_add(struct tenancy *tenancy, enum sharing sharing, int64_t count)
{
    tenancy->chunks += count;
    tenancy->excl += sharing == SHARING_EXCL ? count : 0;
    tenancy->exclhost += sharing == SHARING_EXCLHOST ? count : 0;
}

/* Whether sharing, on both sides, lets a job onto a vnode of this host. */
static inline bool tenancy_admits(const struct tenancy *vnode, const struct tenancy *host,
                                  enum sharing sharing)
{
    return !vnode->excl && !host->exclhost &&
           (sharing == SHARING_SHARED || !(sharing == SHARING_EXCL ? vnode : host)->chunks);
}

/* How many more chunks of the job that is being placed its arrangement lets onto a vnode of this
 * host. For pack, the caller must also keep to one host. */
static inline int64_t tenancy_room(const struct tenancy *vnode, const struct tenancy *host,
                                   enum arrangement arrangement)
{
    return arrangement == PLACE_SCATTER    ? !host->trial
           : arrangement == PLACE_VSCATTER ? !vnode->trial
                                           : SELECT_MAX_CHUNKS;
}
