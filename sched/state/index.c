#include "sched/state/index.h"

#include <sys/param.h>

/* The places of a key's bits. */
enum {
    NUMBER_BITS = 64,
    MEASURE_BITS = 32,
    AT_COHORT = 0,
    AT_REGION = AT_COHORT + NUMBER_BITS,
    AT_MEASURES = AT_REGION + NUMBER_BITS,
    AT_NUMBER = AT_MEASURES + MEASURES * MEASURE_BITS,
    AT_END = AT_NUMBER + NUMBER_BITS, /* a leaf's `split` */
};

bool cell_has_one_cohort(const struct cell *cell)
{
    return cell->split >= AT_REGION;
}

bool cell_has_one_region(const struct cell *cell)
{
    return cell->split >= AT_MEASURES;
}

/* A float's bits are in the order of its size, and begin with its exponent. */
static uint32_t bits_of(const struct leaf *leaf, size_t measure)
{
    uint32_t bits = 0;
    memcpy(&bits, &leaf->cell.least[measure], sizeof bits);
    return bits;
}

static unsigned bit_at(const struct leaf *leaf, unsigned place)
{
    if (place >= AT_MEASURES && place < AT_NUMBER) {
        unsigned at = place - AT_MEASURES;
        return bits_of(leaf, at % MEASURES) >> (MEASURE_BITS - 1 - at / MEASURES) & 1;
    }
    uint64_t word = place < AT_REGION   ? leaf->cohort
                    : place < AT_NUMBER ? leaf->region
                                        : leaf->number;
    return word >>
               (NUMBER_BITS - 1 - (place < AT_NUMBER ? place : place - AT_NUMBER) % NUMBER_BITS) &
           1;
}

static unsigned first_difference(const struct leaf *a, const struct leaf *b)
{
    if (a->cohort != b->cohort)
        return AT_COHORT + (unsigned)__builtin_clzll(a->cohort ^ b->cohort);
    if (a->region != b->region)
        return AT_REGION + (unsigned)__builtin_clzll(a->region ^ b->region);
    unsigned place = AT_NUMBER + (unsigned)__builtin_clzll(a->number ^ b->number);
    for (unsigned i = 0; i < MEASURES; i++) {
        uint32_t differing = bits_of(a, i) ^ bits_of(b, i);
        if (differing)
            place = MIN(place, AT_MEASURES + (unsigned)__builtin_clz(differing) * MEASURES + i);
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

/* The head's turn may have changed, so only a cell that has another first can end the climb. */
void leaf_refresh(struct leaf *leaf)
{
    for (struct cell *cell = &leaf->cell; cell; cell = cell->parent) {
        const struct member *first = cell->first;
        uint8_t lapses = cell->lapses;
        cell_refresh(cell);
        if (cell->first == first && first && first != leaf->head && cell->lapses == lapses)
            return;
    }
}

/* After a change of which leaves are below. */
static void summarize_upwards(struct cell *cell)
{
    for (; cell; cell = cell->parent) {
        const struct cell *left = cell->sides[0], *right = cell->sides[1];
        cell->traits = left->traits | right->traits;
        for (size_t i = 0; i < MEASURES; i++)
            cell->least[i] = MIN(left->least[i], right->least[i]);
        cell_refresh(cell);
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

/* Follows the leaf's key, as far as the cells split before `place`. */
static struct cell *descend(struct cell *cell, const struct leaf *leaf, unsigned place)
{
    while (cell->split < place)
        cell = cell->sides[bit_at(leaf, cell->split)];
    return cell;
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
    unsigned split = first_difference(leaf, (struct leaf *)descend(*root, leaf, AT_END));
    struct cell *other = descend(*root, leaf, split), *fork = NEW(struct cell);
    if (other->parent)
        doubt_path(other->parent);
    *link_to(root, other) = fork;
    *fork = (struct cell){.parent = other->parent, .split = (uint16_t)split};
    fork->sides[bit_at(leaf, split)] = cell;
    fork->sides[!bit_at(leaf, split)] = other;
    cell->parent = other->parent = fork;
    summarize_upwards(fork);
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
