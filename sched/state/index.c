#include "sched/state/index.h"

#include <sys/param.h>

/* The places of a key's bits. */
enum {
    WORD_BITS = 64,
    MEASURE_BITS = 32,
    EXPONENT_BITS = 9, /* with the sign */
    AT_COHORT = 0,
    AT_KIND = AT_COHORT + WORD_BITS,
    AT_EXPONENTS = AT_KIND + WORD_BITS,
    AT_REGION = AT_EXPONENTS + MEASURES * EXPONENT_BITS,
    AT_FRACTIONS = AT_REGION + WORD_BITS,
    AT_NUMBER = AT_FRACTIONS + MEASURES * (MEASURE_BITS - EXPONENT_BITS),
    AT_END = AT_NUMBER + WORD_BITS, /* a leaf's `split` */
};

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

static const unsigned word_places[] = {AT_COHORT, AT_KIND, AT_REGION, AT_NUMBER};

bool cell_has_one_common(const struct cell *cell)
{
    return cell->split >= AT_COHORT + COMMON_BITS;
}

bool cell_has_one_cohort(const struct cell *cell)
{
    return cell->split >= AT_KIND;
}

bool cell_has_one_kind(const struct cell *cell)
{
    return cell->split >= AT_EXPONENTS;
}

/* One of those that `word_places` has. */
static uint64_t word_of(const struct leaf *leaf, size_t which)
{
    const struct region *region = leaf->cell.region;
    return (uint64_t[]){leaf->cohort, region->kind, region->number, leaf->number}[which];
}

/* A float's bits are in the order of its size. */
static uint32_t bits_of(const struct leaf *leaf, size_t measure)
{
    uint32_t bits = 0;
    memcpy(&bits, &leaf->cell.least[measure], sizeof bits);
    return bits;
}

static unsigned bit_at(const struct leaf *leaf, unsigned place)
{
    for (size_t i = 0; i < COUNT_OF(word_places); i++)
        if (place - word_places[i] < WORD_BITS)
            return word_of(leaf, i) >> (WORD_BITS - 1 - (place - word_places[i])) & 1;
    unsigned at = place - AT_EXPONENTS - (place < AT_REGION ? 0 : WORD_BITS);
    return bits_of(leaf, at % MEASURES) >> (MEASURE_BITS - 1 - at / MEASURES) & 1;
}

static unsigned first_difference(const struct leaf *a, const struct leaf *b)
{
    unsigned place = AT_END;
    for (size_t i = 0; i < COUNT_OF(word_places); i++) {
        uint64_t differing = word_of(a, i) ^ word_of(b, i);
        if (differing)
            place = MIN(place, word_places[i] + (unsigned)__builtin_clzll(differing));
    }
    for (unsigned i = 0; i < MEASURES; i++) {
        uint32_t differing = bits_of(a, i) ^ bits_of(b, i);
        if (!differing)
            continue;
        unsigned at = AT_EXPONENTS + (unsigned)__builtin_clz(differing) * MEASURES + i;
        place = MIN(place, at < AT_REGION ? at : at + WORD_BITS);
    }
    return place;
}

static struct member *earlier_of(struct member *a, struct member *b)
{
    return !a || (b && turn_before(&b->item.turn, &a->item.turn)) ? b : a;
}

void cell_refresh(struct cell *cell)
{
    const struct cell *left = cell->sides[0], *right = cell->sides[1];
    if (cell_is_leaf(cell)) {
        cell->first = cell->dismissed ? NULL : ((struct leaf *)cell)->head;
        cell->lapses = cell->dismissed;
        return;
    }
    cell->first = cell->dismissed ? NULL : earlier_of(left->first, right->first);
    cell->lapses = cell->dismissed | left->lapses | right->lapses;
    cell->refused_in = MAX(cell->refused_in, MIN(left->refused_in, right->refused_in));
    cell->hopeless_in = MAX(cell->hopeless_in, MIN(left->hopeless_in, right->hopeless_in));
}

void leaf_refresh(struct leaf *leaf)
{
    for (struct cell *cell = &leaf->cell; cell; cell = cell->parent) {
        const struct member *first = cell->first;
        uint8_t lapses = cell->lapses;
        cell_refresh(cell);
        if (cell->first == first && first && cell->lapses == lapses)
            return;
    }
}

/* After a change of which leaves are below. It stops at a cell that stays as it was. */
static void summarize_upwards(struct cell *cell)
{
    for (; cell; cell = cell->parent) {
        const struct cell *left = cell->sides[0], *right = cell->sides[1];
        unsigned char before[sizeof *cell];
        memcpy(before, cell, sizeof before);
        cell->region = left->region == right->region ? left->region : NULL;
        cell->traits = left->traits | right->traits;
        for (size_t i = 0; i < MEASURES; i++)
            cell->least[i] = MIN(left->least[i], right->least[i]);
        cell_refresh(cell);
        if (memcmp(before, (const unsigned char *)cell, sizeof before) == 0)
            return;
    }
}

