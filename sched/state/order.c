#include "sched/state/order.h"

#include <sys/param.h>
#include <utlist.h>

#include "common/base/intern.h"

/* Lanes. */

/* The charge's measure, which is added if need be; or MEASURES if there is no room for it. */
static size_t measure_for(struct order *order, const char *name, enum value_type type)
{
    size_t at = 0;
    while (at < order->charge_count && !text_equal(order->charges[at].name, name))
        at++;
    if (at == order->charge_count && at < MAX_CHARGES)
        order->charges[order->charge_count++] = (struct charge){intern(name), type};
    return MEASURE_CHARGES + at;
}

static void file_in_cohort(struct lane *lane)
{
    struct leaf *own = lane->own = NEW(struct leaf);
    *own = lane->leaf;
    own->cohort = 0;
    own->cell.refused_in = own->cell.hopeless_in = own->cell.dismissed = 0;
    index_insert(&lane->key.cohort->index, own);
}

static void file_under(struct order *order, struct lane *lane, const struct cohort *cohort)
{
    const struct shape *shape = lane->key.shape;
    const struct family *family = shape->outline.family;
    struct leaf *leaf = &lane->leaf;
    *leaf = (struct leaf){{.traits = (uint8_t)family->traits},
                          cohort->number,
                          family->region->number,
                          ++order->lanes_made,
                          leaf->head};
    memcpy(leaf->cell.least, shape->outline.measures, sizeof shape->outline.measures);
    for (lane->charges = 0; lane->charges < order->charge_count; lane->charges++) {
        const struct charge *charge = &order->charges[lane->charges];
        leaf->cell.least[MEASURE_CHARGES + lane->charges] =
            measure_of(value_amount(charge->type, props_get(&shape->resources, charge->name)));
    }
    index_insert(&order->index, leaf);
    if (lane->key.cohort->outranks)
        file_in_cohort(lane);
}

static void unfile(struct order *order, struct lane *lane)
{
    index_remove(&order->index, &lane->leaf);
    if (lane->own)
        index_remove(&lane->key.cohort->index, lane->own);
    free(lane->own);
    lane->own = NULL;
}

const struct cohort *lane_filed_under(const struct lane *lane)
{
    const struct cohort *cohort = lane->key.cohort;
    return lane->leaf.cohort == cohort->number ? cohort : cohort->common;
}

static void note_outranking(const struct cohort *newest)
{
    struct cohort *highest = cohort_highest(newest);
    for (struct cohort *cohort = highest; cohort->key.priority > highest->prev->key.priority;
         cohort = cohort->next) {
        for (struct lane *lane = cohort->lanes; lane && !cohort->outranks; lane = lane->next)
            file_in_cohort(lane);
        cohort->outranks = true;
    }
}

static struct lane *lane_of(struct order *order, const struct member *member)
{
    struct shape *shape = member->shape;
    struct lane_key key = {shape, cohort_hold(&order->cohorts, shape->queue, member->candidate)};
    struct lane *lane = table_find_key(order->lanes, key);
    if (lane) {
        cohort_release(&order->cohorts, key.cohort);
        return lane;
    }
    if (!key.cohort->lanes)
        note_outranking(key.cohort);
    if (!shape->lanes) {
        DL_PREPEND(order->waiting, shape);
        order->waiting_count++;
        order->new_count++;
    }
    lane = NEW(struct lane);
    lane->key = key;
    shape_retain(shape);
    HASH_ADD(hh, order->lanes, key, sizeof key, lane);
    DL_APPEND(key.cohort->lanes, lane);
    DL_APPEND2(shape->lanes, lane, prev_alike, next_alike);
    file_under(order, lane, key.cohort->common);
    return lane;
}

static void drop_lane(struct order *order, struct catalog *catalog, struct lane *lane)
{
    struct shape *shape = lane->key.shape;
    unfile(order, lane);
    HASH_DEL(order->lanes, lane);
    DL_DELETE(lane->key.cohort->lanes, lane);
    DL_DELETE2(shape->lanes, lane, prev_alike, next_alike);
    if (!shape->lanes) {
        DL_DELETE(order->waiting, shape);
        order->waiting_count--;
    }
    cohort_release(&order->cohorts, lane->key.cohort);
    catalog_release_shape(catalog, shape);
    vec_free(&lane->members);
    free(lane);
}

/* Declares `leaf`, each of a lane's in turn. */
#define leaf_each(leaf, lane)                                                                      \
    for (struct leaf * (leaf) = &(lane)->leaf; (leaf);                                             \
         (leaf) = (leaf) == (lane)->own ? NULL : (lane)->own)

