#include "sched/policy/search.h"

#include <sys/param.h>

#include "sched/policy/idle_room.h"
#include "sched/state/depths.h"
#include "sched/state/ranked_runs.h"
#include "sched/state/reservations.h"
#include "sched/time/window.h"

enum {
    /* A test looks for this many changed nodes with room, to thin out the others for those below.
     */
    LOOKAHEAD = 2,
    /* After so many tries, with so many nodes left, it is quicker to sift those by sets first. */
    TRIED_ONE_BY_ONE = 8,
    WORTH_A_BITMAP = 64,
};

/* What the cells above have found out. It holds for all below, which ask for more. */
struct scope {
    /* Each is NULL until all below have the same. */
    const struct cohort *cohort; /* their common one, until `has_one_cohort` */
    const struct reservation *reservation;
    const struct region_key *kind;
    bool has_one_cohort;
    bool scavenges; /* all below do */

    struct survivors *survivors; /* NULL unless some below may preempt: all that is in their way */

    uint64_t refused_in, hopeless_in;
    size_t changed;            /* how many of the changed nodes, from the first, may have room */
    const struct bitmap *open; /* the nodes that may have any */
    bool filtered;             /* some were left out by a filter that reads occupancy */
};

/* A cell's least request. */
struct probe {
    struct mirror *mirror;
    const struct region *region;           /* NULL if the cell has several */
    const struct reservation *reservation; /* NULL unless all run within it */
    const struct occupancy *view;
    bool scavenges;
    bool ever;  /* it is tried on idle nodes, and not on the present */
    bool timed; /* and around the calendar */
    bool filtered;
    struct survivors *survivors; /* NULL, or in place of the present */
    struct placement_sets *sets; /* NULL unless all must keep to one of these */
    struct request request;
    struct part part;
    struct claim claims[MAX_CLAIMS];
    struct span span;
};

/* One descent. */
struct descent {
    struct search *search;
    bool in_own_index;
    const struct turn *bound;
    struct member *found;
};

static void probe_init(struct probe *probe, struct mirror *mirror, const struct cell *cell,
                       const struct scope *scope, bool ever)
{
    const struct families *families = &mirror->catalog.families;
    probe->mirror = mirror;
    probe->region = cell->region;
    probe->reservation = scope->reservation;
    probe->scavenges = scope->scavenges;
    probe->view = ever               ? mirror->idle
                  : scope->survivors ? scope->survivors->occupancy
                  : scope->scavenges ? mirror->scavengers->all
                                     : mirror->occupancy;
    probe->ever = ever;
    probe->timed = !ever && scope->cohort && !scope->reservation;
    probe->filtered = false;
    probe->sets = scope->kind ? scope->kind->sets : NULL;
    if (probe->sets)
        placement_sets_update(probe->sets);
    probe->survivors = ever ? NULL : scope->survivors;
    probe->request.place.arrangement = scope->kind ? scope->kind->arrangement : PLACE_FREE;
    probe->request.place.word = scope->kind ? scope->kind->word : WORD_SHARED;
    probe->part =
        (struct part){.count = (size_t)cell->least[MEASURE_CHUNKS], .claims.items = probe->claims};
    int64_t duration = (int64_t)cell->least[MEASURE_DURATION];
    probe->request.overrun = 0;
    for (size_t i = 0; i < families->slot_count; i++) {
        struct claim claim = {families->slots[i], (int64_t)cell->least[MEASURE_CLAIMS + i]};
        if (claim.slot == WALLTIME_SLOT)
            probe->request.overrun = MAX(claim.amount - duration, 0);
        else if (claim.amount > 0)
            probe->claims[probe->part.claims.count++] = claim;
    }
    probe->span = probe->timed && scope->scavenges
                      ? scavenger_span(mirror, scope->cohort->key.queue, duration)
                      : span_needed(mirror->now, duration);
}

static bool is_alone_on_host(const struct cluster *cluster, size_t node)
{
    return cluster->hosts->items[cluster->nodes.items[node]->host].count == 1;
}

