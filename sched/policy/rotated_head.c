#include "sched/policy/rotated_head.h"

#include <math.h>

/* Measuring. */

struct reader {
    struct line_walk walk;
    const struct member *next; /* NULL at the end of its rota */
    size_t segment;
};

typedef VEC(struct reader) reader_list;

static bool share_rota(const struct turn *a, const struct turn *b)
{
    return a->edition == b->edition && !level_compare(a->level, b->level);
}

/* Gives its first member, or NULL. */
static const struct member *seek_next_rota(const struct line *line, const struct turn *turn,
                                           struct line_walk *walk)
{
    struct level level = *turn->level;
    level.rota++;
    level.key_count = 0;
    *walk =
        line_by_turn(line, &(struct turn){&level, INFINITY, INT64_MIN, .edition = turn->edition});
    return line_next(walk);
}

/* Lengthens each segment by a member in turn, until the head is full. Gives whether they all reach
 * the ends of their rotas. */
static bool read_band(struct wait_list *list, reader_list *readers, struct head_size *size)
{
    while (readers->count && !head_is_full(size)) {
        size_t kept = 0;
        vec_each(reader, readers) {
            struct segment *segment = &list->segments.items[reader->segment];
            segment->last = reader->next->item.turn;
            head_count(size, list->mirror, reader->next);
            reader->next = line_next(&reader->walk);
            segment->whole = !reader->next || !share_rota(&reader->next->item.turn, &segment->last);
            if (!segment->whole)
                readers->items[kept++] = *reader;
        }
        readers->count = kept;
    }
    return !readers->count;
}

void rotated_head_measure(struct wait_list *list)
{
    const struct line *line = &list->mirror->order.line;
    struct line_walk walk = line_by_turn(line, NULL);
    const struct member *member = line_next(&walk);
    struct head_size size = {0};
    bool whole = true;
    while (whole && !is_past_all(list->mirror, member) && !head_is_full(&size)) {
        const struct turn band = member->item.turn;
        reader_list readers = {0};
        for (; member && !turn_compare_bands(&member->item.turn, &band);
             member = seek_next_rota(line, &member->item.turn, &walk)) {
            vec_push(&readers, (struct reader){walk, member, list->segments.count});
            vec_push(&list->segments, (struct segment){.first = member->item.turn});
        }
        whole = read_band(list, &readers, &size);
        vec_free(&readers);
    }
    list->complete = whole && is_past_all(list->mirror, member);
}

/* Dealing. */

/* The waiters of one rota that are yet to be dealt. */
struct pile {
    struct waiter *next, *end;
    uint64_t went_at;
    bool whole; /* nothing of its rota waits behind them */
};

typedef VEC(struct pile) pile_list;

static int by_last_start(const void *left, const void *right)
{
    const struct pile *a = left, *b = right;
    if (a->went_at != b->went_at)
        return a->went_at < b->went_at ? -1 : 1;
    return (a->next > b->next) - (a->next < b->next);
}

/* NULL if the head has all of that rota. Only the last band's segments can be cut short. */
static const struct segment *cut_segment(const struct wait_list *list, const struct turn *turn)
{
    for (size_t i = list->segments.count; !list->complete && i-- > 0;) {
        const struct segment *segment = &list->segments.items[i];
        if (turn_compare_bands(&segment->last, turn))
            break;
        if (share_rota(&segment->last, turn))
            return segment->whole ? NULL : segment;
    }
    return NULL;
}

/* Piles up the band that `*next` begins, and moves past it. */
static pile_list pile_up(const struct wait_list *list, struct waiter **next, struct waiter *end)
{
    const struct turn band = (*next)->turn;
    pile_list piles = {0};
    while (*next < end && !turn_compare_bands(&(*next)->turn, &band)) {
        const struct turn *first = &(*next)->turn;
        const struct segment *cut = cut_segment(list, first);
        struct pile pile = {*next, *next, rota_of(&list->mirror->rotation, first)->went_at, !cut};
        for (; *next < end && share_rota(&(*next)->turn, first); ++*next)
            pile.end += !cut || !turn_before(&cut->last, &(*next)->turn);
        vec_push(&piles, pile);
    }
    if (piles.count)
        qsort(piles.items, piles.count, sizeof(struct pile), by_last_start);
    return piles;
}

/* Deals one start, or a whole job if the pile is `alone`. One that is not in play takes no turn. */
static void deal_from(struct wait_list *list, struct pile *pile, bool alone)
{
    for (bool dealt = false; !dealt && pile->next < pile->end;) {
        struct waiter *rest = pile->next, piece = *rest;
        dealt = !piece.from;
        piece.goes_on = dealt && !alone && piece.count > 1;
        piece.count = piece.goes_on ? 1 : piece.count;
        piece.job->loans++;
        vec_push(&list->waiters, piece);
        rest->count -= piece.count;
        rest->continues = true;
        pile->next += !piece.goes_on;
    }
}

/* False if it had to stop. */
static bool deal_band(struct wait_list *list, pile_list *piles, size_t most)
{
    while (piles->count) {
        size_t kept = 0;
        vec_each(pile, piles) {
            if (list->waiters.count >= most || pile->next == pile->end)
                return false;
            deal_from(list, pile, piles->count == 1);
            if (pile->next < pile->end || !pile->whole)
                piles->items[kept++] = *pile;
        }
        piles->count = kept;
    }
    return true;
}

static bool is_beyond_head(const struct wait_list *list, const struct turn *turn)
{
    const struct segment *last = &list->segments.items[list->segments.count - 1];
    return turn_compare_bands(turn, &last->last) > 0;
}

void rotated_head_deal(struct wait_list *list)
{
    waiter_list sorted = list->waiters;
    list->waiters = (waiter_list){0};
    bool whole = true;
    for (size_t at = 0; whole && at < sorted.count;) {
        struct waiter *next = &sorted.items[at];
        if (!list->complete && is_beyond_head(list, &next->turn))
            break;
        pile_list piles = pile_up(list, &next, sorted.items + sorted.count);
        whole = deal_band(list, &piles, sorted.count + WAIT_LIST_JOBS);
        at = (size_t)(next - sorted.items);
        vec_free(&piles);
    }
    list->complete &= whole;
    vec_each(waiter, &sorted)
        candidate_free(&list->mirror->catalog, waiter->job);
    vec_free(&sorted);
}
