#include "sched/census.h"

#include "sched/clauses.h"

enum {
    MAX_PARTS = 8,
    MAX_CLAUSES = 16, /* a filter with more is judged whole */
};

/* The count for one part. Each count_* function narrows `nodes`, and says what is left. */
struct census {
    const struct request *request;
    const struct part *part;
    const struct usage *usage;
    const struct cluster *cluster;
    struct bitmap nodes;
    size_t before; /* how many there were at the last line */
    strings *lines;
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* How a test is worded: for one node that passes, for several, and for one that does not. */
struct verb {
    const char *one, *many, *negated;
};

static const struct verb have = {"has", "have", "does not have"};
static const struct verb be = {"is", "are", "is not"};
static const struct verb pass = {"passes", "pass", "fails"};

static void report(struct census *census, const struct verb *verb, const char *rest)
{
    size_t before = census->before, left = bitmap_count(&census->nodes);
    census->before = left;
    if (before == 0)
        return;
    if (before == 1)
        add_line(census->lines, "  that node %s %s", left ? verb->one : verb->negated, rest);
    else if (left == before)
        add_line(census->lines, "  all %zu %s %s", left, verb->many, rest);
    else if (left == 0)
        add_line(census->lines, "  none of the %zu %s %s", before, verb->one, rest);
    else
        add_line(census->lines, "  %zu of the %zu %s %s", left, before,
                 left == 1 ? verb->one : verb->many, rest);
}

static void count_condition(struct census *census, const struct chunk_need *need)
{
    narrow_by_condition(census->cluster, &census->nodes, need);
    AUTO_FREE char *rest = xasprintf(
        value_type_is_numeric(need->resource->type) ? "%s of at least %.200s" : "%s=%.200s",
        need->resource->name, need->value);
    report(census, &have, rest);
}

static void count_claim(struct census *census, const struct claim *claim, bool unused)
{
    const struct cluster *cluster = census->cluster;
    const struct resource *resource = cluster->consumables.items[claim->slot];
    int64_t most = 0;
    bitmap_each(node, &census->nodes) {
        int64_t amount = unused ? usage_left(census->usage, node, claim->slot)
                                : cluster_row(cluster, cluster->available, node)[claim->slot];
        most = amount > most ? amount : most;
        bitmap_put(&census->nodes, node, amount >= claim->amount);
    }
    AUTO_FREE char *wanted = value_format(resource->type, claim->amount);
    AUTO_FREE char *best = value_format(resource->type, most);
    AUTO_BUF struct buf rest = {0};
    buf_printf(&rest, "%s %s %s", wanted, resource->name, unused ? "free now" : "or more");
    if (most < claim->amount)
        buf_printf(&rest, " (the most is %s)", best);
    report(census, &have, buf_text(&rest));
}

static void count_by_filter(struct census *census, struct filter *filter, const char *clause)
{
    const struct cluster *cluster = census->cluster;
    const struct node *failed = NULL;
    const char *cause = NULL;
    AUTO_FREE char *first_cause = NULL;
    size_t errors = 0;
    bitmap_each(index, &census->nodes) {
        const struct node *node = cluster->nodes.items[index];
        const int64_t *assigned = cluster_row(cluster, census->usage->assigned, index);
        bitmap_put(&census->nodes, index, filter_judge(filter, node, assigned, &cause));
        if (cause && errors++ == 0) {
            failed = node;
            first_cause = xstrdup(cause);
        }
    }
    AUTO_FREE char *rest =
        xasprintf("the filter %.200s%s", clause, filter_reads_usage(filter) ? " now" : "");
    report(census, &pass, rest);
    if (failed)
        add_line(census->lines,
                 "    on %zu node%s it ran into an error, which counts as no (%s on %s)", errors,
                 plural(errors), first_cause, failed->name);
}

/* `not not` makes a condition of a clause that is only a number. */
static void count_clause(struct census *census, const char *clause, bool of_usage)
{
    struct filters *filters = census->request->filters;
    AUTO_FREE char *condition = xasprintf("not not (%s)", clause);
    struct filter *filter = filter_acquire(filters, condition);
    struct error err;
    if (census->before && filter_prepare(filter, &err) && filter_reads_usage(filter) == of_usage)
        count_by_filter(census, filter, clause);
    filter_release(filters, filter);
}

static void count_filters(struct census *census, bool of_usage)
{
    vec_each(filter, &census->part->filters) {
        AUTO_STRINGS strings clauses = {0};
        clauses_add(filter_text(*filter), &clauses);
        if (clauses.count > 1 && clauses.count <= MAX_CLAUSES)
            vec_each(clause, &clauses)
                count_clause(census, *clause, of_usage);
        else if (filter_reads_usage(*filter) == of_usage)
            count_by_filter(census, *filter,
                            clauses.count == 1 ? clauses.items[0] : filter_text(*filter));
    }
}

/* These two say nothing unless they are in the way. */
static void count_usable(struct census *census)
{
    bitmap_intersect(&census->nodes, &census->usage->usable);
    if (bitmap_count(&census->nodes) < census->before)
        report(census, &be, "in service");
}

static void count_admitting(struct census *census)
{
    bitmap_each(node, &census->nodes)
        bitmap_put(&census->nodes, node, usage_admits(census->usage, census->request, node));
    if (census->request->place.sharing != SHARING_SHARED)
        report(census, &be, "empty now (it asks to have its nodes to itself)");
    else if (bitmap_count(&census->nodes) < census->before)
        report(census, &be, "open to sharing (a job can take a node for itself)");
}

static void count_room(struct census *census)
{
    size_t room = 0, count = census->part->count;
    bitmap_each(node, &census->nodes)
        room += usage_room(census->usage, census->request, census->part, node);
    if (room > 0 && room < count)
        add_line(census->lines, "  that is room for %zu of the %zu chunks", room, count);
}

static void count_part(struct census *census)
{
    vec_each(condition, &census->part->conditions)
        count_condition(census, *condition);
    vec_each(claim, &census->part->claims)
        count_claim(census, claim, false);
    count_filters(census, false);
    count_usable(census);
    count_admitting(census);
    vec_each(claim, &census->part->claims)
        count_claim(census, claim, true);
    count_filters(census, true);
    count_room(census);
}

static void introduce(const struct census *census, const char *queue)
{
    const struct part *part = census->part;
    size_t all = census->cluster->nodes.count;
    AUTO_BUF struct buf line = {0};
    if (census->request->parts.count > 1 && part->count == 1)
        buf_printf(&line, "For chunk %zu of its select, ", part->first + 1);
    else if (census->request->parts.count > 1)
        buf_printf(&line, "For chunks %zu to %zu of its select, ", part->first + 1,
                   part->first + part->count);
    buf_add_text(&line, line.size ? "the" : "The");
    buf_printf(&line, " cluster has %zu node%s", all, plural(all));
    if (census->before < all)
        buf_printf(&line, ", and queue %s may use %zu", queue, census->before);
    add_line(census->lines, "%s%c", buf_text(&line), census->before ? ':' : '.');
}

static void state_placement(const struct request *request, strings *lines)
{
    static const char *const rules[] = {
        [PLACE_PACK] = "must all be on one host (place=pack)",
        [PLACE_SCATTER] = "must each be on a different host (place=scatter)",
        [PLACE_VSCATTER] = "must each be on a different node (place=vscatter)",
    };
    if (request->chunk_count == 1)
        return;
    if (rules[request->place.arrangement])
        add_line(lines, "Its %zu chunks %s.", request->chunk_count,
                 rules[request->place.arrangement]);
    if (request->group)
        add_line(lines, "Its nodes must all have the same %s (place=group).", request->group->name);
}

void take_census(const struct vacancy *vacancy, const char *queue, strings *lines)
{
    const struct request *request = vacancy->request;
    for (size_t i = 0; i < request->parts.count && i < MAX_PARTS; i++) {
        struct census census = {
            .request = request,
            .part = &request->parts.items[i],
            .usage = vacancy->usage,
            .cluster = vacancy->usage->cluster,
            .nodes = bitmap_copy(request->pool),
            .before = bitmap_count(request->pool),
            .lines = lines,
        };
        introduce(&census, queue);
        count_part(&census);
        bitmap_free(&census.nodes);
    }
    if (request->parts.count > MAX_PARTS)
        add_line(lines, "Its other %zu kinds of chunk are not shown.",
                 request->parts.count - MAX_PARTS);
    state_placement(request, lines);
}
