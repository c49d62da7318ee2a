#include "cmds/status/node_summary.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/pbs/size.h"
#include "common/render/cells.h"
#include "common/render/values.h"

enum {
    MOST_SHOWN_VALUES = 4,
    MOST_SHOWN_UNITS = 9999,
};

struct kind {
    struct kinded_node *items;
    size_t count;
};

/* What the nodes of a kind have of one resource. */
struct offers {
    VEC(const char *) values; /* in order, and each once */
    bool lacking;             /* some have none */
    int64_t free, total;      /* of a consumable */
};

static props resources_in(const struct listed_object *node, const char *group)
{
    props values = {0};
    wire_each(pair, as_map(get(node->attributes, group))) {
        AUTO_FREE char *text = value_text(&pair->val, "");
        props_set(&values, wire_key(pair), text);
    }
    return values;
}

void node_summary_add(kinded_nodes *nodes, const struct listed_object *node)
{
    vec_push(nodes, (struct kinded_node){.name = xstrdup(node->name),
                                         .state = value_text(get(node->attributes, "state"), ""),
                                         .queue = value_text(get(node->attributes, "queue"), ""),
                                         .available = resources_in(node, "resources_available"),
                                         .assigned = resources_in(node, "resources_assigned")});
}

static bool is_out_of_service(const struct kinded_node *node)
{
    return strstr(node->state, "down") || strstr(node->state, "offline") ||
           strstr(node->state, "maintenance") || strstr(node->state, "resv-exclusive");
}

static bool takes_jobs(const struct kinded_node *node)
{
    return !is_out_of_service(node) && !strstr(node->state, "job-exclusive");
}

static bool is_idle(const struct kinded_node *node)
{
    vec_each(amount, &node->assigned)
        if (strpbrk(amount->value, "123456789"))
            return false;
    return takes_jobs(node);
}

static int64_t count_nodes(const struct kind *kind, bool (*counts)(const struct kinded_node *))
{
    int64_t count = 0;
    vec_each(node, kind)
        count += counts(node);
    return count;
}

/* NULL unless all are tied to the same one. */
static const char *queue_of(const struct kind *kind)
{
    vec_each(node, kind)
        if (!*node->queue || !text_equal(node->queue, kind->items->queue))
            return NULL;
    return kind->items->queue;
}

static int by_value(const void *a, const void *b, void *resource)
{
    return offers_compare(resource, *(const char *const *)a, *(const char *const *)b);
}

static void add_capped(int64_t *sum, int64_t term)
{
    *sum += MIN(MAX(term, 0), INT64_MAX - *sum);
}

/* The caller frees `values`. */
static struct offers offers_of(const struct kind *kind, const struct resource *resource)
{
    struct offers offers = {0};
    vec_each(node, kind) {
        const char *text = node_offer(node, resource);
        offers.lacking |= !text;
        if (!text)
            continue;
        vec_push(&offers.values, text);
        int64_t has = value_amount(resource->type, text);
        add_capped(&offers.total, has);
        if (takes_jobs(node))
            add_capped(&offers.free, has - value_amount(resource->type, props_get(&node->assigned,
                                                                                  resource->name)));
    }
    size_t kept = 0;
    if (offers.values.count)
        qsort_r(offers.values.items, offers.values.count, sizeof(char *), by_value,
                (void *)resource);
    vec_each(text, &offers.values)
        if (!kept || offers_compare(resource, offers.values.items[kept - 1], *text))
            offers.values.items[kept++] = *text;
    offers.values.count = kept;
    return offers;
}

static bool is_shared(const struct offers *offers)
{
    return offers->values.count == 1 && !offers->lacking;
}

/* JSON */

static void json_amount(struct json *json, const char *key, enum value_type type, int64_t amount)
{
    AUTO_FREE char *text = value_format(type, amount);
    (type == TYPE_LONG || type == TYPE_FLOAT ? json_number : json_string)(json, key, text);
}

