#include "common/pbs/resource.h"

#include <ctype.h>
#include <strings.h>

/* More than a job can use, and still safe to sum over 100,000 nodes. */
#define ADDRESS_SPACE ((int64_t)1 << 46)

enum {
    NODE_AMOUNT = RESOURCE_HOST | RESOURCE_POOLED | RESOURCE_CONSUMED | RESOURCE_SENT,
    MAX_COMPARED = 64,
};

static const char flag_letters[] = "hqnfmri";

struct definition {
    const char *name;
    enum value_type type;
    unsigned flags;
};

static const struct definition built_in[] = {
    {"ncpus", TYPE_LONG, NODE_AMOUNT},
    {"mem", TYPE_SIZE, NODE_AMOUNT},
    {"ngpus", TYPE_LONG, NODE_AMOUNT},
    {"vmem", TYPE_SIZE, NODE_AMOUNT},
    {"arch", TYPE_STRING, RESOURCE_HOST},
    {"host", TYPE_STRING, RESOURCE_HOST},
    {"vnode", TYPE_STRING, RESOURCE_HOST},
    /* These two describe a chunk's processes. Nodes are not matched against them. */
    {"mpiprocs", TYPE_LONG, RESOURCE_HOST | RESOURCE_POOLED},
    {"ompthreads", TYPE_LONG, RESOURCE_HOST},
    {"select", TYPE_STRING, 0},
    {"place", TYPE_STRING, 0},
    {"nfilter", TYPE_STRING, 0},
    {"nodes", TYPE_STRING, 0},
    {"nodect", TYPE_LONG, RESOURCE_POOLED | RESOURCE_READ_ONLY},
    {"walltime", TYPE_DURATION, RESOURCE_SENT},
    {"min_walltime", TYPE_DURATION, 0},
    {"max_walltime", TYPE_DURATION, 0},
    {"soft_walltime", TYPE_DURATION, RESOURCE_READ_ONLY},
    {"cput", TYPE_DURATION, RESOURCE_SENT},
    {"software", TYPE_STRING, 0},
};

/* Built in too, but a stored configuration may define these names, and its meaning then holds. */
static const struct definition replaceable[] = {
    {"pmem", TYPE_SIZE, 0},
    {"pvmem", TYPE_SIZE, 0},
    {"pcput", TYPE_DURATION, 0},
    {"file", TYPE_SIZE, 0},
    {"nice", TYPE_LONG, 0},
    {"site", TYPE_STRING, 0},
    {"preempt_targets", TYPE_STRING_ARRAY, 0},
    {"vntype", TYPE_STRING_ARRAY, RESOURCE_HOST},
};

static const struct definition *find_replaceable(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(replaceable); i++)
        if (strcasecmp(replaceable[i].name, name) == 0)
            return &replaceable[i];
    return NULL;
}

static struct resource *find(const resource_table *table, const char *name)
{
    int initial = tolower((unsigned char)*name);
    /* The first letter settles most comparisons without a call. */
    vec_each(slot, table)
        if (*slot && tolower((unsigned char)*(*slot)->name) == initial &&
            strcasecmp((*slot)->name, name) == 0)
            return *slot;
    return NULL;
}

const struct resource *resource_find(const resource_table *table, const char *name)
{
    return find(table, name);
}

bool resource_is_replaceable(const struct resource *resource)
{
    return resource->built_in && find_replaceable(resource->name);
}

const struct resource *resource_find_offered(const resource_table *table, const char *name)
{
    const struct resource *resource = find(table, name);
    bool gives_way =
        resource && resource_is_replaceable(resource) && !(resource->flags & RESOURCE_HOST);
    return gives_way ? NULL : resource;
}

static const struct resource *define(resource_table *table, struct definition definition,
                                     bool is_built_in)
{
    struct resource *resource = find(table, definition.name);
    if (!resource) {
        resource = NEW(struct resource);
        resource->index = table->count;
        vec_push(table, resource);
    }
    if (!resource->name || resource->built_in != is_built_in) {
        char *name = xstrdup(definition.name);
        free(resource->name);
        resource->name = name;
    }
    resource->type = definition.type;
    resource->flags = definition.flags;
    resource->built_in = is_built_in;
    return resource;
}

const struct resource *resource_define(resource_table *table, const char *name,
                                       enum value_type type, unsigned flags)
{
    return define(table, (struct definition){name, type, flags}, false);
}

static void clear_slot(struct resource **slot)
{
    if (*slot)
        free((*slot)->name);
    free(*slot);
    *slot = NULL;
}

