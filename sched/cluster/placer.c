#include "sched/cluster/placer.h"

#include "sched/cluster/node_sort.h"

enum {
    /* A part with room for this many times the request's chunks is as unconstrained as any. */
    AMPLE = 8,
    MAX_SPARING_PARTS = 64,
    MAX_SEARCHED_CHUNKS = 64,
    MAX_SEARCH_STEPS = 4096,
    MAX_SORTED_NODES = 64, /* of a placement set; more are sought in the order of all nodes */
};

/* A part, and its place in the order of placing. */
struct stage {
    const struct part *part;
    struct bitmap *open;
    size_t room;
};

struct move {
    const struct part *part;
    size_t node, first, count; /* `first` among the part's chunks */
};

struct search {
    const struct request *request;
    struct occupancy *occupancy;
    part_test *test;
    const void *context;
    struct bitmap tested;

    /* The nodes that the request must keep to. Either may be NULL. */
    const struct bitmap *within;
    const node_list *domain; /* in order, and all among those */

    VEC(struct stage) stages;
    VEC(struct move) moves;
    size_t steps;
};

static bool has_claims(const struct occupancy *occupancy, const struct part *part, size_t node)
{
    vec_each(claim, &part->claims)
        if (occupancy_left(occupancy, node, claim->slot) < claim->amount)
            return false;
    return true;
}

static void test_node(struct search *search, size_t node)
{
    bitmap_put(&search->tested, node, true);
    vec_each(stage, &search->stages)
        if (bitmap_has(stage->open, node))
            bitmap_put(stage->open, node,
                       (!search->test || search->test(search->context, stage->part, node)) &&
                           has_claims(search->occupancy, stage->part, node));
}

static bool seek_untested(const struct search *search, const struct stage *stage, size_t *cursor,
                          size_t *node)
{
    if (!search->domain)
        return node_sort_seek(search->occupancy->sort,
                              search->within ? search->within : stage->open, cursor, node);
    for (; *cursor < search->domain->count; (*cursor)++) {
        *node = search->domain->items[*cursor];
        if (bitmap_has(stage->open, *node))
            return true;
    }
    return false;
}

/* Finds the stage's first open node at or after `*cursor`, a position in the domain. */
static bool seek(struct search *search, const struct stage *stage, size_t *cursor, size_t *node)
{
    for (; seek_untested(search, stage, cursor, node); (*cursor)++) {
        if (!bitmap_has(&search->tested, *node))
            test_node(search, *node);
        if (bitmap_has(stage->open, *node))
            return true;
    }
    return false;
}

static size_t room_on(const struct search *search, const struct stage *stage, size_t node)
{
    return occupancy_room(search->occupancy, search->request, stage->part, node);
}

static void make_move(struct search *search, struct move move)
{
    occupancy_try(search->occupancy, move.part, move.node, (int64_t)move.count);
    vec_push(&search->moves, move);
}

static void undo_move(struct search *search)
{
    const struct move *move = &search->moves.items[--search->moves.count];
    occupancy_try(search->occupancy, move->part, move->node, -(int64_t)move->count);
}

static void undo_all(struct search *search)
{
    while (search->moves.count)
        undo_move(search);
}

static bool wanted_later(const struct search *search, const struct stage *stage, size_t node)
{
    while (++stage < search->stages.items + search->stages.count)
        if (bitmap_has(stage->open, node))
            return true;
    return false;
}

/* Goes on from `placed` of the stage's chunks, and returns how many are placed then. */
static size_t fill(struct search *search, const struct stage *stage, size_t placed, bool sparing)
{
    size_t count = stage->part->count, node = 0;
    for (size_t cursor = 0; placed < count && seek(search, stage, &cursor, &node); cursor++) {
        size_t room =
            sparing && wanted_later(search, stage, node) ? 0 : room_on(search, stage, node);
        size_t taken = room < count - placed ? room : count - placed;
        if (taken)
            make_move(search, (struct move){stage->part, node, placed, taken});
        placed += taken;
    }
    return placed;
}

