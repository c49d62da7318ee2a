#include "common/resource.h"

#include <ctype.h>
#include <strings.h>

enum {
    NODE_AMOUNT = RESOURCE_HOST | RESOURCE_POOLED | RESOURCE_CONSUMED | RESOURCE_SENT,
    MAX_COMPARED = 64,
};

static const char flag_letters[] = "hqnfmri";

static const struct {
    const char *name;
    enum value_type type;
    unsigned flags;
} built_in[] = {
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

const struct resource *resource_define(resource_table *table, const char *name,
                                       enum value_type type, unsigned flags)
{
    struct resource *resource = find(table, name);
    if (!resource) {
        resource = NEW(struct resource);
        *resource = (struct resource){.name = xstrdup(name), .index = table->count};
        vec_push(table, resource);
    }
    resource->type = type;
    resource->flags = flags;
    return resource;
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
    if (resource)
        clear_slot(&table->items[resource->index]);
}

resource_table resources_create(void)
{
    resource_table table = {0};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        resource_define(&table, built_in[i].name, built_in[i].type, built_in[i].flags);
    vec_each(slot, &table)
        (*slot)->built_in = true;
    return table;
}

void resources_free(resource_table *table)
{
    vec_each(slot, table)
        clear_slot(slot);
    vec_free(table);
}

bool resource_outlasts_suspension(const struct resource *resource)
{
    return text_equal(resource->name, "ngpus");
}

bool resource_is_consumable(const struct resource *resource)
{
    return resource->flags & (RESOURCE_CONSUMED | RESOURCE_FIRST_NODE);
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
            clear_slot(slot);
    wire_each(pair, as_map(definitions)) {
        enum value_type type = TYPE_STRING;
        if (value_type_parse(get_text(&pair->val, "type"), &type))
            resource_define(table, wire_key(pair), type, (unsigned)get_int(&pair->val, "flags", 0));
    }
}