void resource_remove(resource_table *table, const char *name)
{
    const struct resource *resource = find(table, name);
    const struct definition *replaced = find_replaceable(name);
    if (replaced)
        define(table, *replaced, true);
    else if (resource)
        clear_slot(&table->items[resource->index]);
}

resource_table resources_create(void)
{
    resource_table table = {0};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        define(&table, built_in[i], true);
    for (size_t i = 0; i < COUNT_OF(replaceable); i++)
        define(&table, replaceable[i], true);
    return table;
}

void resources_free(resource_table *table)
{
    vec_each(slot, table)
        clear_slot(slot);
    vec_free(table);
}

bool resource_is_consumable(const struct resource *resource)
{
    return resource->flags & (RESOURCE_CONSUMED | RESOURCE_FIRST_NODE);
}

bool resource_is_summed(const struct resource *resource)
{
    return resource_is_consumable(resource) || resource->flags & RESOURCE_POOLED;
}

int64_t resource_unset_amount(const struct resource *resource)
{
    return text_equal(resource->name, "vmem") ? ADDRESS_SPACE : 0;
}

bool resource_limits_processes(const struct resource *resource)
{
    const struct definition *own = find_replaceable(resource->name);
    return own && value_type_is_numeric(own->type) && resource->type == own->type &&
           !(resource->flags & (RESOURCE_HOST | RESOURCE_POOLED));
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[MAX_COMPARED + 1], b_size = strnlen(b, MAX_COMPARED);
    for (size_t j = 0; j <= b_size; j++)
        row[j] = j;
    for (size_t i = 0; i < MAX_COMPARED && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_size; j++) {
            bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j - 1]);
            size_t replaced = diagonal + !same;
            size_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[b_size];
}

void resource_suggest(const resource_table *table, const char *name, unsigned flags,
                      struct error *err)
{
    const char *nearest = NULL;
    size_t least = strlen(name) / 2 + 1;
    vec_each(slot, table) {
        if (!*slot || ((*slot)->flags & flags) != flags || (*slot)->flags & RESOURCE_INVISIBLE)
            continue;
        size_t distance = edit_distance(name, (*slot)->name);
        if (distance < least) {
            least = distance;
            nearest = (*slot)->name;
        }
    }
    if (nearest)
        error_append(err, " (did you mean %s?)", nearest);
}

bool resource_parse_value(const struct resource *resource, const char *label, const char *text,
                          int64_t *amount, struct error *err)
{
    if (!*text)
        return fail_with(err, E_BAD_VALUE, " %s.%s: the value is missing", label, resource->name);
    if (!value_parse(resource->type, text, amount))
        return fail_with(err, E_BAD_VALUE, " %s.%s: '%.80s' is not %s", label, resource->name, text,
                         value_type_hint(resource->type));
    if (*amount < 0)
        return fail_with(err, E_BAD_VALUE, " %s.%s: it cannot be negative", label, resource->name);
    return true;
}

bool resource_flags_parse(const char *letters, unsigned *flags)
{
    *flags = 0;
    for (; *letters; letters++) {
        const char *letter = strchr(flag_letters, *letters);
        if (!letter)
            return false;
        *flags |= 1U << (letter - flag_letters);
    }
    return true;
}

char *resource_flags_format(unsigned flags)
{
    struct buf letters = {0};
    for (size_t i = 0; flag_letters[i]; i++)
        if (flags & 1U << i)
            buf_add_char(&letters, flag_letters[i]);
    return buf_take(&letters);
}

void put_resources(struct writer *out, const char *key, const resource_table *table)
{
    put_map(out, key);
    vec_each(slot, table) {
        if (!*slot || (*slot)->built_in)
            continue;
        put_map(out, (*slot)->name);
        put_str(out, "type", value_type_name((*slot)->type));
        put_int(out, "flags", (*slot)->flags);
        put_end(out);
    }
    put_end(out);
}

void resources_update(resource_table *table, const wire_value *definitions)
{
    vec_each(slot, table)
        if (*slot && !(*slot)->built_in && !get(definitions, (*slot)->name))
            resource_remove(table, (*slot)->name);
    wire_each(pair, as_map(definitions)) {
        enum value_type type = TYPE_STRING;
        if (value_type_parse(get_text(&pair->val, "type"), &type))
            resource_define(table, wire_key(pair), type, (unsigned)get_int(&pair->val, "flags", 0));
    }
}
