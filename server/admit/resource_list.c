#include "server/admit/resource_list.h"

#include "common/pbs/preempt_words.h"
#include "common/pbs/size.h"
#include "server/admit/canonical.h"
#include "server/admit/old_style.h"
#include "server/admit/walltime.h"
#include "server/limits/whole_nodes.h"

#define LABEL "Resource_List"

enum {
    /* The scheduler matches each part against every node. */
    MAX_SELECT_PARTS = 2048,
    /* The shepherd, which no limit of the job's bounds, writes a line of the node file for each. */
    MAX_PROCESSES = 4000000,
    /* exec_vnode spells out each chunk's amounts, as they were typed. */
    MAX_AMOUNTS_SIZE = 4 << 20,
};

static bool check_allowed(const struct resource *resource, enum role role, struct error *err)
{
    bool restricted = resource->flags & (RESOURCE_READ_ONLY | RESOURCE_INVISIBLE);
    enum role least = text_equal(resource->name, "soft_walltime") ? ROLE_MANAGER : ROLE_OPERATOR;
    if (restricted && (role < least || text_equal(resource->name, "nodect")))
        return fail_with(err, E_READ_ONLY, " " LABEL ".%s", resource->name);
    return true;
}

static bool check_select(const struct server *server, enum role role, const char *text,
                         struct error *err)
{
    AUTO_SELECT select_spec select = {0};
    if (!select_parse(text, &select, err) ||
        !select_resolve(&select, &server->config.resources, err))
        return false;
    vec_each(chunk, &select)
        vec_each(need, &chunk->needs)
            if (!check_allowed(need->resource, role, err))
                return false;
    return true;
}

static bool check_place(const struct server *server, const char *text, struct error *err)
{
    struct place place;
    if (!place_parse(text, &place, err))
        return false;
    const struct resource *group = resource_find(&server->config.resources, place.group);
    if (*place.group && (!group || !(group->flags & RESOURCE_HOST)))
        return fail_with(err, E_BAD_VALUE, " " LABEL ".place: %s is not a resource of nodes",
                         place.group);
    return true;
}

bool asked_set(const struct server *server, enum role role, const struct resource *resource,
               const char *text, props *asked, struct error *err)
{
    int64_t amount = 0;
    if (strlen(text) > SELECT_MAX_SIZE)
        return fail_with(err, E_BAD_VALUE, " " LABEL ".%s: it is longer than %d KiB",
                         resource->name, SELECT_MAX_SIZE >> 10);
    if (!resource_parse_value(resource, LABEL, text, &amount, err) ||
        (text_equal(resource->name, "select") && !check_select(server, role, text, err)) ||
        (text_equal(resource->name, "place") && !check_place(server, text, err)) ||
        (resource->built_in && text_equal(resource->name, "preempt_targets") &&
         !preempt_targets_check(text, &server->config.resources, err)))
        return false;
    AUTO_FREE char *canonical = canonical_resource(&server->config.resources, resource, text);
    props_set(asked, resource->name, canonical);
    return true;
}

static bool fail_unknown(const struct server *server, const char *name, struct error *err)
{
    error_set(err, E_UNKNOWN_RESOURCE, error_phrase(E_UNKNOWN_RESOURCE), " " LABEL ".%.80s", name);
    resource_suggest(&server->config.resources, name, 0, err);
    return false;
}

/* Workflow tools write a node's label as a bare `-l bigmem`, beside what becomes a select. */
static void move_labels_into_select(const struct server *server, const wire_value *resources,
                                    props *asked)
{
    wire_each(pair, as_map(resources)) {
        const struct resource *label =
            as_str(&pair->val) ? NULL : resource_find(&server->config.resources, wire_key(pair));
        const char *text = label ? props_get(asked, "select") : NULL;
        AUTO_SELECT select_spec select = {0};
        struct error err;
        if (!text || !*text || label->type != TYPE_BOOLEAN || !(label->flags & RESOURCE_HOST) ||
            !select_parse(text, &select, &err))
            continue;
        vec_each(chunk, &select)
            if (!chunk_find(chunk, label->name))
                chunk_add(chunk, label->name, "True");
        AUTO_FREE char *labelled = select_format(&select);
        props_set(asked, "select", labelled);
        props_set(asked, label->name, NULL);
    }
}