static void lane_changed(struct lane *lane)
{
    leaf_each(leaf, lane)
    {
        leaf->head = (struct member *)turn_heap_first(&lane->members);
        leaf_refresh(leaf);
    }
}

/* Members. */

/* A job that can have no slot may have been refused for a slot that it is now ahead of. */
static void seat_member(struct member *member)
{
    struct lane *lane = member->lane;
    turn_heap_put(&lane->members, &member->item);
    if (member->shape->reservation || lane->leaf.cell.traits & TRAIT_READS_OCCUPANCY)
        leaf_each(leaf, lane) leaf_doubt(leaf);
    lane_changed(lane);
}

void order_add(struct order *order, struct candidate *candidate)
{
    member_each(member, candidate) {
        if (member->lane)
            continue;
        member->lane = lane_of(order, member);
        seat_member(member);
    }
}

void order_set_aside(struct order *order, struct member *member)
{
    struct lane *lane = member->lane;
    if (!lane)
        return;
    turn_heap_remove(&lane->members, &member->item);
    lane_changed(lane);
    member->lane = NULL;
    if (!lane->members.count && !lane->emptied) {
        lane->emptied = true;
        vec_push(&order->emptied, lane);
    }
}

void order_remove(struct order *order, struct candidate *candidate)
{
    member_each(member, candidate)
        order_set_aside(order, member);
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
            seat_member(member);
    }
}

/* What a pass learns. */

void order_pass_over(struct order *order, const struct member *member, bool lacks_room,
                     uint64_t hopeless_in)
{
    leaf_each(leaf, member->lane)
    {
        leaf->cell.dismissed = LAPSE_AT_END;
        leaf->cell.refused_in = lacks_room ? order->cohorts.pass : leaf->cell.refused_in;
        leaf->cell.hopeless_in = hopeless_in;
    }
    lane_changed(member->lane);
}

/* False if nothing follows for other shapes. The breach may be that of a top job, with the shape
 * counted in. Either way, any that asks less by less than the excess breaks it too. */
static bool generalize(struct order *order, const struct shape *shape,
                       const struct limit_breach *breach, struct refusal *refusal)
{
    if (!breach->resource)
        return true;
    int64_t own = value_amount(breach->type, props_get(&shape->resources, breach->resource));
    __int128_t excess = (__int128_t)breach->used + breach->wanted - breach->limit;
    if (own <= 0 || excess <= 0)
        return false;
    refusal->amount = (double)MAX(1, own - excess + 1);
    refusal->measure = measure_for(order, breach->resource, breach->type);
    return refusal->measure < MEASURES;
}

bool order_refuse(struct order *order, const struct member *member,
                  const struct limit_breach *breach, int64_t duration, bool lasting)
{
    struct lane *lane = member->lane;
    struct cohort *cohort = lane->key.cohort;
    bool personal = breach->kind == LIMIT_RUN && breach->scope != LIMIT_OVERALL;
    struct refusal refusal = {MEASURE_CHUNKS, .duration = (double)duration,
                              .of_slots = breach->kind != LIMIT_POOL};
    if (generalize(order, member->shape, breach, &refusal))
        cohort_refuse(&order->cohorts, personal ? cohort : cohort->common, refusal,
                      personal && lasting ? breach->name : NULL);
    const struct cohort *under = personal ? cohort : lane_filed_under(lane);
    bool moves = under != lane_filed_under(lane) || lane->charges < order->charge_count;
    if (moves) {
        unfile(order, lane);
        file_under(order, lane, under);
    }
    order_pass_over(order, member, false, 0);
    return moves;
}

void order_release(struct order *order, const char *name)
{
    cohorts_release_name(&order->cohorts, name);
}

/* A cell's refusal counts only in the pass that follows. */
void order_release_all(struct order *order)
{
    order->cohorts.epoch++;
    order->cohorts.pass++;
}

void order_tidy(struct order *order, struct catalog *catalog)
{
    vec_each(lane, &order->emptied) {
        (*lane)->emptied = false;
        if (!(*lane)->members.count)
            drop_lane(order, catalog, *lane);
    }
    vec_free(&order->emptied);
}

void order_reset(struct order *order, struct catalog *catalog)
{
    order_tidy(order, catalog);
    while (order->charge_count)
        intern_release(order->charges[--order->charge_count].name);
    order->changes_seen = order->gains_seen = 0;
    vec_free(&order->vacated);
}
