#include "sched/order.h"

#include <utlist.h>

#include "common/intern.h"

struct owner {
    const char *name;     /* interned; the key */
    struct level *levels; /* the highest priority first */
    UT_hash_handle hh;
};

/* An owner's lanes of one job priority. */
struct level {
    struct owner *owner;
    int64_t priority;
    struct lane *lanes;
    struct level *prev, *next;
};

struct lane_key {
    struct shape *shape;
    struct level *level;
};

struct lane {
    struct heap_item first;
    struct lane_key key;
    heap members;
    struct lane *prev, *next;
    UT_hash_handle hh;
};

static struct owner *owner_named(struct order *order, const char *name)
{
    struct owner *owner = NULL;
    HASH_FIND_PTR(order->owners, &name, owner);
    if (!owner) {
        owner = NEW(struct owner);
        owner->name = intern(name);
        HASH_ADD_PTR(order->owners, name, owner);
    }
    return owner;
}

static struct level *level_of(struct owner *owner, int64_t priority)
{
    struct level *next = owner->levels;
    while (next && next->priority > priority)
        next = next->next;
    if (next && next->priority == priority)
        return next;
    struct level *level = NEW(struct level);
    *level = (struct level){.owner = owner, .priority = priority};
    DL_PREPEND_ELEM(owner->levels, next, level);
    return level;
}

static struct lane *lane_of(struct order *order, struct lane_key key)
{
    struct lane *lane = NULL;
    HASH_FIND(hh, order->lanes, &key, sizeof key, lane);
    if (lane)
        return lane;
    lane = NEW(struct lane);
    lane->key = key;
    HASH_ADD(hh, order->lanes, key, sizeof key, lane);
    DL_APPEND(key.level->lanes, lane);
    if (!key.shape->lanes.count) {
        DL_APPEND(order->waiting, key.shape);
        order->waiting_count++;
    }
    return lane;
}

static void drop_level(struct order *order, struct level *level)
{
    struct owner *owner = level->owner;
    DL_DELETE(owner->levels, level);
    free(level);
    if (owner->levels)
        return;
    HASH_DEL(order->owners, owner);
    intern_release(owner->name);
    free(owner);
}

static void drop_lane(struct order *order, struct lane *lane)
{
    struct level *level = lane->key.level;
    heap_remove(&lane->key.shape->lanes, &lane->first);
    HASH_DEL(order->lanes, lane);
    DL_DELETE(level->lanes, lane);
    vec_free(&lane->members);
    free(lane);
    if (!level->lanes)
        drop_level(order, level);
}

static void shape_changed(struct order *order, struct shape *shape)
{
    if (!shape->lanes.count) {
        order_pass_over(order, shape);
        DL_DELETE(order->waiting, shape);
        order->waiting_count--;
    } else if (shape->first.slot) {
        order_enter(order, shape);
    }
}

/* Carries a change of the lane's first member up through the heaps. */
static void lane_changed(struct order *order, struct lane *lane)
{
    struct shape *shape = lane->key.shape;
    if (lane->members.count) {
        lane->first.turn = heap_first(&lane->members)->turn;
        heap_put(&shape->lanes, &lane->first);
    } else {
        drop_lane(order, lane);
    }
    shape_changed(order, shape);
}

static void seat_member(struct order *order, struct member *member)
{
    heap_put(&member->lane->members, &member->item);
    lane_changed(order, member->lane);
}

void order_add(struct order *order, struct candidate *candidate)
{
    if (!candidate->member_count)
        return;
    struct owner *owner = owner_named(order, candidate->identity.owner);
    struct level *level = level_of(owner, candidate->priority);
    for (size_t i = 0; i < candidate->member_count; i++) {
        struct member *member = &candidate->members[i];
        member->item.turn.job = candidate->key.job;
        /* A subjob that was requeued goes before the rest of its array. */
        member->item.turn.subjob =
            candidate->key.index < 0 ? INT32_MAX : (int32_t)candidate->key.index;
        member->item.turn.position = (uint32_t)i;
        member->lane = lane_of(order, (struct lane_key){member->shape, level});
        seat_member(order, member);
    }
}

void order_remove(struct order *order, struct candidate *candidate)
{
    for (size_t i = 0; i < candidate->member_count && candidate->members[i].lane; i++) {
        struct member *member = &candidate->members[i];
        heap_remove(&member->lane->members, &member->item);
        lane_changed(order, member->lane);
        member->lane = NULL;
    }
}

void order_enter(struct order *order, struct shape *shape)
{
    shape->first.turn = heap_first(&shape->lanes)->turn;
    heap_put(&order->in_play, &shape->first);
}

void order_pass_over(struct order *order, struct shape *shape)
{
    heap_remove(&order->in_play, &shape->first);
}

void order_end_pass(struct order *order)
{
    heap_clear(&order->in_play);
}

static struct member *first_in_lane(const struct lane *lane)
{
    return lane ? (struct member *)heap_first(&lane->members) : NULL;
}

struct member *order_first(const struct order *order)
{
    const struct shape *shape = (const struct shape *)heap_first(&order->in_play);
    return shape ? first_in_lane((const struct lane *)heap_first(&shape->lanes)) : NULL;
}

struct member *order_favourite(const struct member *member)
{
    const struct level *own = member->lane->key.level;
    const struct lane *best = NULL;
    for (const struct level *level = own->owner->levels; level != own && !best; level = level->next)
        for (const struct lane *lane = level->lanes; lane; lane = lane->next)
            if (lane->key.shape->first.slot && lane->first.turn.tier == member->item.turn.tier &&
                (!best || turn_before(&lane->first.turn, &best->first.turn)))
                best = lane;
    return first_in_lane(best);
}

void order_yield(struct order *order, struct candidate *candidate, const struct member *favourite)
{
    for (size_t i = 0; i < candidate->member_count; i++) {
        candidate->members[i].item.turn.rank = favourite->item.turn.rank;
        seat_member(order, &candidate->members[i]);
    }
}