/* How many chunks the node could take at most. */
static size_t room_on(struct probe *probe, size_t node)
{
    struct mirror *mirror = probe->mirror;
    const struct occupancy *view = probe->view;
    const struct part *watcher =
        probe->region && !probe->ever && !probe->survivors ? probe->region->key.watcher : NULL;
    /* Most fail here, which is several times quicker than occupancy_room. */
    vec_each(claim, &probe->part.claims)
        if (occupancy_left(view, node, claim->slot) < claim->amount)
            return 0;
    if ((probe->region && !bitmap_has(&probe->region->nodes, node)) ||
        (probe->sets && !probe->sets->of_node[node].count) ||
        (probe->reservation && !bitmap_has(&probe->reservation->node_set, node)) ||
        !bitmap_has(&mirror->occupancy->usable, node))
        return 0;
    size_t room = occupancy_room(view, &probe->request, &probe->part, node);
    if (!room || !occupancy_admits(view, &probe->request, node))
        return 0;
    if (probe->survivors) {
        room = survivors_room(probe->survivors, mirror->calendar, &probe->request, &probe->part,
                              node, probe->span);
    } else if (probe->timed && mirror->calendar->bookings.count) {
        struct fit_cache fit = {.request = &probe->request};
        room = probe->scavenges
                   ? idle_room_on(mirror, &probe->request, &probe->part, node, probe->span)
                   : window_room(&(struct window){mirror->calendar, &fit, probe->span},
                                 &probe->part, node);
    }
    if (room < probe->part.count && probe->request.place.arrangement == PLACE_PACK &&
        is_alone_on_host(&mirror->cluster, node))
        return 0;
    if (!room || !watcher || occupancy_passes_filters(view, watcher, node))
        return room;
    probe->filtered = true;
    return 0;
}

/* Of `among`, those that may have room, as far as whole sets of nodes tell. */
static struct bitmap likely_nodes(const struct probe *probe, const struct bitmap *among)
{
    struct bitmap nodes = bitmap_copy(among);
    if (probe->region)
        bitmap_intersect(&nodes, &probe->region->nodes);
    if (probe->reservation)
        bitmap_intersect(&nodes, &probe->reservation->node_set);
    occupancy_narrow(probe->view, &probe->part, &nodes);
    return nodes;
}

/* The room that it finds on changed nodes, which is 0 only if they have none. Those without any are
 * moved out of the scope. */
static size_t room_on_changed(struct search *search, struct probe *probe, struct scope *scope)
{
    size_t *nodes = search->changed.items, total = 0;
    AUTO_BITMAP struct bitmap likely = {0};
    for (size_t i = 0, tries = 0; i < scope->changed && i < LOOKAHEAD; tries++) {
        if (tries == TRIED_ONE_BY_ONE && scope->changed >= WORTH_A_BITMAP)
            likely = likely_nodes(probe, &search->changed_set);
        size_t node = nodes[i];
        size_t room = !likely.size || bitmap_has(&likely, node) ? room_on(probe, node) : 0;
        if (room) {
            total += room;
            i++;
        } else {
            nodes[i] = nodes[--scope->changed];
            nodes[scope->changed] = node;
        }
    }
    return total;
}

static bool needs_one_set(const struct probe *probe)
{
    return probe->sets && probe->part.count > 1;
}

static bool set_has_room(struct search *search, struct probe *probe,
                         const struct placement_set *set, const struct bitmap *among)
{
    size_t total = 0;
    vec_each(word, &set->words) {
        word_each(node, word->at, word->nodes & among->words[word->at])
        {
            total += room_on(probe, node);
            if (total >= probe->part.count) {
                search->likely = node;
                return true;
            }
        }
    }
    return false;
}

/* Whether a placement set that has one of these nodes has room for all the chunks. */
static bool has_room_around(struct search *search, struct probe *probe, const size_t *nodes,
                            size_t count, const struct bitmap *among)
{
    AUTO_BITMAP struct bitmap tried = bitmap_empty(probe->sets->sets.count);
    for (size_t i = 0; i < count; i++) {
        vec_each(number, &probe->sets->of_node[nodes[i]]) {
            if (!bitmap_has(&tried, *number) &&
                set_has_room(search, probe, &probe->sets->sets.items[*number], among))
                return true;
            bitmap_put(&tried, *number, true);
        }
    }
    return false;
}

static bool any_set_has_room(struct search *search, struct probe *probe, const struct bitmap *among)
{
    size_t likely = search->likely;
    if (has_room_around(search, probe, &likely, likely < among->size, among))
        return true;
    vec_each(set, &probe->sets->order)
        if (set_has_room(search, probe, *set, among))
            return true;
    return false;
}

/* Whether there is room for all the chunks. It may leave a narrower set than `among` in `open`. */
static bool adds_up(struct search *search, struct probe *probe, const struct bitmap *among,
                    struct bitmap *open)
{
    if (search->likely < among->size && room_on(probe, search->likely) >= probe->part.count)
        return true;
    *open = likely_nodes(probe, among);
    if (needs_one_set(probe))
        return any_set_has_room(search, probe, open);
    size_t total = 0;
    bitmap_each(node, open) {
        size_t room = room_on(probe, node);
        bitmap_put(open, node, room > 0);
        total += room;
        if (total >= probe->part.count) {
            search->likely = node;
            return true;
        }
    }
    return false;
}

