#include "sched/state/order.h"

#include <math.h>
#include <sys/param.h>
#include <utlist.h>

#include "common/base/intern.h"
#include "sched/state/prices.h"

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

static int64_t amount_of(const struct order *order, const struct shape *shape, size_t which)
{
    const struct charge *charge = &order->charges[which];
    return charge->name ? value_amount(charge->type, props_get(&shape->resources, charge->name))
                        : shape_least_cost(order->prices, shape);
}

static void file_in_cohort(struct lane *lane)
{
    struct leaf *own = lane->own = NEW(struct leaf);
    *own = lane->leaf;
    own->cohort = 0;
    own->cell.refused_in = own->cell.hopeless_in = 0;
    own->cell.dismissed = 0;
    index_insert(&lane->key.cohort->index, own);
}

const struct outline *lane_outline(const struct lane *lane)
{
    return lane->outline ? lane->outline : &lane->key.shape->outline;
}

/* It has yet to go into the order's index. */
static void make_leaf(struct order *order, struct lane *lane, const struct cohort *cohort)
{
    const struct shape *shape = lane->key.shape;
    const struct family *family = lane_outline(lane)->family;
    struct leaf *leaf = &lane->leaf;
    *leaf = (struct leaf){{.region = family->region, .traits = (uint8_t)family->traits},
                          cohort->number,

                          ++order->lanes_made,
                          leaf->head};
    if (shape_may_preempt(shape))
        leaf->cell.traits |= lane->rests ? TRAIT_RESTS : TRAIT_PREEMPTS;
    memcpy(leaf->cell.least, lane_outline(lane)->measures, sizeof shape->outline.measures);
    for (lane->charges = 0; lane->charges < order->charge_count; lane->charges++)
        leaf->cell.least[MEASURE_CHARGES + lane->charges] =
            measure_of(amount_of(order, shape, lane->charges));
    if (lane->key.cohort->outranks)
        file_in_cohort(lane);
}