bool asked_read_changes(const struct server *server, enum role role, const wire_value *resources,
                        props *asked, struct error *err)
{
    wire_each(pair, as_map(resources)) {
        const struct resource *resource = resource_find(&server->config.resources, wire_key(pair));
        const char *text = as_str(&pair->val);
        if (!resource)
            return fail_unknown(server, wire_key(pair), err);
        if (!check_allowed(resource, role, err))
            return false;
        /* A bare name switches a boolean on. PBS reads any other as not set. */
        if (!text && resource->type == TYPE_BOOLEAN)
            text = "True";
        if (!text || !*text)
            props_set(asked, resource->name, "");
        else if (!asked_set(server, role, resource, text, asked, err))
            return false;
    }
    move_labels_into_select(server, resources, asked);
    return true;
}

bool asked_read_typed(const struct server *server, enum role role, const wire_value *resources,
                      props *changes, struct error *err)
{
    if (!asked_read_changes(server, role, resources, changes, err))
        return false;
    wire_each(pair, as_map(resources))
        if (as_str(&pair->val) &&
            !check_units(&server->config.resources, LABEL, wire_key(pair), as_str(&pair->val), err))
            return false;
    return true;
}

bool is_of_hosts(const struct server *server, const char *name)
{
    const struct resource *resource = resource_find(&server->config.resources, name);
    return resource && resource->flags & RESOURCE_HOST;
}

bool describes_chunks(const struct server *server, const char *resource)
{
    return text_equal(resource, "select") || text_equal(resource, "nodes") ||
           is_of_hosts(server, resource);
}

static bool check_styles(const struct server *server, const props *asked, struct error *err)
{
    if (!props_get(asked, "select"))
        return true;
    if (props_get(asked, "nodes"))
        return fail_with(err, E_NODES_BESIDE_SELECT, ": nodes");
    vec_each(prop, asked)
        if (is_of_hosts(server, prop->name))
            return fail_with(err, E_BESIDE_SELECT, ": %s", prop->name);
    return true;
}

/* The queue's come first, then the server's. */
static props defaults_of(const struct server *server, const struct queue *queue, const char *group)
{
    const props *sources[] = {server_settings(server), &queue->object.attributes};
    props defaults = {0};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        vec_each(prop, sources[i])
            if (prop_name_in(prop, group))
                props_set(&defaults, prop_name_in(prop, group), prop->value);
    return defaults;
}

static void set_unless_set(props *list, const char *name, const char *value)
{
    if (!props_get(list, name))
        props_set(list, name, value);
}

/* Beside a select, a default for a resource of nodes is the job's total; see share_defaults. */
static bool takes_default(const struct server *server, const props *list, const char *name)
{
    if (!is_of_hosts(server, name))
        return !describes_chunks(server, name);
    if (props_get(list, "select"))
        return resource_is_summed(resource_find(&server->config.resources, name));
    return !(props_get(list, "nodes") && text_equal(name, "ncpus"));
}

/* A job without one of these limits would have none, so it gets the loosest that is allowed. */
static void add_loosest_limits(const struct server *server, const struct queue *queue, props *list)
{
    set_unless_set(list, "walltime", queue_limit(server, queue, "resources_max", "walltime"));
    set_unless_set(list, "cput", queue_limit(server, queue, "resources_max", "cput"));
    vec_each(slot, &server->config.resources) {
        if (!*slot || !resource_limits_processes(*slot))
            continue;
        const char *name = (*slot)->name;
        const char *group = text_equal(name, "nice") ? "resources_min" : "resources_max";
        set_unless_set(list, name, queue_limit(server, queue, group, name));
    }
}

