#include "server/model/vnode.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/pbs/size.h"
#include "server/model/event.h"
#include "server/model/preemption.h"

#define AVAILABLE "resources_available"

struct vnode *vnode_find(const struct server *server, const char *name)
{
    return (struct vnode *)object_find(server, KIND_NODE, name);
}

struct vnode **run_vnodes(const struct server *server, const struct run *run)
{
    struct vnode **vnodes = xcalloc(run->sites.count, sizeof(struct vnode *));
    for (size_t at = 0; at < run->sites.count; at++)
        vnodes[at] = vnode_find(server, run->sites.items[at].vnode);
    return vnodes;
}

/* Moves the vnode's chunks onto its machine's books with a `sign` of 1, or off them with -1. */
static void count_on_machine(const struct vnode *vnode, int sign)
{
    struct tenancy *sum = &vnode->machine->tenancy;
    sum->chunks += sign * vnode->tenancy.chunks;
    sum->excl += sign * vnode->tenancy.excl;
    sum->exclhost += sign * vnode->tenancy.exclhost;
}

static void join_machine(struct config *config, struct vnode *vnode, const char *name)
{
    vnode->machine = table_open(config->machines, name);
    vec_push(&vnode->machine->vnodes, vnode);
    count_on_machine(vnode, 1);
}

static void leave_machine(struct config *config, struct vnode *vnode)
{
    struct machine *machine = vnode->machine;
    size_t at = 0;
    while (machine->vnodes.items[at] != vnode)
        at++;
    vec_remove(&machine->vnodes, at);
    count_on_machine(vnode, -1);
    if (machine->vnodes.count)
        return;
    HASH_DEL(config->machines, machine);
    vec_free(&machine->vnodes);
    free(machine);
}

struct vnode *vnode_create(struct config *config, const char *name)
{
    struct vnode *vnode = NEW(struct vnode);
    vnode->host = host_create(config, name);
    vec_push(&vnode->host->vnodes, vnode);
    join_machine(config, vnode, name);
    props_free(&config->served_queues);
    return vnode;
}

void vnode_clear(struct config *config, struct vnode *vnode)
{
    host_free(config, vnode->host);
    leave_machine(config, vnode);
    props_free(&config->served_queues);
    props_free(&vnode->effective);
    vec_free(&vnode->slots);
    vec_free(&vnode->assigned);
    vec_free(&vnode->kept);
}

bool site_is_on(const struct site *site, const struct host *host)
{
    vec_each(vnode, &host->vnodes)
        if ((*vnode)->object.name == site->vnode)
            return true;
    return false;
}

struct host *site_host(const struct server *server, const struct site *site)
{
    const struct vnode *vnode = vnode_find(server, site->vnode);
    return vnode ? vnode->host : NULL;
}

struct host *run_first_host(const struct server *server, const struct run *run)
{
    return site_host(server, run->sites.items);
}

/* An agent may offer a resource that is not defined, or not of that type. */
static void add_reported(const struct server *server, props *effective, const struct prop *prop)
{
    const char *name = prop_name_in(prop, AVAILABLE);
    const struct resource *resource = name ? resource_find(&server->config.resources, name) : NULL;
    if (resource) {
        AUTO_FREE char *value = value_canonical(resource->type, prop->value);
        props_set_in(effective, AVAILABLE, resource->name, value);
    } else if (!name) {
        props_set(effective, prop->name, prop->value);
    }
}

static props effective_attributes(const struct server *server, const struct vnode *vnode)
{
    props effective = {0};
    props_set(&effective, AVAILABLE ".host", vnode->object.name);
    props_set(&effective, AVAILABLE ".vnode", vnode->object.name);
    vec_each(prop, &vnode->host->reported)
        if (!host_is_login(vnode->host) || !prop_name_in(prop, AVAILABLE))
            add_reported(server, &effective, prop);
    if (host_is_login(vnode->host))
        props_set(&effective, AVAILABLE ".ncpus", "0");
    vec_each(prop, &vnode->object.attributes)
        props_set(&effective, prop->name, prop->value);
    return effective;
}

/* It holds at once for the runs that are there. They keep the amounts that they were given. */
static void set_sharing(struct vnode *vnode, enum node_sharing sharing)
{
    count_on_machine(vnode, -1);
    vnode->sharing = sharing;
    vnode->tenancy = (struct tenancy){0};
    for (enum sharing_word word = 0; word < SHARING_WORDS; word++)
        tenancy_add(&vnode->tenancy, sharing_given(sharing, word), vnode->tenants[word]);
    count_on_machine(vnode, 1);
}