static void file_under(struct order *order, struct lane *lane, const struct cohort *cohort)
{
    make_leaf(order, lane, cohort);
    index_insert(&order->index, &lane->leaf);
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

static void note_outranking(struct order *order, const struct cohort *newest)
{
    struct cohort *highest = cohort_highest(newest);
    for (struct cohort *cohort = highest; cohort->key.priority > highest->prev->key.priority;
         cohort = cohort->next) {
        for (struct lane *lane = cohort->lanes; lane && !cohort->outranks; lane = lane->next)
            file_in_cohort(lane);
        cohort->outranks = order->has_outranking = true;
    }
}

static struct lane *find_lane(const struct order *order, const struct lane_key *key, uint32_t hash)
{
    struct lane *lane = NULL;
    for (size_t cursor = 0; (lane = hash_index_match(&order->lanes, hash, &cursor));)
        if (lane->key.shape == key->shape && lane->key.cohort == key->cohort)
            break;
    return lane;
}

static struct lane *lane_of(struct order *order, const struct member *member,
                            item_batch *new_leaves)
{
    struct shape *shape = member->shape;
    struct lane_key key = {shape, cohort_hold(&order->cohorts, member)};
    uint32_t hash = hash_of_bytes(&key, sizeof key);
    struct lane *lane = find_lane(order, &key, hash);
    if (lane) {
        cohort_release(&order->cohorts, key.cohort);
        return lane;
    }
    if (!key.cohort->lanes)
        note_outranking(order, key.cohort);
    lane = NEW(struct lane);
    lane->key = key;
    shape_retain(shape);
    hash_index_add(&order->lanes, hash, lane);
    DL_APPEND(key.cohort->lanes, lane);
    make_leaf(order, lane, key.cohort->common);
    index_enlist(new_leaves, &lane->leaf);
    return lane;
}

/* `outline` may be NULL. The lane is not filed. */
static void set_outline(struct catalog *catalog, struct lane *lane, struct outline *outline)
{
    if (lane->outline)
        outline_free(lane->outline, &catalog->families);
    free(lane->outline);
    lane->outline = outline;
}

void order_refile(struct order *order, struct catalog *catalog, struct lane *lane,
                  struct outline *outline)
{
    const struct cohort *under = lane_filed_under(lane);
    unfile(order, lane);
    set_outline(catalog, lane, outline);
    file_under(order, lane, under);
}

static void drop_lane(struct order *order, struct catalog *catalog, struct lane *lane)
{
    unfile(order, lane);
    set_outline(catalog, lane, NULL);
    hash_index_remove(&order->lanes, hash_of_bytes(&lane->key, sizeof lane->key), lane);
    DL_DELETE(lane->key.cohort->lanes, lane);
    cohort_release(&order->cohorts, lane->key.cohort);
    catalog_release_shape(catalog, lane->key.shape);
    vec_free(&lane->others);
    free(lane);
}

/* `head` may be NULL. */
static void set_head(struct lane *lane, struct member *head)
{
    lane->leaf.head = head;
    leaf_refresh(&lane->leaf);
    if (!lane->own)
        return;
    lane->own->head = head;
    leaf_refresh(lane->own);
}

/* Members. */

/* A job that can have no slot may have been refused for a slot that it is now ahead of. */
static void seat_member(struct member *member, struct lane *lane)
{
    struct member *head = lane->leaf.head;
    member->lane = lane;
    if (head && turn_before(&head->item.turn, &member->item.turn)) {
        turn_heap_put(&lane->others, &member->item);
        return;
    }
    if (head)
        turn_heap_put(&lane->others, &head->item);
    if (member->shape->reservation || lane->leaf.cell.traits & TRAIT_READS_OCCUPANCY) {
        leaf_doubt(&lane->leaf);
        if (lane->own)
            leaf_doubt(lane->own);
    }
    set_head(lane, member);
}

static void unseat_member(struct member *member)
{
    struct lane *lane = member->lane;
    member->lane = NULL;
    turn_heap_remove(&lane->others, &member->item);
    if (member != lane->leaf.head)
        return;
    struct turn_item *next = turn_heap_first(&lane->others);
    if (next)
        turn_heap_remove(&lane->others, next);
    set_head(lane, (struct member *)next);
}

void order_add_all(struct order *order, const candidate_list *candidates)
{
    item_batch new_leaves = {0};
    vec_each(candidate, candidates)
        member_each(member, *candidate)
            if (!member->lane && !turn_is_barred(&member->item.turn))
                seat_member(member, lane_of(order, member, &new_leaves));
    index_insert_all(&order->index, &new_leaves);
}

void order_add(struct order *order, struct candidate *candidate)
{
    order_add_all(order, &(candidate_list){&candidate, 1, 1});
}

void order_set_aside(struct order *order, struct member *member)
{
    struct lane *lane = member->lane;
    if (!lane)
        return;
    unseat_member(member);
    if (!lane->leaf.head && !lane->emptied) {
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
        struct lane *lane = member->lane;
        if (lane)
            unseat_member(member);
        line_set_rank(&order->line, member, own);
        if (lane)
            seat_member(member, lane);
    }
}

/* What a pass learns. */

static void dismiss(struct leaf *leaf, uint64_t refused_in, uint64_t hopeless_in)
{
    leaf->cell.dismissed = LAPSE_AT_END;
    leaf->cell.refused_in = MAX(leaf->cell.refused_in, refused_in);
    leaf->cell.hopeless_in = hopeless_in;
    leaf_refresh(leaf);
}

void order_pass_over(struct order *order, const struct member *member, bool lacks_room,
                     uint64_t hopeless_in)
{
    uint64_t refused_in = lacks_room ? order->cohorts.pass : 0;
    dismiss(&member->lane->leaf, refused_in, hopeless_in);
    if (member->lane->own)
        dismiss(member->lane->own, refused_in, hopeless_in);
}

/* False if nothing follows for other shapes. The breach may be that of a top job, with the shape
 * counted in. Either way, any that asks less by less than the excess breaks it too. */
static bool generalize(struct order *order, const struct shape *shape,
                       const struct limit_breach *breach, struct refusal *refusal)
{
    if (breach->kind == LIMIT_BUDGET) {
        refusal->measure = MEASURE_CHARGES;
        refusal->amount = nextafter((double)(breach->limit - breach->used), INFINITY);
        return true;
    }
    if (!breach->resource || refusal->of_whole_nodes)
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
                  const struct limit_breach *breach, struct refusal refusal, bool lasting)
{
    struct lane *lane = member->lane;
    struct cohort *cohort = lane->key.cohort;
    bool personal = (breach->kind == LIMIT_RUN || breach->kind == LIMIT_BUDGET) &&
                    breach->scope != LIMIT_OVERALL;
    refusal.by_runs_alone = lasting && breach->kind == LIMIT_RUN;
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

bool order_rest(struct order *order, struct lane *lane, bool rests)
{
    if (lane->rests == rests)
        return false;
    unfile(order, lane);
    lane->rests = rests;
    file_under(order, lane, lane->key.cohort);
    return true;
}

void order_release(struct order *order, const char *name)
{
    for (const struct cohort *cohort = cohorts_release_name(&order->cohorts, name); cohort;
         cohort = cohort->next)
        index_release(order->index, cohort->number);
}

/* A cell's refusal counts only in the pass that follows. */
void order_release_all(struct order *order)
{
    order->cohorts.epoch++;
    order->cohorts.pass++;
    index_restore(order->index, LAPSE_AT_RELEASE);
}

void order_tidy(struct order *order, struct catalog *catalog)
{
    vec_each(lane, &order->emptied) {
        (*lane)->emptied = false;
        if (!(*lane)->leaf.head)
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

void order_file_by_cost(struct order *order, struct prices *prices)
{
    order->prices = prices;
    if (prices)
        order->charges[order->charge_count++] = (struct charge){0};
}