static void add_defaults(const struct server *server, const struct queue *queue, props *list)
{
    AUTO_PROPS props defaults = defaults_of(server, queue, "resources_default");
    bool has_chunks = false;
    vec_each(prop, list)
        has_chunks = has_chunks || describes_chunks(server, prop->name);
    const char *style = props_get(&defaults, "select") ? "select" : "nodes";
    if (!has_chunks)
        props_set(list, style, props_get(&defaults, style));
    vec_each(prop, &defaults)
        if (takes_default(server, list, prop->name))
            set_unless_set(list, prop->name, prop->value);
    add_loosest_limits(server, queue, list);
}

static void add_chunk_defaults(const struct server *server, const struct queue *queue,
                               select_spec *select)
{
    AUTO_PROPS props defaults = defaults_of(server, queue, "default_chunk");
    set_unless_set(&defaults, "ncpus", "1");
    vec_each(chunk, select)
        vec_each(prop, &defaults)
            if (!chunk_find(chunk, prop->name))
                chunk_add(chunk, prop->name, prop->value);
}

static bool any_chunk_names(const select_spec *select, const char *name)
{
    vec_each(chunk, select)
        if (chunk_find(chunk, name))
            return true;
    return false;
}

/* Nodes set aside and enforce only what chunks name, so a default that is the job's total is
 * divided over them. Sizes round down, and keep their total in `exact`: a default may equal the
 * maximum. Counts round up. */
static void share_defaults(const struct server *server, const props *list, select_spec *select,
                           props *exact)
{
    int64_t chunks = select_chunk_count(select);
    vec_each(prop, list) {
        const struct resource *resource = resource_find(&server->config.resources, prop->name);
        if (!resource || !(resource->flags & RESOURCE_HOST) || any_chunk_names(select, prop->name))
            continue;
        int64_t total = value_amount(resource->type, prop->value);
        int64_t share = total / chunks + (total % chunks > 0);
        if (resource->type == TYPE_SIZE && total / chunks >= 1024) {
            share = total / chunks / 1024 * 1024;
            props_set(exact, prop->name, prop->value);
        }
        AUTO_FREE char *text = value_format(resource->type, share);
        vec_each(chunk, select)
            if (total)
                chunk_add(chunk, prop->name, text);
    }
}

static void drop_defaults(const struct server *server, const select_spec *select, props *list)
{
    for (size_t i = list->count; i-- > 0;)
        if (is_of_hosts(server, list->items[i].name) &&
            !any_chunk_names(select, list->items[i].name))
            props_set(list, list->items[i].name, NULL);
}

static bool add_to_sum(props *sums, const struct chunk_need *need, int64_t count)
{
    const struct resource *resource = need->resource;
    const char *so_far = props_get(sums, resource->name);
    if (resource->type == TYPE_SIZE) {
        struct size sum = {0}, term = {0};
        if ((so_far && !size_parse(so_far, &sum)) || !size_parse(need->value, &term) ||
            !size_add(&sum, term, count))
            return false;
        props_set(sums, resource->name, size_format(sum).text);
        return true;
    }
    int64_t sum = 0;
    if (__builtin_mul_overflow(need->amount, count, &sum) ||
        __builtin_add_overflow(sum, value_amount(resource->type, so_far), &sum))
        return false;
    AUTO_FREE char *text = value_format(resource->type, sum);
    props_set(sums, resource->name, text);
    return true;
}

static bool add_sums(const select_spec *select, props *list, struct error *err)
{
    AUTO_PROPS props sums = {0};
    vec_each(chunk, select) {
        vec_each(need, &chunk->needs) {
            if (resource_is_summed(need->resource) && !add_to_sum(&sums, need, chunk->count))
                return fail_with(err, E_BAD_VALUE, " select.%s: the total is too large",
                                 need->resource->name);
        }
    }
    vec_each(sum, &sums)
        props_set(list, sum->name, sum->value);
    AUTO_FREE char *chunks = value_format(TYPE_LONG, select_chunk_count(select));
    props_set(list, "nodect", chunks);
    return true;
}