/* The test is worth making only on what was hopeless before the cluster changed. */
static bool is_hopeless(struct search *search, struct cell *cell, const struct scope *scope)
{
    struct mirror *mirror = search->mirror;
    bool hopeless = scope->hopeless_in == mirror->capacity_stamp || scope->reservation;
    if (!hopeless && scope->hopeless_in) {
        AUTO_BITMAP struct bitmap open = {0};
        struct probe probe;
        probe_init(&probe, mirror, cell, scope, true);
        hopeless = !adds_up(search, &probe, &mirror->occupancy->usable, &open);
    }
    if (hopeless)
        cell->hopeless_in = mirror->capacity_stamp;
    return hopeless;
}

static bool was_refused(const struct search *search, const struct scope *scope)
{
    return scope->refused_in && scope->refused_in + 1 >= search->mirror->order.cohorts.pass;
}

/* Preemption. */

static bool is_retried(const struct search *search, const struct cell *cell)
{
    return cell->traits & TRAIT_RESTS && search->mirror->preemption->retries;
}

static bool may_preempt(const struct search *search, const struct cell *cell)
{
    return cell->traits & TRAIT_PREEMPTS || is_retried(search, cell);
}

/* NULL if the cell's jobs outrank none. Owners' ranks move, so only lanes that are retried anyway
 * can be ruled out by them. */
static struct survivors *survivors_for(struct mirror *mirror, const struct cell *cell,
                                       const struct cohort *cohort)
{
    const struct queue *queue = cohort->key.queue;
    int64_t rank = cell->traits & TRAIT_PREEMPTS || !cohort->common
                       ? queue->best_rank
                       : preempt_rank(mirror, &cell->first->candidate->identity, queue);
    return outranks_any_run(mirror, rank) ? survivors_of(mirror, rank, cohort->key.targets) : NULL;
}

/* `open` is as for adds_up. */
static bool has_room(struct search *search, const struct cell *cell, struct scope *scope,
                     struct bitmap *open)
{
    bool refused = was_refused(search, scope) && !(scope->survivors && is_retried(search, cell));
    if (refused && !search->changed.count)
        return false;
    struct probe probe;
    probe_init(&probe, search->mirror, cell, scope, false);
    int64_t work = scope->survivors ? scope->survivors->work : 0;
    bool needs_change = refused && !(cell->traits & TRAIT_SEVERAL_PARTS);
    size_t gained = needs_change ? room_on_changed(search, &probe, scope) : 0;
    bool fits = false;
    if (needs_change && needs_one_set(&probe))
        fits = has_room_around(search, &probe, search->changed.items, scope->changed, scope->open);
    else
        fits = gained >= probe.part.count ||
               ((gained || !needs_change) && adds_up(search, &probe, scope->open, open));
    if (scope->survivors && is_retried(search, cell))
        search->mirror->preemption->debt += scope->survivors->work - work;
    scope->open = open->size ? open : scope->open;
    scope->filtered |= probe.filtered;
    return fits;
}

static bool has_had_turn(const struct search *search, const struct turn *turn)
{
    const struct rotation *rotation = &search->mirror->rotation;
    if (!rotation->on)
        return search->has_served && turn_before(turn, &search->served);
    const struct rota *rota = rota_of(rotation, turn);
    return (rota->has_served && turn_before(turn, &rota->served)) ||
           (search->has_served && turn_compare_bands(turn, &search->served) < 0);
}

/* Whether a slot is left that some member in the scope may take. */
static bool seeks_slots(const struct search *search, const struct scope *scope)
{
    const struct cohort *cohort = scope->cohort;
    return search->for_slots &&
           (!cohort ||
            (!cohort->key.slotless && queue_has_free_slot(search->mirror, cohort->key.queue)));
}

