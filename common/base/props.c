#include "common/base/props.h"

#include "common/base/intern.h"

/* Where `name` is, or else where it belongs. */
static size_t position(const props *map, const char *name, bool *found)
{
    size_t low = 0, high = map->count;
    *found = false;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(name, map->items[middle].name);
        *found = order == 0;
        if (*found)
            return middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const char *props_get(const props *map, const char *name)
{
    bool found = false;
    size_t at = position(map, name, &found);
    return found ? map->items[at].value : NULL;
}

const char *prop_name_in(const struct prop *prop, const char *group)
{
    size_t size = strlen(group);
    bool inside = strncmp(prop->name, group, size) == 0 && prop->name[size] == '.';
    return inside ? prop->name + size + 1 : NULL;
}

const char *props_get_in(const props *map, const char *group, const char *name)
{
    vec_each(prop, map)
        if (text_equal(prop_name_in(prop, group), name))
            return prop->value;
    return NULL;
}

void props_set(props *map, const char *name, const char *value)
{
    bool found = false;
    size_t at = position(map, name, &found);
    if (found && value) {
        intern_assign(&map->items[at].value, value);
    } else if (found) {
        intern_release_all(map->items[at].name, map->items[at].value);
        vec_remove(map, at);
    } else if (value) {
        vec_insert(map, at, (struct prop){intern(name), intern(value)});
    }
}

void props_set_in(props *map, const char *group, const char *name, const char *value)
{
    AUTO_FREE char *full_name = xasprintf("%s.%s", group, name);
    props_set(map, full_name, value);
}

void props_apply(props *map, const props *changes)
{
    vec_each(prop, changes)
        props_set(map, prop->name, *prop->value ? prop->value : NULL);
}

props props_copy(const props *map)
{
    props copy = {0};
    vec_each(prop, map)
        vec_push(&copy, (struct prop){intern_again(prop->name), intern_again(prop->value)});
    return copy;
}

bool props_equal(const props *a, const props *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

void props_free(props *map)
{
    vec_each(prop, map) {
        intern_release_all(prop->name, prop->value);
    }
    vec_free(map);
}

void put_props(struct writer *out, const char *key, const props *map)
{
    put_map(out, key);
    vec_each(prop, map)
        put_str(out, prop->name, prop->value);
    put_end(out);
}

props as_props(const wire_value *value)
{
    props map = {0};
    wire_each(pair, as_map(value))
        props_set(&map, wire_key(pair), as_str(&pair->val));
    return map;
}
