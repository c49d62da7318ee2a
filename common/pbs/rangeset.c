#include "common/pbs/rangeset.h"

#include <sys/param.h>

#include "common/base/decimal.h"
#include "common/base/text.h"

/* Parts with steps that overlap are merged index by index, so their size needs a bound. */
enum {
    MAX_MERGED = 10000
};

static int64_t range_size(struct range range)
{
    return (range.last - range.first) / range.step + 1;
}

/* The first range that ends at or after `index`, or the count. */
static size_t position(const rangeset *set, int64_t index)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].last < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t rangeset_next(const rangeset *set, int64_t after)
{
    size_t at = after < RANGESET_MAX_INDEX ? position(set, after + 1) : set->count;
    if (at == set->count)
        return -1;
    struct range range = set->items[at];
    if (after < range.first)
        return range.first;
    return range.first + ((after - range.first) / range.step + 1) * range.step;
}

bool rangeset_contains(const rangeset *set, int64_t index)
{
    return index >= 0 && rangeset_next(set, index - 1) == index;
}

static void insert(rangeset *set, size_t at, struct range range)
{
    if (set->skipped) {
        set->items = memmove(set->items - set->skipped, set->items, set->count * sizeof range);
        set->skipped = 0;
    }
    vec_insert(set, at, range);
}

static void drop(rangeset *set, size_t at)
{
    if (at) {
        vec_remove(set, at);
        return;
    }
    set->items++;
    set->skipped++;
    set->count--;
}

static void append(rangeset *set, struct range range)
{
    insert(set, set->count, range);
    set->size += range_size(range);
}

/* Leaves no range that spans `index`, and `index` out. Returns where it would belong. */
static size_t cut_at(rangeset *set, int64_t index)
{
    size_t at = position(set, index);
    if (at == set->count || set->items[at].first > index)
        return at;
    struct range whole = set->items[at], below = whole, above = whole;
    above.first = whole.first + ((index - whole.first) / whole.step + 1) * whole.step;
    below.last = above.first - whole.step;
    if (below.last == index) {
        below.last -= whole.step;
        set->size--;
    }
    if (above.first <= above.last)
        set->items[at] = above;
    else
        drop(set, at);
    if (below.first > below.last)
        return at;
    insert(set, at, below);
    return at + 1;
}

bool rangeset_remove(rangeset *set, int64_t index)
{
    if (!rangeset_contains(set, index))
        return false;
    cut_at(set, index);
    return true;
}

/* Joins the ranges at `at` and after it, if one continues the other. */
static void join_next(rangeset *set, size_t at)
{
    if (at + 1 >= set->count)
        return;
    struct range *left = &set->items[at], right = set->items[at + 1];
    bool left_single = left->first == left->last, right_single = right.first == right.last;
    int64_t gap = right.first - left->last;
    if ((left_single && right_single && gap != 1) || (!left_single && left->step != gap) ||
        (!right_single && right.step != gap))
        return;
    left->last = right.last;
    left->step = gap;
    vec_remove(set, at + 1);
}

void rangeset_add(rangeset *set, int64_t index)
{
    size_t at = cut_at(set, index);
    insert(set, at, (struct range){index, index, 1});
    set->size++;
    join_next(set, at);
    if (at)
        join_next(set, at - 1);
}

/* Moves what `range` has from `index` to `last` to `taken`. What is before it goes to `kept`. */
static void take_piece(struct range *range, int64_t index, int64_t last, rangeset *kept,
                       rangeset *taken)
{
    int64_t step = range->step;
    if (index > range->first)
        append(kept, (struct range){range->first, index - step, step});
    last -= (last - index) % step;
    append(taken, (struct range){index, last, step});
    if (taken->count > 1)
        join_next(taken, taken->count - 2);
    range->first = last + step;
}