static void hand_down(const struct cell *cell, struct cell *side)
{
    side->refused_in = MAX(side->refused_in, cell->refused_in);
    side->hopeless_in = MAX(side->hopeless_in, cell->hopeless_in);
}

/* What is known of it, and of those above it, is left with the cells beside the path. */
static void doubt_path(struct cell *cell)
{
    if (cell->parent)
        doubt_path(cell->parent);
    for (size_t i = 0; i < 2 && !cell_is_leaf(cell) && (cell->refused_in || cell->hopeless_in); i++)
        hand_down(cell, cell->sides[i]);
    cell->refused_in = cell->hopeless_in = 0;
}

void leaf_doubt(struct leaf *leaf)
{
    doubt_path(&leaf->cell);
}

static struct cell **link_to(struct cell **root, const struct cell *cell)
{
    return cell->parent ? &cell->parent->sides[cell->parent->sides[1] == cell] : root;
}

/* The leaf whose key agrees with this one's for longest. */
static struct cell *nearest_to(struct cell *cell, const struct leaf *leaf)
{
    while (!cell_is_leaf(cell))
        cell = cell->sides[bit_at(leaf, cell->split)];
    return cell;
}

/* A limit that stops all the others below a cell may allow a newcomer. */
static void reopen_above(struct cell *cell)
{
    while ((cell = cell->parent)) {
        if (cell->dismissed != LAPSE_AT_RELEASE)
            continue;
        cell->dismissed = 0;
        summarize_upwards(cell);
    }
}

void index_insert(struct cell **root, struct leaf *leaf)
{
    struct cell *cell = &leaf->cell;
    cell->split = AT_END;
    cell->parent = NULL;
    cell_refresh(cell);
    if (!*root) {
        *root = cell;
        return;
    }
    struct cell *other = nearest_to(*root, leaf), *fork = NEW(struct cell);
    unsigned split = first_difference(leaf, (struct leaf *)other);
    while (other->parent && other->parent->split > split)
        other = other->parent;
    if (other->parent)
        doubt_path(other->parent);
    *link_to(root, other) = fork;
    *fork = (struct cell){.parent = other->parent, .split = (uint16_t)split};
    fork->sides[bit_at(leaf, split)] = cell;
    fork->sides[!bit_at(leaf, split)] = other;
    cell->parent = other->parent = fork;
    summarize_upwards(fork);
    reopen_above(fork);
}

void index_enlist(item_batch *batch, struct leaf *leaf)
{
    uint64_t group = leaf->cohort * HASH_FACTOR + leaf->cell.region->kind, fractions = 0;
    for (size_t i = 0; i < MEASURES; i++) {
        uint32_t bits = bits_of(leaf, i);
        group = (group * HASH_FACTOR) + (bits >> (MEASURE_BITS - EXPONENT_BITS));
        fractions = fractions << 2 | bits << EXPONENT_BITS >> (MEASURE_BITS - 2);
    }
    vec_push(batch, (struct batch_item){group, leaf->cell.region->number << 32 | fractions, leaf});
}

void index_insert_all(struct cell **root, item_batch *batch)
{
    batch_sort(batch);
    vec_each(item, batch)
        index_insert(root, item->thing);
    vec_free(batch);
}

void index_remove(struct cell **root, struct leaf *leaf)
{
    struct cell *fork = leaf->cell.parent;
    if (!fork) {
        *root = NULL;
        return;
    }
    struct cell *other = fork->sides[fork->sides[0] == &leaf->cell];
    hand_down(fork, other);
    *link_to(root, fork) = other;
    other->parent = fork->parent;
    free(fork);
    summarize_upwards(other->parent);
}

void index_restore(struct cell *root, unsigned lapses)
{
    if (!root || !(root->lapses & lapses))
        return;
    if (root->dismissed & lapses)
        root->dismissed = 0;
    index_restore(root->sides[0], lapses);
    index_restore(root->sides[1], lapses);
    cell_refresh(root);
}

void index_release(struct cell *root, uint64_t cohort)
{
    if (!root || !(root->lapses & LAPSE_AT_RELEASE))
        return;
    if (cell_has_one_cohort(root))
        index_restore(root, LAPSE_AT_RELEASE);
    else
        index_release(root->sides[cohort >> (WORD_BITS - 1 - root->split) & 1], cohort);
    cell_refresh(root);
}