static bool check_processes(const props *list, struct error *err)
{
    return value_amount(TYPE_LONG, props_get(list, "mpiprocs")) <= MAX_PROCESSES ||
           fail_with(err, E_BAD_VALUE, " " LABEL ".select: it may have at most %d mpiprocs in all",
                     MAX_PROCESSES);
}

static bool check_amounts(const select_spec *select, struct error *err)
{
    size_t size = 0;
    vec_each(chunk, select)
        vec_each(need, &chunk->needs)
            if (resource_is_consumable(need->resource))
                size += (size_t)chunk->count * (strlen(need->name) + strlen(need->value));
    return size <= MAX_AMOUNTS_SIZE ||
           fail_with(err, E_BAD_VALUE,
                     " " LABEL ".select: written out for every chunk, its amounts may take %d MiB",
                     MAX_AMOUNTS_SIZE >> 20);
}

/* Gives the list a select and a place, where it has none. */
static bool complete(const struct server *server, const props *asked, props *list,
                     struct error *err)
{
    if (props_get(list, "select")) {
        set_unless_set(list, "place", "free");
        return true;
    }
    const char *nodes = props_get(list, "nodes");
    if (props_get(asked, "place") && !nodes)
        return fail_code(err, E_PLACE_ALONE);
    AUTO_FREE char *select = old_style_select(&server->config.resources, list, err);
    props_set(list, "select", select);
    if (nodes) {
        AUTO_FREE char *place = old_style_place(props_get(asked, "place"));
        props_set(list, "place", place);
    }
    set_unless_set(list, "place", "pack");
    return select != NULL;
}

static struct shape *work_out(struct server *server, const props *asked, const struct queue *queue,
                              bool takes_totals, struct error *err)
{
    AUTO_PROPS props list = props_copy(asked), totals = {0};
    AUTO_SELECT select_spec select = {0};
    if (!check_styles(server, asked, err))
        return NULL;
    add_defaults(server, queue, &list);
    if (!takes_totals)
        props_set(&list, "soft_walltime", NULL);
    if (!walltime_settle_bounds(asked, queue_limit(server, queue, "resources_max", "walltime"),
                                &list, err) ||
        !walltime_settle_soft(asked, &list, err) || !complete(server, asked, &list, err) ||
        !select_parse(props_get(&list, "select"), &select, err))
        return NULL;
    if (select.count > MAX_SELECT_PARTS) {
        error_set(err, E_BAD_VALUE, error_phrase(E_BAD_VALUE),
                  " " LABEL
                  ".select: it may have at most %d parts; write N:... for chunks that are alike",
                  MAX_SELECT_PARTS);
        return NULL;
    }
    add_chunk_defaults(server, queue, &select);
    if (takes_totals)
        share_defaults(server, &list, &select, &totals);
    else
        drop_defaults(server, &select, &list);
    if (!select_resolve(&select, &server->config.resources, err) ||
        !add_sums(&select, &list, err) || !check_processes(&list, err) ||
        !check_amounts(&select, err))
        return NULL;
    props_apply(&list, &totals);
    AUTO_FREE char *full_select = select_format(&select);
    if (strlen(full_select) > SELECT_MAX_SIZE) {
        error_set(err, E_BAD_VALUE, error_phrase(E_BAD_VALUE), " " LABEL ".select: it is too long");
        return NULL;
    }
    return shape_make(server, queue->object.name, asked, &list, full_select);
}

struct shape *shape_for_queue(struct server *server, const props *asked, const struct queue *queue,
                              struct error *err)
{
    struct shape *shape = shape_recall(server, queue->object.name, asked);
    if (shape)
        return shape;
    shape = work_out(server, asked, queue, true, err);
    if (shape)
        shape_note_admitted(server, shape);
    return shape;
}