/* 0, or the lapses of its dismissal for a limit or a pool, or because its turn has passed. */
static unsigned test_refusals(const struct descent *descent, const struct cell *cell,
                              const struct scope *scope)
{
    const struct search *search = descent->search;
    if (cell_is_leaf(cell) && has_had_turn(search, &cell->first->item.turn))
        return LAPSE_AT_END;
    if (!scope->cohort)
        return 0;
    const struct refusal *refusal =
        cohort_refusal(&search->mirror->order.cohorts, scope->cohort, cell,
                       seeks_slots(search, scope) && !scope->reservation && !scope->scavenges,
                       scope->kind ? 1U << scope->kind->word : ~0U, scope->survivors);
    if (!refusal)
        return 0;
    bool of_owner = refusal->account && refusal->account == scope->cohort->key.accounts[0];
    bool outlasts = refusal->of_preemptors || !(cell->traits & (TRAIT_PREEMPTS | TRAIT_RESTS));
    return of_owner && outlasts && !descent->in_own_index ? LAPSE_AT_RELEASE : LAPSE_AT_END;
}

/* 0 if some member below has a chance, or else the lapses of its dismissal. */
static unsigned test(const struct descent *descent, struct cell *cell, struct scope *scope,
                     struct bitmap *open)
{
    struct search *search = descent->search;
    bool preempts = may_preempt(search, cell);
    scope->survivors =
        preempts && scope->cohort ? survivors_for(search->mirror, cell, scope->cohort) : NULL;
    unsigned lapses = test_refusals(descent, cell, scope);
    if (lapses || (preempts && !scope->cohort))
        return lapses;
    bool started = !scope->cohort || scope->cohort->key.queue->started;
    bool for_slots = started && search->for_slots && !scope->scavenges;
    if (for_slots && seeks_slots(search, scope) && !is_hopeless(search, cell, scope))
        return 0;
    search->passed_slotless |= for_slots;
    if (started && has_room(search, cell, scope, open))
        return 0;
    cell->refused_in = search->mirror->order.cohorts.pass;
    if (!(cell->traits & TRAIT_READS_OCCUPANCY))
        return LAPSE_AT_END;
    return LAPSE_AT_END | (scope->filtered ? LAPSE_AT_START : LAPSE_AT_START_ELSEWHERE);
}

static void enter(const struct descent *descent, const struct cell *cell, struct scope *scope)
{
    const struct member *any = cell->first;
    scope->refused_in = MAX(scope->refused_in, cell->refused_in);
    scope->hopeless_in = MAX(scope->hopeless_in, cell->hopeless_in);
    scope->scavenges = cell->split > 0 && any->shape->queue->preemptible;
    if (!scope->cohort && cell_has_one_common(cell)) {
        scope->cohort = any->lane->key.cohort->common;
        scope->reservation = any->shape->reservation;
    }
    if (!scope->has_one_cohort && cell_has_one_cohort(cell)) {
        scope->cohort = descent->in_own_index ? any->lane->key.cohort : lane_filed_under(any->lane);
        scope->has_one_cohort = true;
    }
    if (!scope->kind && cell_has_one_kind(cell))
        scope->kind = &any->shape->outline.family->region->key;
}

/* Under round_robin, the first turn of a cell with several rotas tells only its first band. */
static bool may_be_before(const struct rotation *rotation, const struct cell *cell,
                          const struct turn *bound)
{
    const struct turn *first = &cell->first->item.turn;
    if (!rotation->on)
        return turn_before(first, bound);
    return cell_has_one_common(cell) ? rotation_before(rotation, first, bound)
                                     : turn_compare_bands(first, bound) <= 0;
}

/* Goes first where the first turn is, and then where one is left before what it found. True if it
 * dismissed any cell. */
static bool visit(struct descent *descent, struct cell *cell, struct scope scope)
{
    if (!cell->first || (descent->bound &&
                         !may_be_before(&descent->search->mirror->rotation, cell, descent->bound)))
        return false;
    AUTO_BITMAP struct bitmap open = {0};
    enter(descent, cell, &scope);
    cell->dismissed = (uint8_t)test(descent, cell, &scope, &open);
    scope.hopeless_in = MAX(scope.hopeless_in, cell->hopeless_in);
    bool dismissed = cell->dismissed;
    if (!dismissed && cell_is_leaf(cell)) {
        descent->found = cell->first;
        descent->bound = &cell->first->item.turn;
    } else if (!dismissed) {
        bool near = cell->sides[1]->first == cell->first;
        dismissed |= visit(descent, cell->sides[near], scope);
        dismissed |= visit(descent, cell->sides[!near], scope);
    }
    if (dismissed)
        cell_refresh(cell);
    return dismissed;
}

static void descend(struct descent *descent, struct cell *root)
{
    const struct search *search = descent->search;
    if (root)
        visit(descent, root,
              (struct scope){.changed = search->changed.count,
                             .open = &search->mirror->occupancy->usable});
}

