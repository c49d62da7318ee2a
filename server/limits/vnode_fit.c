#include "server/limits/vnode_fit.h"

#include <sys/param.h>

#include "server/model/reservation.h"

static const props *served_queues(struct server *server)
{
    props *served = &server->config.served_queues;
    if (served->count)
        return served;
    each_object(object, server, KIND_NODE) {
        AUTO_STRINGS strings queues = queues_served(&((struct vnode *)object)->effective);
        vec_each(queue, &queues)
            props_set(served, *queue, "");
    }
    return served;
}

bool vnode_serves(struct server *server, const struct vnode *vnode, const char *queue)
{
    AUTO_STRINGS strings queues = queues_served(&vnode->effective);
    const char *home = queue_home(server, queue);
    return strings_contain(&queues, props_get(served_queues(server), home) ? home : UNTIED);
}

static bool meets_conditions(const struct vnode *vnode, const struct chunk *chunk)
{
    vec_each(need, &chunk->needs) {
        if (need_role(need, true) != NEED_CONDITION)
            continue;
        const char *text = vnode_offer(vnode, need->resource);
        if (!condition_is_met(need, text, value_amount(need->resource->type, text)))
            return false;
    }
    return true;
}

bool vnodes_suit(struct server *server, struct shape *shape, struct vnode *const *vnodes)
{
    const select_spec *chunks = shape_chunks(server, shape);
    enum arrangement arrangement = shape_place(shape).arrangement;
    bool suit = true;
    size_t at = 0;
    each_chunk(chunk, chunks) {
        struct vnode *vnode = vnodes[at++];
        suit = suit && meets_conditions(vnode, chunk) &&
               (vnode->tenancy.trial || vnode_serves(server, vnode, shape->queue)) &&
               tenancy_room(&vnode->tenancy, &vnode->machine->tenancy, arrangement) &&
               (arrangement != PLACE_PACK || vnode->machine == vnodes[0]->machine);
        vnode->tenancy.trial = vnode->machine->tenancy.trial = 1;
    }
    while (at--)
        vnodes[at]->tenancy.trial = vnodes[at]->machine->tenancy.trial = 0;
    return suit;
}

static int64_t room_when_idle(const struct vnode *vnode, const struct chunk *chunk)
{
    int64_t room = meets_conditions(vnode, chunk) ? chunk->count : 0;
    vec_each(need, &chunk->needs)
        if (need_role(need, false) == NEED_CLAIM)
            room = MIN(room, vnode_available(vnode, need->resource) / need->amount);
    return room;
}

bool vnodes_seem_large_enough(struct server *server, struct shape *shape)
{
    enum arrangement arrangement = shape_place(shape).arrangement;
    vec_each(chunk, shape_chunks(server, shape)) {
        int64_t room = 0;
        for (const struct object *object = server->config.objects[KIND_NODE];
             object && room < chunk->count; object = object->hh.next) {
            const struct vnode *vnode = (const struct vnode *)object;
            int64_t here = room_when_idle(vnode, chunk);
            if (here && vnode_serves(server, vnode, shape->queue))
                room = arrangement == PLACE_PACK ? here
                                                 : room + (arrangement == PLACE_FREE ? here : 1);
        }
        if (room < chunk->count)
            return false;
    }
    return true;
}

static bool has_claims_left(const struct vnode *vnode, const struct chunk *chunk, bool first)
{
    vec_each(need, &chunk->needs)
        if (need_role(need, first) == NEED_CLAIM &&
            vnode_left(vnode, need->resource) < need->amount)
            return false;
    return true;
}

static void assign_all(const select_spec *chunks, struct vnode *const *vnodes, int sign)
{
    size_t at = 0;
    each_chunk(chunk, chunks) {
        vnode_assign(vnodes[at], chunk, at == 0, sign);
        at++;
    }
}

/* Chunks may share a vnode, so each is booked before the next is tried. */
bool vnodes_have_room(struct server *server, struct shape *shape, struct vnode *const *vnodes)
{
    const select_spec *chunks = shape_chunks(server, shape);
    enum sharing_word word = shape_place(shape).word;
    bool room = true;
    size_t at = 0;
    each_chunk(chunk, chunks) {
        struct vnode *vnode = vnodes[at];
        enum sharing sharing = sharing_given(vnode->sharing, word);
        room = room && tenancy_admits(&vnode->tenancy, &vnode->machine->tenancy, sharing) &&
               has_claims_left(vnode, chunk, at == 0);
        vnode_assign(vnode, chunk, at++ == 0, 1);
    }
    assign_all(chunks, vnodes, -1);
    return room;
}

static bool is_within_offer(const struct vnode *vnode, const struct chunk *chunk, bool first)
{
    vec_each(need, &chunk->needs)
        if (need_role(need, first) == NEED_CLAIM &&
            vnode_in_use(vnode, need->resource) > vnode_available(vnode, need->resource))
            return false;
    return true;
}

bool vnodes_can_bear(struct server *server, const struct run *run)
{
    const select_spec *chunks = shape_chunks(server, run->shape);
    AUTO_FREE struct vnode **vnodes = run_vnodes(server, run);
    bool room = true;
    size_t at = 0;
    assign_all(chunks, vnodes, 1);
    each_chunk(chunk, chunks) {
        room = room && is_within_offer(vnodes[at], chunk, at == 0);
        at++;
    }
    assign_all(chunks, vnodes, -1);
    return room;
}
