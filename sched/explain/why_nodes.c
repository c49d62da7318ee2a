#include "sched/explain/why_nodes.h"

#include "sched/explain/clauses.h"

enum {
    MAX_PARTS = 8,
    MAX_CLAUSES = 16, /* a filter with more is judged whole */
};

/* The count for one part. Each count_* function narrows `nodes`, and says what is left. */
struct tally {
    const struct request *request;
    const struct part *part;
    const struct occupancy *occupancy;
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

static void report(struct tally *tally, const struct verb *verb, const char *rest)
{
    size_t before = tally->before, left = bitmap_count(&tally->nodes);
    tally->before = left;
    if (before == 0)
        return;
    if (before == 1)
        add_line(tally->lines, "  that node %s %s", left ? verb->one : verb->negated, rest);
    else if (left == before)
        add_line(tally->lines, "  all %zu %s %s", left, verb->many, rest);
    else if (left == 0)
        add_line(tally->lines, "  none of the %zu %s %s", before, verb->one, rest);
    else
        add_line(tally->lines, "  %zu of the %zu %s %s", left, before,
                 left == 1 ? verb->one : verb->many, rest);
}

static void count_condition(struct tally *tally, struct condition *condition)
{
    const struct chunk_need *need = &condition->need;
    bitmap_intersect(&tally->nodes, condition_nodes(condition));
    AUTO_FREE char *rest = xasprintf(
        value_type_is_numeric(need->resource->type) ? "%s of at least %.200s" : "%s=%.200s",
        need->resource->name, need->value);
    report(tally, &have, rest);
}

static void count_claim(struct tally *tally, const struct claim *claim, bool unused)
{
    const struct cluster *cluster = tally->cluster;
    const struct resource *resource = cluster->consumables.items[claim->slot];
    int64_t most = 0;
    bitmap_each(node, &tally->nodes) {
        int64_t amount = unused ? occupancy_left(tally->occupancy, node, claim->slot)
                                : cluster_row(cluster, cluster->available, node)[claim->slot];
        most = amount > most ? amount : most;
        bitmap_put(&tally->nodes, node, amount >= claim->amount);
    }
    AUTO_FREE char *wanted = value_format(resource->type, claim->amount);
    AUTO_FREE char *best = value_format(resource->type, most);
    AUTO_BUF struct buf rest = {0};
    buf_printf(&rest, "%s %s %s", wanted, resource->name, unused ? "free now" : "or more");
    if (most < claim->amount)
        buf_printf(&rest, " (the most is %s)", best);
    report(tally, &have, buf_text(&rest));
}

static void count_by_filter(struct tally *tally, struct filter *filter, const char *clause)
{
    const struct cluster *cluster = tally->cluster;
    const struct node *failed = NULL;
    const char *cause = NULL;
    AUTO_FREE char *first_cause = NULL;
    size_t errors = 0;
    bitmap_each(index, &tally->nodes) {
        const struct node *node = cluster->nodes.items[index];
        const int64_t *assigned = cluster_row(cluster, tally->occupancy->assigned, index);
        bitmap_put(&tally->nodes, index, filter_judge(filter, node, assigned, &cause));
        if (cause && errors++ == 0) {
            failed = node;
            first_cause = xstrdup(cause);
        }
    }
    AUTO_FREE char *rest =
        xasprintf("the filter %.200s%s", clause, filter_reads_occupancy(filter) ? " now" : "");
    report(tally, &pass, rest);
    if (failed)
        add_line(tally->lines,
                 "    on %zu node%s it ran into an error, which counts as no (%s on %s)", errors,
                 plural(errors), first_cause, failed->name);
}

/* `not not` makes a condition of a clause that is only a number. */
static void count_clause(struct tally *tally, const char *clause, bool of_occupancy)
{
    struct filters *filters = tally->request->filters;
    AUTO_FREE char *condition = xasprintf("not not (%s)", clause);
    struct filter *filter = filter_acquire(filters, condition);
    struct error err;
    if (tally->before && filter_prepare(filter, &err) &&
        filter_reads_occupancy(filter) == of_occupancy)
        count_by_filter(tally, filter, clause);
    filter_release(filters, filter);
}

static void count_filters(struct tally *tally, bool of_occupancy)
{
    vec_each(filter, &tally->part->filters) {
        AUTO_STRINGS strings clauses = {0};
        clauses_add(filter_text(*filter), &clauses);
        if (clauses.count > 1 && clauses.count <= MAX_CLAUSES)
            vec_each(clause, &clauses)
                count_clause(tally, *clause, of_occupancy);
        else if (filter_reads_occupancy(*filter) == of_occupancy)
            count_by_filter(tally, *filter,
                            clauses.count == 1 ? clauses.items[0] : filter_text(*filter));
    }
}

/* These three say nothing unless they are in the way. */
static void count_allowed(struct tally *tally)
{
    struct bitmap allowed = request_allowed(tally->request);
    bitmap_intersect(&tally->nodes, &allowed);
    bitmap_free(&allowed);
    if (bitmap_count(&tally->nodes) < tally->before)
        report(tally, &be, "open to its retry (it keeps off the hosts on which it has failed)");
}

static void count_usable(struct tally *tally)
{
    bitmap_intersect(&tally->nodes, &tally->occupancy->usable);
    if (bitmap_count(&tally->nodes) < tally->before)
        report(tally, &be, "in service");
}

static void count_admitting(struct tally *tally)
{
    enum sharing_word word = tally->request->place.word;
    size_t whole = 0;
    bitmap_each(node, &tally->nodes) {
        whole += sharing_at(tally->cluster, word, node) != SHARING_SHARED;
        bitmap_put(&tally->nodes, node, occupancy_admits(tally->occupancy, tally->request, node));
    }
    if (whole == tally->before)
        report(tally, &be,
               word >= WORD_EXCL ? "empty now (it asks to have its nodes to itself)"
                                 : "empty now (by their `sharing`, it has its nodes to itself)");
    else if (whole && bitmap_count(&tally->nodes) < tally->before)
        report(tally, &be, "open to it now (by their `sharing`, it has some nodes to itself)");
    else if (bitmap_count(&tally->nodes) < tally->before)
        report(tally, &be, "open to sharing (a job can take a node for itself)");
}

static void count_room(struct tally *tally)
{
    size_t room = 0, count = tally->part->count;
    bitmap_each(node, &tally->nodes)
        room += occupancy_room(tally->occupancy, tally->request, tally->part, node);
    if (room > 0 && room < count)
        add_line(tally->lines, "  that is room for %zu of the %zu chunks", room, count);
}

static void count_part(struct tally *tally)
{
    count_allowed(tally);
    vec_each(condition, &tally->part->conditions)
        count_condition(tally, *condition);
    vec_each(claim, &tally->part->claims)
        count_claim(tally, claim, false);
    count_filters(tally, false);
    count_usable(tally);
    count_admitting(tally);
    vec_each(claim, &tally->part->claims)
        count_claim(tally, claim, true);
    count_filters(tally, true);
    count_room(tally);
}

static void introduce(const struct tally *tally, const char *queue)
{
    const struct part *part = tally->part;
    size_t all = tally->cluster->size;
    AUTO_BUF struct buf line = {0};
    if (tally->request->parts.count > 1 && part->count == 1)
        buf_printf(&line, "For chunk %zu of its select, ", part->first + 1);
    else if (tally->request->parts.count > 1)
        buf_printf(&line, "For chunks %zu to %zu of its select, ", part->first + 1,
                   part->first + part->count);
    buf_add_text(&line, line.size ? "the" : "The");
    buf_printf(&line, " cluster has %zu node%s", all, plural(all));
    if (tally->before < all)
        buf_printf(&line, ", and queue %s may use %zu", queue, tally->before);
    add_line(tally->lines, "%s%c", buf_text(&line), tally->before ? ':' : '.');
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
}

static void state_sets(const struct request *request, strings *lines)
{
    const struct placement_sets *sets = request_binding_sets(request);
    if (request->spans)
        add_line(lines, "No placement set (%s) could ever hold it, so it may use any nodes.",
                 request->sets->name);
    if (sets && request->chunk_count > 1 && *request->place.group)
        add_line(lines, "Its nodes must all have the same %s (place=group).", sets->name);
    else if (sets && request->chunk_count > 1)
        add_line(lines, "Its nodes must all be in one placement set (node_group_key=%s).",
                 sets->name);
    if (sets && sets->grouping->explicit_only)
        add_line(lines, "Nodes without a value for %s are in no set (only_explicit_psets).",
                 sets->name);
}

void why_nodes(const struct fit_cache *fit, const char *queue, strings *lines)
{
    const struct request *request = fit->request;
    for (size_t i = 0; i < request->parts.count && i < MAX_PARTS; i++) {
        struct tally tally = {
            .request = request,
            .part = &request->parts.items[i],
            .occupancy = fit->occupancy,
            .cluster = fit->occupancy->cluster,
            .nodes = bitmap_copy(request->queue_nodes),
            .lines = lines,
        };
        tally.before = bitmap_count(&tally.nodes);
        introduce(&tally, queue);
        count_part(&tally);
        bitmap_free(&tally.nodes);
    }
    if (request->parts.count > MAX_PARTS)
        add_line(lines, "Its other %zu kinds of chunk are not shown.",
                 request->parts.count - MAX_PARTS);
    state_placement(request, lines);
    state_sets(request, lines);
}
