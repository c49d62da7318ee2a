/* A vnode: what jobs are placed on, and what qmgr and pbsnodes call a node. It has what it offers,
 * and what its runs have booked of that. */
#pragma once

#include "common/pbs/fit.h"
#include "server/model/host.h"
#include "server/model/object.h"
#include "server/model/shape.h"

struct vnode_slot {
    struct run *run; /* NULL for a free slot */
    const struct site *site;
    int64_t ncpus;
};

/* The vnodes that have one resources_available.host, which are one host to `place`. An admin may
 * set that resource, so they need not have one agent. */
struct machine {
    VEC(struct vnode *) vnodes;
    struct tenancy tenancy;
    UT_hash_handle hh;
    char name[];
};

typedef VEC(int64_t) amount_list; /* by resource index */

struct vnode {
    struct object object;
    struct host *host;
    struct machine *machine;
    props effective; /* what its host reported, under what was set */

    int64_t backoff_until_ms; /* it takes nobody's jobs until then */
    bool usable;
    int64_t state_changed, last_used;

    VEC(struct vnode_slot) slots;
    amount_list assigned;
    amount_list kept; /* the part of that which is for runs that are preempting */
    enum node_sharing sharing;
    int64_t tenants[SHARING_WORDS]; /* chunks, by what their jobs say */
    struct tenancy tenancy;         /* the same, by what they are given */
    size_t taken_slots, maintained_chunks;
};

#define FAILED_OPENING "offlined by hook '"

struct vnode *vnode_find(const struct server *server, const char *name);

/* A vnode comes with a host of its own, and that goes with it. */
struct vnode *vnode_create(struct config *config, const char *name);
void vnode_clear(struct config *config, struct vnode *vnode);

/* `break` leaves only one vnode's slots. */
#define each_host_slot(slot, host)                                                                 \
    vec_each(slot##_vnode, &(host)->vnodes)                                                        \
        vec_each(slot, &(*slot##_vnode)->slots)

bool site_is_on(const struct site *site, const struct host *host);
struct host *site_host(const struct server *server, const struct site *site);

/* The host that executes the run. NULL only if the run is over, and that was deleted since. */
struct host *run_first_host(const struct server *server, const struct run *run);

/* Works out again what it offers and whether it is usable. */
void vnode_refresh(struct server *server, struct vnode *vnode);
void host_refresh(struct server *server, const struct host *host);
void vnodes_refresh(struct server *server);

/* Keeps all jobs away from it until then. 0 ends that. */
void vnode_back_off(struct server *server, struct vnode *vnode, int64_t until_ms);

/* Its resources_available.host. An admin may set that, so it need not be the name of its host. */
const char *vnode_host_resource(const struct vnode *vnode);

/* Its resources_available.NAME, or NULL. */
const char *vnode_offer(const struct vnode *vnode, const struct resource *resource);

/* Of a consumable. */
int64_t vnode_available(const struct vnode *vnode, const struct resource *resource);
int64_t vnode_assigned(const struct vnode *vnode, const struct resource *resource);
int64_t vnode_left(const struct vnode *vnode, const struct resource *resource);

/* What is assigned, but for what is only kept. Users see this. */
int64_t vnode_in_use(const struct vnode *vnode, const struct resource *resource);

bool host_has_runs(const struct host *host);

/* PBS shows a booked size in kb. The caller frees the text. */
char *format_booked(const struct resource *resource, int64_t amount);

/* One for each chunk. The caller frees the array. */
struct vnode **run_vnodes(const struct server *server, const struct run *run);

/* Books one chunk's claims with a `sign` of 1, or frees them with -1. `first` is as for need_role.
 */
void vnode_assign(struct vnode *vnode, const struct chunk *chunk, bool first, int sign);

/* Takes a slot on each site's vnode. `keep_slots` is for a run that has its numbers already. */
void vnodes_take_slots(struct server *server, struct run *run, bool keep_slots);
void vnodes_free_slots(struct server *server, struct run *run);

/* Books what an active run holds, with a `sign` of 1, or frees it, with -1. A suspended one holds
 * what it has not released. `only` is one host, or NULL for all that it has not vacated. */
void vnodes_book(struct server *server, const struct run *run, const struct host *only, int sign);

/* Counts a run that an admin suspended, which keeps other jobs off its vnodes. */
void vnodes_maintain(struct server *server, const struct run *run, int sign);

/* Whether a restore from a backup keeps jobs from starting on the vnode. */
bool restore_closes_vnode(const struct server *server, const struct vnode *vnode);

/* An admin takes a vnode offline with the attribute `state`. Hooks have attributes of their own, so
 * that neither undoes the other. The same goes for comments. */
#define HOOK_OFFLINE "offline_by_hook"
#define HOOK_COMMENT "hook_comment"
#define FAILED_HOOKS "failed_hooks"

bool vnode_is_offline(const struct vnode *vnode);

/* `attributes` are a vnode's. */
bool hooks_keep_offline(const props *attributes);

/* The name of a host whose agent is away and on which the run has not ended, or NULL. */
const char *run_silent_host(const struct server *server, const struct run *run);