static void json_offer(struct json *json, const char *key, enum value_type type, const char *text)
{
    if (type == TYPE_LONG || type == TYPE_FLOAT || type == TYPE_SIZE)
        json_amount(json, key, type, value_amount(type, text));
    else
        json_string(json, key, text);
}

static void json_shared(struct json *json, const struct resource *resource,
                        const struct offers *offers)
{
    if (is_shared(offers))
        json_offer(json, resource->name, resource->type, *offers->values.items);
}

static void json_varying(struct json *json, const struct resource *resource,
                         const struct offers *offers)
{
    if (is_shared(offers))
        return;
    json_open(json, resource->name, '[');
    vec_each(text, &offers->values)
        json_offer(json, NULL, resource->type, *text);
    json_close(json, ']');
}

static void json_free(struct json *json, const struct resource *resource,
                      const struct offers *offers)
{
    if (resource_is_consumable(resource))
        json_amount(json, resource->name, resource->type, offers->free);
}

static void json_total(struct json *json, const struct resource *resource,
                       const struct offers *offers)
{
    if (resource_is_consumable(resource))
        json_amount(json, resource->name, resource->type, offers->total);
}

static const struct {
    const char *key;
    void (*add)(struct json *json, const struct resource *resource, const struct offers *offers);
} json_groups[] = {
    {"resources_available", json_shared},
    {"resources_varying", json_varying},
    {"resources_free", json_free},
    {"resources_total", json_total},
};

static void json_kind(struct json *json, const struct kind *kind, const resource_table *resources)
{
    AUTO_STRINGS strings names = {0};
    vec_each(node, kind)
        vec_push(&names, xstrdup(node->name));
    json_open(json, kind->items->name, '{');
    json_int(json, "count", (int64_t)kind->count);
    json_int(json, "idle", count_nodes(kind, is_idle));
    json_int(json, "unavailable", count_nodes(kind, is_out_of_service));
    if (queue_of(kind))
        json_string(json, "queue", queue_of(kind));
    for (size_t i = 0; i < COUNT_OF(json_groups); i++) {
        json_open(json, json_groups[i].key, '{');
        vec_each(resource, resources) {
            struct offers offers = offers_of(kind, *resource);
            if (offers.values.count)
                json_groups[i].add(json, *resource, &offers);
            vec_free(&offers.values);
        }
        json_close(json, '}');
    }
    json_strings(json, "nodes", &names);
    json_close(json, '}');
}

/* Text */

/* A size is rounded down, so that a filter for at least that much passes. The caller frees it. */
static char *short_amount(enum value_type type, int64_t amount)
{
    int64_t unit = 1;
    while (type == TYPE_SIZE && amount / unit > MOST_SHOWN_UNITS)
        unit *= 1024;
    return amount ? value_format(type, amount - amount % unit) : xstrdup("0");
}

static void add_range(struct buf *out, enum value_type type, const struct offers *offers)
{
    const char *last = offers->values.items[offers->values.count - 1];
    AUTO_FREE char *least = short_amount(type, value_amount(type, *offers->values.items));
    AUTO_FREE char *most = short_amount(type, value_amount(type, last));
    buf_add_text(out, least);
    if (!text_equal(least, most))
        buf_printf(out, "..%s", most);
}

static void add_offers(struct buf *out, const struct resource *resource,
                       const struct offers *offers)
{
    buf_separate(out, " ");
    buf_printf(out, "%s=", resource->name);
    if (value_type_is_numeric(resource->type))
        add_range(out, resource->type, offers);
    else if (offers->values.count > MOST_SHOWN_VALUES)
        buf_printf(out, "(%zu values)", offers->values.count);
    else
        vec_each(text, &offers->values)
            buf_printf(out, "%s%s", text == offers->values.items ? "" : "|", *text);
    if (offers->lacking)
        buf_add_text(out, "|(unset)");
}

static char *free_cell(enum value_type type, const struct offers *offers)
{
    AUTO_FREE char *left = short_amount(type, offers->free);
    AUTO_FREE char *total = short_amount(type, offers->total);
    return offers->values.count ? xasprintf("%s/%s", left, total) : xstrdup("--");
}

