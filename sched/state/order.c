#include "sched/state/order.h"

#include <utlist.h>

#include "common/base/intern.h"
#include "common/base/table.h"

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
    const char *group, *project; /* interned, and kept alive by the members */
};

struct lane {
    struct turn_item first;
    struct lane_key key;
    turn_heap members;
    turn_heap *home; /* where `first` lies: with its shape, or parked */
    struct lane *prev, *next;
    UT_hash_handle hh;
};

struct parking {
    const char *name; /* interned; the key */
    turn_heap lanes;
    UT_hash_handle hh;
};

static struct owner *owner_named(struct order *order, const char *name)
{
    struct owner *owner = table_find_key(order->owners, name);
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
    struct lane *lane = table_find_key(order->lanes, key);
    if (lane)
        return lane;
    lane = NEW(struct lane);
    lane->key = key;
    lane->home = &key.shape->lanes;
    HASH_ADD(hh, order->lanes, key, sizeof key, lane);
    DL_APPEND(key.level->lanes, lane);
    if (key.shape->lane_count++ == 0) {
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
    struct shape *shape = lane->key.shape;
    turn_heap_remove(lane->home, &lane->first);
    if (--shape->lane_count == 0) {
        DL_DELETE(order->waiting, shape);
        order->waiting_count--;
    }
    HASH_DEL(order->lanes, lane);
    DL_DELETE(level->lanes, lane);
    vec_free(&lane->members);
    free(lane);
    if (!level->lanes)
        drop_level(order, level);
}

static void shape_changed(struct order *order, struct shape *shape)
{
    if (!shape->lanes.count)
        order_pass_over(order, shape);
    else if (shape->first.slot)
        order_enter(order, shape);
}

/* Carries a change of the lane's first member up through the heaps. */
static void lane_changed(struct order *order, struct lane *lane)
{
    struct shape *shape = lane->key.shape;
    if (lane->members.count) {
        lane->first.turn = turn_heap_first(&lane->members)->turn;
        turn_heap_put(lane->home, &lane->first);
    } else {
        drop_lane(order, lane);
    }
    shape_changed(order, shape);
}

static void seat_member(struct order *order, struct member *member)
{
    turn_heap_put(&member->lane->members, &member->item);
    lane_changed(order, member->lane);
}

void order_add(struct order *order, struct candidate *candidate)
{
    if (!candidate->member_count)
        return;
    const struct job_owner *identity = &candidate->identity;
    struct level *level = level_of(owner_named(order, identity->owner), candidate->priority);
    member_each(member, candidate) {
        if (member->lane)
            continue;
        member->lane = lane_of(
            order, (struct lane_key){member->shape, level, identity->group, identity->project});
        seat_member(order, member);
    }
}

void order_set_aside(struct order *order, struct member *member)
{
    if (!member->lane)
        return;
    turn_heap_remove(&member->lane->members, &member->item);
    lane_changed(order, member->lane);
    member->lane = NULL;
}

void order_remove(struct order *order, struct candidate *candidate)
{
    member_each(member, candidate)
        order_set_aside(order, member);
}

static struct parking *find_parking(const struct order *order, const char *name)
{
    struct parking *parking = table_find_key(order->parkings, name);
    return parking;
}

static turn_heap *parking_for(struct order *order, const char *name)
{
    struct parking *parking = find_parking(order, name);
    if (!parking) {
        parking = NEW(struct parking);
        parking->name = intern(name);
        HASH_ADD_PTR(order->parkings, name, parking);
    }
    return &parking->lanes;
}

void order_park(struct order *order, const struct member *member, const char *name)
{
    struct lane *lane = member->lane;
    turn_heap_remove(lane->home, &lane->first);
    lane->home = name ? parking_for(order, name) : &order->skipped;
    lane_changed(order, lane);
}

static void unpark(turn_heap *parked)
{
    vec_each(item, parked) {
        struct lane *lane = (struct lane *)*item;
        lane->first.slot = 0;
        lane->home = &lane->key.shape->lanes;
        turn_heap_put(lane->home, &lane->first);
    }
    vec_free(parked);
}

static void close_parking(struct parking *parking)
{
    unpark(&parking->lanes);
    intern_release(parking->name);
    free(parking);
}

void order_release(struct order *order, const char *name)
{
    struct parking *parking = find_parking(order, name);
    if (!parking)
        return;
    HASH_DEL(order->parkings, parking);
    close_parking(parking);
}

void order_release_all(struct order *order)
{
    table_clear(order->parkings, close_parking);
}

void order_enter(struct order *order, struct shape *shape)
{
    if (!shape->lanes.count)
        return;
    shape->first.turn = turn_heap_first(&shape->lanes)->turn;
    turn_heap_put(&order->in_play, &shape->first);
}

void order_pass_over(struct order *order, struct shape *shape)
{
    turn_heap_remove(&order->in_play, &shape->first);
}

void order_end_pass(struct order *order)
{
    turn_heap_clear(&order->in_play);
    unpark(&order->skipped);
}

static struct member *first_in_lane(const struct lane *lane)
{
    return lane ? (struct member *)turn_heap_first(&lane->members) : NULL;
}

struct member *order_first(const struct order *order)
{
    const struct shape *shape = (const struct shape *)turn_heap_first(&order->in_play);
    return shape ? first_in_lane((const struct lane *)turn_heap_first(&shape->lanes)) : NULL;
}

static bool is_in_play(const struct lane *lane)
{
    return lane->key.shape->first.slot && lane->home == &lane->key.shape->lanes;
}

struct member *order_preferred(const struct member *member)
{
    const struct level *own = member->lane->key.level;
    const struct lane *best = NULL;
    for (const struct level *level = own->owner->levels; level != own && !best; level = level->next)
        for (const struct lane *lane = level->lanes; lane; lane = lane->next)
            if (is_in_play(lane) && turns_are_level(&lane->first.turn, &member->item.turn) &&
                (!best || turn_before(&lane->first.turn, &best->first.turn)))
                best = lane;
    return first_in_lane(best);
}

void order_move(struct order *order, struct candidate *candidate, int64_t rank)
{
    candidate->standing = rank;
    member_each(member, candidate) {
        int64_t own = rank > member->least_rank ? rank : member->least_rank;
        if (member->item.turn.rank == own)
            continue;
        line_set_rank(&order->line, member, own);
        if (member->lane)
            seat_member(order, member);
    }
}