/* Takes over `effective`. */
static void set_effective(struct config *config, struct vnode *vnode, props effective)
{
    if (props_get(&effective, "queue") != props_get(&vnode->effective, "queue"))
        props_free(&config->served_queues);
    props_free(&vnode->effective);
    vnode->effective = effective;
    set_sharing(vnode, node_sharing_of(&effective));
    if (!text_equal(vnode_host_resource(vnode), vnode->machine->name)) {
        leave_machine(config, vnode);
        join_machine(config, vnode, vnode_host_resource(vnode));
    }
}

void vnode_refresh(struct server *server, struct vnode *vnode)
{
    props effective = effective_attributes(server, vnode);
    /* A backoff that is over has no timer left, so must not return if the clock is set back. */
    if (vnode->backoff_until_ms <= server->now_ms)
        vnode->backoff_until_ms = 0;
    bool usable = host_is_up(vnode->host) && !host_is_login(vnode->host) &&
                  !vnode_is_offline(vnode) && !vnode->maintained_chunks &&
                  !vnode->backoff_until_ms && !restore_closes_vnode(server, vnode);
    bool changed = usable != vnode->usable || !props_equal(&effective, &vnode->effective);
    if (usable != vnode->usable || !vnode->state_changed)
        vnode->state_changed = server_now(server);
    bool reshared = node_sharing_of(&effective) != vnode->sharing;
    set_effective(&server->config, vnode, effective);
    vnode->usable = usable;
    if (!changed)
        return;
    server->config.cluster_edition++;
    emit(server, EVENT_VNODE_CHANGED, .vnode = vnode, .number = reshared);
}

void host_refresh(struct server *server, const struct host *host)
{
    vec_each(vnode, &host->vnodes)
        vnode_refresh(server, *vnode);
}

void vnodes_refresh(struct server *server)
{
    each_object(vnode, server, KIND_NODE)
        vnode_refresh(server, (struct vnode *)vnode);
}

void vnode_back_off(struct server *server, struct vnode *vnode, int64_t until_ms)
{
    vnode->backoff_until_ms = until_ms;
    if (until_ms)
        timers_add(&server->node_timers, (struct timer){.at_ms = until_ms});
    vnode_refresh(server, vnode);
}

const char *vnode_host_resource(const struct vnode *vnode)
{
    return props_get(&vnode->effective, AVAILABLE ".host");
}

int64_t vnode_assigned(const struct vnode *vnode, const struct resource *resource)
{
    return resource->index < vnode->assigned.count ? vnode->assigned.items[resource->index] : 0;
}

int64_t vnode_in_use(const struct vnode *vnode, const struct resource *resource)
{
    int64_t amount = vnode_assigned(vnode, resource);
    if (resource->index < vnode->kept.count)
        amount_book(&amount, vnode->kept.items[resource->index], -1);
    return amount;
}

char *format_booked(const struct resource *resource, int64_t amount)
{
    if (resource->type == TYPE_SIZE)
        return xstrdup(size_format((struct size){.bytes = amount, .unit = UNIT_KB}).text);
    return value_format(resource->type, amount);
}

const char *vnode_offer(const struct vnode *vnode, const struct resource *resource)
{
    return props_get_in(&vnode->effective, AVAILABLE, resource->name);
}

int64_t vnode_available(const struct vnode *vnode, const struct resource *resource)
{
    const char *text = vnode_offer(vnode, resource);
    return amount_offered(resource, text, value_amount(resource->type, text));
}

int64_t vnode_left(const struct vnode *vnode, const struct resource *resource)
{
    return amount_left(vnode_available(vnode, resource), vnode_assigned(vnode, resource));
}

bool host_has_runs(const struct host *host)
{
    vec_each(vnode, &host->vnodes)
        if ((*vnode)->slots.count)
            return true;
    return false;
}

/* `suspended` is NULL unless the chunk is of a run that is suspended. */
static void book_claims(amount_list *amounts, const struct chunk *chunk, bool first,
                        const struct preemption *suspended, int sign)
{
    vec_each(need, &chunk->needs) {
        if (need_role(need, first) != NEED_CLAIM ||
            (suspended && !resource_outlasts_suspension(need->resource, suspended->released)))
            continue;
        while (amounts->count <= need->resource->index)
            vec_push(amounts, 0);
        amount_book(&amounts->items[need->resource->index], need->amount, sign);
    }
}