static void add_header(strings *cells, const resource_table *resources)
{
    vec_push(cells, xstrdup("Nodes"));
    vec_push(cells, xstrdup("Idle"));
    vec_push(cells, xstrdup("Unavail"));
    vec_each(resource, resources)
        if (resource_is_consumable(*resource))
            vec_push(cells, xasprintf("Free %s", (*resource)->name));
    vec_push(cells, xstrdup("First"));
    vec_push(cells, xstrdup("Each has"));
}

static void add_row(strings *cells, const struct kind *kind, const resource_table *resources)
{
    struct buf values = {0};
    vec_push(cells, xasprintf("%zu", kind->count));
    vec_push(cells, xasprintf("%" PRId64, count_nodes(kind, is_idle)));
    vec_push(cells, xasprintf("%" PRId64, count_nodes(kind, is_out_of_service)));
    vec_each(resource, resources) {
        struct offers offers = offers_of(kind, *resource);
        if (resource_is_consumable(*resource))
            vec_push(cells, free_cell((*resource)->type, &offers));
        if (offers.values.count)
            add_offers(&values, *resource, &offers);
        vec_free(&offers.values);
    }
    if (queue_of(kind))
        buf_printf(&values, " (only for queue %s)", queue_of(kind));
    vec_push(cells, xstrdup(kind->items->name));
    vec_push(cells, buf_take(&values));
}

/* The last two columns are words, and the others figures. */
static void print_table(struct buf *out, const strings *cells, size_t columns)
{
    AUTO_FREE size_t *widths = xcalloc(columns, sizeof *widths);
    for (size_t i = 0; i < cells->count; i++)
        widen(&widths[i % columns], cells->items[i]);
    widths[columns - 1] = 0;
    for (size_t i = 0; i < cells->count; i++) {
        size_t column = i % columns;
        (column + 2 < columns ? cell_right : cell_whole)(out, cells->items[i], widths[column]);
        if (column + 1 < columns)
            buf_add_char(out, ' ');
        else
            end_row(out);
    }
}

/* What a filter can name, and some node has. Consumables come first. It borrows them. */
static resource_table offered_resources(const kinded_nodes *nodes, const resource_table *defined)
{
    resource_table offered = {0};
    for (int consumables = 1; consumables >= 0; consumables--) {
        vec_each(slot, defined) {
            struct resource *resource = *slot;
            if (!resource || !(resource->flags & RESOURCE_HOST) ||
                resource_is_consumable(resource) != consumables ||
                text_equal(resource->name, "host") || text_equal(resource->name, "vnode"))
                continue;
            bool any = false;
            vec_each(node, nodes)
                any = any || node_offer(node, resource);
            if (any)
                vec_push(&offered, resource);
        }
    }
    return offered;
}

static void free_nodes(kinded_nodes *nodes)
{
    vec_each(node, nodes) {
        free(node->name);
        free(node->state);
        free(node->queue);
        props_free(&node->available);
        props_free(&node->assigned);
    }
    vec_free(nodes);
}

void node_summary_print(struct output *output, kinded_nodes *nodes, const resource_table *defined)
{
    resource_table resources = offered_resources(nodes, defined);
    AUTO_STRINGS strings cells = {0};
    bool in_json = output->format == FORMAT_JSON;
    node_kinds_sort(nodes, &resources);
    add_header(&cells, &resources);
    size_t columns = cells.count;
    for (size_t at = 0; at < nodes->count;) {
        struct kind kind = {.items = &nodes->items[at]};
        for (; at < nodes->count && nodes->items[at].kind == kind.items->kind; at++)
            kind.count++;
        if (in_json)
            json_kind(&output->json, &kind, &resources);
        else
            add_row(&cells, &kind, &resources);
    }
    if (cells.count > columns)
        print_table(&output->out, &cells, columns);
    vec_free(&resources);
    free_nodes(nodes);
}