struct shape *shape_for_reservation(struct server *server, const props *asked,
                                    const struct queue *queue, struct error *err)
{
    return work_out(server, asked, queue, false, err);
}

static bool check_limit(const struct resource *resource, const char *value, const char *limit,
                        int wrong_side, const char *queue, struct error *err)
{
    if (!limit || !value_type_is_numeric(resource->type))
        return true;
    int64_t amount = value_amount(resource->type, value);
    int64_t bound = value_amount(resource->type, limit);
    if ((amount > bound) - (amount < bound) != wrong_side)
        return true;
    return fail_with(err, E_EXCEEDS_LIMITS, ": %s=%s is %s %s in queue %s", resource->name, value,
                     wrong_side > 0 ? "above the maximum of" : "below the minimum of", limit,
                     queue);
}

static bool check_bounds(const struct server *server, const struct queue *queue, const char *name,
                         const char *value, struct error *err)
{
    bool bounds_walltime = text_equal(name, "min_walltime") || text_equal(name, "max_walltime");
    const char *limited = bounds_walltime ? "walltime" : name;
    const char *most = queue_limit(server, queue, "resources_max", limited);
    const char *least = queue_limit(server, queue, "resources_min", limited);
    const struct resource *resource =
        most || least ? resource_find(&server->config.resources, name) : NULL;
    return !resource || (check_limit(resource, value, most, 1, queue->object.name, err) &&
                         check_limit(resource, value, least, -1, queue->object.name, err));
}

/* A job that names no GPUs gets none. One that names no mem may use up to the maximum. */
static bool check_unnamed(const struct server *server, const struct queue *queue,
                          const struct shape *shape, struct error *err)
{
    vec_each(prop, &queue->object.attributes) {
        const char *name = prop_name_in(prop, "resources_min");
        const struct resource *resource =
            name ? resource_find(&server->config.resources, name) : NULL;
        if (resource && resource_is_consumable(resource) && resource->type != TYPE_SIZE &&
            !props_get(&shape->resources, name) && !check_bounds(server, queue, name, "0", err))
            return false;
    }
    return true;
}

/* Where a default caps every job, mem=0 would lift that cap and book nothing. */
static bool check_memory_capped(struct server *server, const struct queue *queue,
                                struct shape *shape, struct error *err)
{
    if (!value_amount(TYPE_SIZE, queue_limit(server, queue, "default_chunk", "mem")) &&
        !value_amount(TYPE_SIZE, queue_limit(server, queue, "resources_default", "mem")))
        return true;
    vec_each(chunk, shape_chunks(server, shape))
        if (chunk_find(chunk, "mem") && !chunk_amount(chunk, "mem"))
            return fail_with(err, E_EXCEEDS_LIMITS,
                             ": mem=0 would lift the cap that queue %s puts on memory. Give an "
                             "amount, or leave it out for the default",
                             queue->object.name);
    return true;
}

bool shape_within_limits(struct server *server, struct shape *shape, struct error *err)
{
    if (shape->within_limits_at == server->config.edition)
        return true;
    const struct queue *queue = queue_find(server, shape->queue);
    vec_each(prop, &shape->resources)
        if (!check_bounds(server, queue, prop->name, prop->value, err))
            return false;
    vec_each(chunk, shape_chunks(server, shape))
        vec_each(need, &chunk->needs)
            if (need->resource && !resource_is_summed(need->resource) &&
                !check_bounds(server, queue, need->resource->name, need->value, err))
                return false;
    if (!check_unnamed(server, queue, shape, err) ||
        !check_memory_capped(server, queue, shape, err) ||
        !whole_nodes_within_limits(server, shape, shape->queue, err))
        return false;
    shape->within_limits_at = server->config.edition;
    return true;
}