static bool place_greedily(struct search *search, bool sparing)
{
    vec_each(stage, &search->stages) {
        size_t placed = sparing ? fill(search, stage, 0, true) : 0;
        if (fill(search, stage, placed, false) < stage->part->count) {
            undo_all(search);
            return false;
        }
    }
    return true;
}

/* Chunks of a part are alike, so each looks only from the node of the one before. */
static bool place_exhaustively(struct search *search, size_t stage_at, size_t placed, size_t cursor)
{
    if (stage_at == search->stages.count)
        return true;
    const struct stage *stage = &search->stages.items[stage_at];
    if (placed == stage->part->count)
        return place_exhaustively(search, stage_at + 1, 0, 0);
    for (size_t node = 0; seek(search, stage, &cursor, &node); cursor++) {
        if (++search->steps > MAX_SEARCH_STEPS)
            return false;
        if (!room_on(search, stage, node))
            continue;
        make_move(search, (struct move){stage->part, node, placed, 1});
        if (place_exhaustively(search, stage_at, placed + 1, cursor))
            return true;
        undo_move(search);
    }
    return false;
}

static int by_constraint(const void *left, const void *right)
{
    const struct stage *a = left, *b = right;
    if (a->room != b->room)
        return a->room < b->room ? -1 : 1;
    return a->part->first < b->part->first ? -1 : 1;
}

/* False if some part would not fit even alone. */
static bool order_stages(struct search *search)
{
    size_t ample = AMPLE * search->request->chunk_count, node = 0;
    vec_each(stage, &search->stages) {
        size_t room = 0;
        for (size_t cursor = 0; room < ample && seek(search, stage, &cursor, &node); cursor++)
            room += room_on(search, stage, node);
        if (room < stage->part->count)
            return false;
        stage->room = room < ample ? room : ample;
    }
    qsort(search->stages.items, search->stages.count, sizeof(struct stage), by_constraint);
    return true;
}

static bool place_in_domain(struct search *search)
{
    if (search->stages.count <= 1)
        return place_greedily(search, false);
    if (!order_stages(search))
        return false;
    return place_greedily(search, false) ||
           (search->stages.count <= MAX_SPARING_PARTS && place_greedily(search, true)) ||
           (search->request->chunk_count <= MAX_SEARCHED_CHUNKS &&
            place_exhaustively(search, 0, 0, 0));
}

/* The nodes, in one word of a bitmap, that are open to any stage. */
static uint64_t open_in_word(const struct search *search, size_t at)
{
    uint64_t open = 0;
    vec_each(stage, &search->stages)
        open |= stage->open->words[at];
    return search->within ? open & search->within->words[at] : open;
}

static bool place_among(struct search *search, node_list *nodes)
{
    node_sort_list(search->occupancy->sort, nodes);
    search->domain = nodes;
    bool placed = place_in_domain(search);
    search->domain = NULL;
    return placed;
}

/* `open` is scratch. */
static bool place_on_host(struct search *search, const node_list *host, node_list *open)
{
    open->count = 0;
    vec_each(node, host)
        if (open_in_word(search, *node / 64) >> *node % 64 & 1)
            vec_push(open, *node);
    return place_among(search, open);
}

/* Without a placement set, hosts are tried in the order of their first nodes, open or not. */
static bool place_on_one_host(struct search *search)
{
    const struct cluster *cluster = search->occupancy->cluster;
    struct node_sort *sort = search->occupancy->sort;
    AUTO_BITMAP struct bitmap unseen =
        bitmap_copy(search->within ? search->within : cluster->sharing_hosts);
    AUTO_BITMAP struct bitmap tried = bitmap_empty(cluster->hosts->count);
    node_list open = {0};
    bool placed = false;
    if (!search->within)
        vec_each(stage, &search->stages)
            bitmap_unite(&unseen, stage->open);
    for (size_t at = 0, node = 0; !placed && node_sort_seek(sort, &unseen, &at, &node); at++) {
        vec_each(host, &cluster->by_host->of_node[node]) {
            if (!bitmap_has(&tried, *host))
                placed = place_on_host(search, &cluster->hosts->items[*host], &open);
            bitmap_put(&tried, *host, true);
        }
    }
    vec_free(&open);
    return placed;
}