rangeset rangeset_take(rangeset *set, const rangeset *named)
{
    rangeset kept = {0}, taken = {0};
    vec_each(whole, set) {
        struct range range = *whole;
        for (int64_t index = range.first; index <= range.last;) {
            int64_t next = rangeset_next(named, index - 1);
            if (next < 0)
                break;
            if (next > index) {
                index += (next - index + range.step - 1) / range.step * range.step;
                continue;
            }
            struct range by = named->items[position(named, index)];
            take_piece(&range, index, range.step % by.step ? index : MIN(by.last, range.last),
                       &kept, &taken);
            index = range.first;
        }
        if (range.first <= range.last)
            append(&kept, range);
    }
    rangeset_free(set);
    *set = kept;
    return taken;
}

static bool scan_range(const char **cursor, struct range *range)
{
    range->step = 1;
    if (!text_scan_digits(cursor, &range->first))
        return false;
    range->last = range->first;
    if (**cursor == '-' && (++*cursor, !text_scan_digits(cursor, &range->last)))
        return false;
    if (**cursor == ':' && (++*cursor, !text_scan_digits(cursor, &range->step)))
        return false;
    if (range->first > range->last || range->last > RANGESET_MAX_INDEX || range->step < 1 ||
        range->step > RANGESET_MAX_INDEX)
        return false;
    range->last -= (range->last - range->first) % range->step;
    return true;
}

static int compare_firsts(const void *a, const void *b)
{
    int64_t left = ((const struct range *)a)->first, right = ((const struct range *)b)->first;
    return (left > right) - (left < right);
}

/* Of sorted ranges, drops or absorbs each that overlaps a gapless one before it, if it can. */
static void merge_gapless(rangeset *set)
{
    struct range *kept = set->items;
    for (size_t i = 1; i < set->count; i++) {
        struct range next = set->items[i];
        bool overlaps = kept->step == 1 && next.first <= kept->last;
        if (!overlaps || (next.step != 1 && next.last > kept->last))
            *++kept = next;
        else if (next.last > kept->last)
            kept->last = next.last;
    }
    set->count = (size_t)(kept - set->items) + 1;
    vec_each(range, set)
        set->size += range_size(*range);
}

static bool merge_overlaps(rangeset *set)
{
    if (rangeset_size(set) > MAX_MERGED)
        return false;
    AUTO_RANGESET rangeset singles = {0};
    vec_each(range, set)
        for (int64_t index = range->first; index <= range->last; index += range->step)
            vec_push(&singles, (struct range){index, index, 1});
    if (singles.items)
        qsort(singles.items, singles.count, sizeof *singles.items, compare_firsts);
    rangeset_free(set);
    vec_each(single, &singles)
        rangeset_add(set, single->first);
    return true;
}

static bool scan_ranges(const char *text, rangeset *set)
{
    do {
        struct range range;
        if (!scan_range(&text, &range) || (*text && *text != ','))
            return false;
        vec_push(set, range);
    } while (*text++);
    qsort(set->items, set->count, sizeof *set->items, compare_firsts);
    merge_gapless(set);
    for (size_t i = 1; i < set->count; i++)
        if (set->items[i].first <= set->items[i - 1].last)
            return merge_overlaps(set);
    return true;
}

bool rangeset_parse(const char *text, rangeset *set)
{
    *set = (rangeset){0};
    if (scan_ranges(text, set))
        return true;
    rangeset_free(set);
    return false;
}

char *rangeset_format(const rangeset *set)
{
    struct buf out = {0};
    vec_each(range, set) {
        buf_separate(&out, ",");
        decimal_add(&out, range->first);
        if (range->last > range->first) {
            buf_add_char(&out, '-');
            decimal_add(&out, range->last);
        }
        if (range->last > range->first && range->step > 1) {
            buf_add_char(&out, ':');
            decimal_add(&out, range->step);
        }
    }
    return buf_take(&out);
}

int64_t rangeset_size(const rangeset *set)
{
    return set->size;
}

rangeset rangeset_copy(const rangeset *set)
{
    rangeset copy = {0};
    vec_each(range, set)
        append(&copy, *range);
    return copy;
}

void rangeset_free(rangeset *set)
{
    free(set->skipped ? set->items - set->skipped : set->items);
    *set = (rangeset){0};
}