void vnode_assign(struct vnode *vnode, const struct chunk *chunk, bool first, int sign)
{
    book_claims(&vnode->assigned, chunk, first, NULL, sign);
}

void vnodes_book(struct server *server, const struct run *run, const struct host *only, int sign)
{
    const select_spec *chunks = shape_chunks(server, run->shape);
    enum sharing_word word = shape_place(run->shape).word;
    const struct preemption *suspended = run->state == RUN_SUSPENDED ? run_preemption(run) : NULL;
    size_t at = 0;
    each_chunk(chunk, chunks) {
        const struct site *site = &run->sites.items[at++];
        if (site->vacated || (only && !site_is_on(site, only)))
            continue;
        struct vnode *vnode = vnode_find(server, site->vnode);
        book_claims(&vnode->assigned, chunk, site == run->sites.items, suspended, sign);
        if (run->state == RUN_PREEMPTING)
            book_claims(&vnode->kept, chunk, site == run->sites.items, NULL, sign);
        if (suspended)
            continue;
        enum sharing sharing = sharing_given(vnode->sharing, word);
        vnode->tenants[word] += sign;
        tenancy_add(&vnode->tenancy, sharing, sign);
        tenancy_add(&vnode->machine->tenancy, sharing, sign);
        vnode->last_used = server_now(server);
    }
}

void vnodes_maintain(struct server *server, const struct run *run, int sign)
{
    vec_each(site, &run->sites) {
        struct vnode *vnode = vnode_find(server, site->vnode);
        vnode->maintained_chunks += (size_t)sign;
        vnode_refresh(server, vnode);
    }
}

/* `before` is the run's previous chunk, or NULL. No slot below that one's is free. */
static size_t free_slot(const struct vnode *vnode, const struct site *site,
                        const struct site *before)
{
    if (vnode->taken_slots == vnode->slots.count)
        return vnode->slots.count;
    size_t slot = before && before->vnode == site->vnode ? before->slot : 0;
    while (slot < vnode->slots.count && vnode->slots.items[slot].run)
        slot++;
    return slot;
}

static void take_slot(struct vnode *vnode, struct site *site, struct vnode_slot tenant,
                      bool keep_slot)
{
    if (!keep_slot)
        site->slot = free_slot(vnode, site, site == tenant.run->sites.items ? NULL : site - 1);
    while (vnode->slots.count <= site->slot)
        vec_push(&vnode->slots, (struct vnode_slot){0});
    vnode->slots.items[site->slot] = tenant;
    vnode->taken_slots++;
}

void vnodes_take_slots(struct server *server, struct run *run, bool keep_slots)
{
    const select_spec *chunks = shape_chunks(server, run->shape);
    struct site *site = run->sites.items;
    vec_each(chunk, chunks) {
        int64_t ncpus = chunk_amount(chunk, "ncpus");
        for (int64_t i = 0; i < chunk->count; i++, site++)
            take_slot(vnode_find(server, site->vnode), site, (struct vnode_slot){run, site, ncpus},
                      keep_slots);
    }
}

void vnodes_free_slots(struct server *server, struct run *run)
{
    vec_each(site, &run->sites) {
        struct vnode *vnode = vnode_find(server, site->vnode);
        vnode->slots.items[site->slot].run = NULL;
        vnode->taken_slots--;
        while (vnode->slots.count && !vnode->slots.items[vnode->slots.count - 1].run)
            vnode->slots.count--;
    }
}

bool restore_closes_vnode(const struct server *server, const struct vnode *vnode)
{
    return server->awaited_hosts || vnode->host->restore.strays.count;
}

bool hooks_keep_offline(const props *attributes)
{
    return is_true(props_get(attributes, HOOK_OFFLINE)) || props_get(attributes, FAILED_HOOKS);
}

bool vnode_is_offline(const struct vnode *vnode)
{
    return props_get(&vnode->object.attributes, "state") ||
           hooks_keep_offline(&vnode->object.attributes);
}

const char *run_silent_host(const struct server *server, const struct run *run)
{
    const struct host *first = run->hosts ? NULL : run_first_host(server, run);
    if (first)
        return first->agent ? NULL : first->name;
    each_run_host(part, run)
        if (run_host_is_silent(server, part))
            return part->name;
    return NULL;
}