void search_turn_to(struct search *search, const struct member *member)
{
    const struct rotation *rotation = &search->mirror->rotation;
    const struct rota *rota = rotation->on ? rota_of(rotation, &member->item.turn) : NULL;
    if (!rota || (search->has_served && rota == rota_of(rotation, &search->served)))
        return;
    search->served = rota->served;
    search->has_served = rota->has_served;
    search->knows_lenders = false;
}

void search_note_served(struct search *search, const struct member *member)
{
    const struct rotation *rotation = &search->mirror->rotation;
    search->served = member->item.turn;
    search->has_served = true;
    if (!rotation->on)
        return;
    struct rota *rota = rota_of(rotation, &search->served);
    rota->served = search->served;
    rota->has_served = true;
}

struct member *search_first(struct search *search, const struct turn *bound)
{
    struct descent descent = {search, .bound = bound};
    descend(&descent, search->mirror->order.index);
    return descent.found;
}

struct member *search_preferred(struct search *search, const struct member *member)
{
    struct turn last_level = member->item.turn;
    last_level.rank = INT64_MAX;
    struct descent descent = {search, .in_own_index = true, .bound = &last_level};
    uint64_t pass = search->mirror->order.cohorts.pass;
    for (struct cohort *cohort = cohort_highest(member->lane->key.cohort);
         cohort->key.priority > member->candidate->priority; cohort = cohort->next) {
        if (descent.found && descent.found->candidate->priority > cohort->key.priority)
            break;
        if (cohort->key.rota != last_level.level->rota)
            continue;
        if (cohort->searched_in != pass)
            vec_push(&search->searched, cohort);
        cohort->searched_in = pass;
        descend(&descent, cohort->index);
    }
    return descent.found;
}

static void restore(const struct search *search, unsigned lapses)
{
    index_restore(search->mirror->order.index, lapses);
    vec_each(cohort, &search->searched)
        index_restore((*cohort)->index, lapses);
}

/* What a node admits depends on its host's others too. True if any had not changed before. */
static bool note_change(struct search *search, size_t node)
{
    const struct cluster *cluster = &search->mirror->cluster;
    if (bitmap_has(&search->changed_set, node) || !bitmap_has(&cluster->all, node))
        return false;
    vec_each(sibling, &cluster->hosts->items[cluster->nodes.items[node]->host]) {
        bitmap_put(&search->changed_set, *sibling, true);
        vec_push(&search->changed, *sibling);
    }
    return true;
}

void search_note_start(struct search *search, const node_list *nodes)
{
    unsigned lapses = LAPSE_AT_START;
    vec_each(node, nodes)
        lapses |= note_change(search, *node) ? LAPSE_AT_START_ELSEWHERE : 0;
    restore(search, lapses);
}

void search_note_room(struct search *search, const node_list *nodes)
{
    vec_each(node, nodes) {
        note_change(search, *node);
        vec_push(&search->mirror->order.vacated, *node);
    }
}

void search_reconsider(const struct search *search)
{
    search->mirror->order.cohorts.moves++;
    restore(search, LAPSE_AT_END | LAPSE_AT_RELEASE);
}

static void note_changes(struct search *search, const struct change_list *list, uint64_t *seen)
{
    change_each(change, list, *seen)
        note_change(search, change_node(list, change));
    *seen = list->stamp;
}

/* What a slot kept out in the last pass may be ahead of that slot in this one. A job that can take
 * a slot itself is tried in any case. */
static void note_slots(struct search *search)
{
    vec_each(entry, &search->mirror->top_jobs.previous)
        vec_each(node, &(*entry)->offer.nodes)
            note_change(search, *node);
}

struct search search_begin(struct mirror *mirror)
{
    struct order *order = &mirror->order;
    struct search search = {mirror, .changed_set = bitmap_empty(mirror->cluster.nodes.count)};
    order->cohorts.pass++;
    note_changes(&search, &mirror->occupancy->changes, &order->changes_seen);
    note_changes(&search, &mirror->calendar->gained, &order->gains_seen);
    if (mirror->scavengers)
        note_changes(&search, &mirror->scavengers->all->changes, &mirror->scavengers->searched);
    vec_each(node, &order->vacated)
        note_change(&search, *node);
    vec_free(&order->vacated);
    if (depths_are_uneven(mirror))
        note_slots(&search);
    return search;
}

void search_end(struct search *search)
{
    restore(search, LAPSE_AT_END);
    vec_free(&search->searched);
    vec_free(&search->changed);
    bitmap_free(&search->changed_set);
}