static bool place_as_arranged(struct search *search)
{
    const struct request *request = search->request;
    return request->place.arrangement == PLACE_PACK && request->chunk_count > 1
               ? place_on_one_host(search)
               : place_in_domain(search);
}

/* Placement sets. */

static bool place_in_large_set(struct search *search, const struct placement_set *set)
{
    AUTO_BITMAP struct bitmap within = bitmap_empty(search->tested.size);
    vec_each(word, &set->words)
        within.words[word->at] = word->nodes & open_in_word(search, word->at);
    search->within = &within;
    bool placed = place_as_arranged(search);
    search->within = NULL;
    return placed;
}

/* `open` is scratch. */
static bool place_in_set(struct search *search, const struct placement_set *set, node_list *open)
{
    const struct request *request = search->request;
    enum arrangement arrangement =
        request->chunk_count > 1 ? request->place.arrangement : PLACE_FREE;
    open->count = 0;
    vec_each(word, &set->words) {
        word_each(node, word->at, word->nodes & open_in_word(search, word->at))
            vec_push(open, node);
        if (open->count > MAX_SORTED_NODES)
            return place_in_large_set(search, set);
    }
    bool scattered = arrangement == PLACE_SCATTER || arrangement == PLACE_VSCATTER;
    if (open->count < (scattered ? request->chunk_count : 1))
        return false;
    return arrangement == PLACE_PACK ? place_in_large_set(search, set) : place_among(search, open);
}

static int64_t total_claim(const struct request *request, size_t slot)
{
    int64_t total = 0;
    vec_each(part, &request->parts)
        vec_each(claim, &part->claims)
            if (claim->slot == slot)
                amount_add_capped(&total, claim->amount, part->count);
    return total;
}

static bool place_in_smallest_set(struct search *search, struct placement_sets *sets)
{
    int64_t cpus = total_claim(search->request, sets->grouping->slots[0]);
    bool is_present = search->occupancy->assigned == sets->grouping->present.assigned;
    node_list open = {0};
    bool placed = false;
    placement_sets_update(sets);
    for (size_t i = 0; !placed && i < sets->order.count; i++) {
        const struct placement_set *set = sets->order.items[i];
        if (set->total[0] >= cpus && (!is_present || (uint64_t)set->unused[0] >= (uint64_t)cpus))
            placed = place_in_set(search, set, &open);
    }
    vec_free(&open);
    return placed;
}

static bool place_in_any_domain(struct search *search)
{
    struct placement_sets *sets = request_sets(search->request);
    vec_each(stage, &search->stages)
        if (bitmap_is_empty(stage->open))
            return false;
    return sets ? place_in_smallest_set(search, sets) : place_as_arranged(search);
}

static void write_nodes(const struct search *search, node_list *nodes)
{
    nodes->count = 0;
    for (size_t i = 0; i < search->request->chunk_count; i++)
        vec_push(nodes, 0);
    vec_each(move, &search->moves)
        for (size_t i = 0; i < move->count; i++)
            nodes->items[move->part->first + move->first + i] = move->node;
}

bool place_chunks(const struct request *request, struct occupancy *occupancy, struct bitmap *open,
                  part_test *test, const void *context, node_list *nodes)
{
    struct search search = {request, occupancy, test, context,
                            .tested = bitmap_empty(occupancy->usable.size)};
    for (size_t i = 0; i < request->parts.count; i++)
        vec_push(&search.stages,
                 (struct stage){.part = &request->parts.items[i], .open = &open[i]});
    bool placed = place_in_any_domain(&search);
    if (placed)
        write_nodes(&search, nodes);
    undo_all(&search);
    bitmap_free(&search.tested);
    vec_free(&search.moves);
    vec_free(&search.stages);
    return placed;
}
