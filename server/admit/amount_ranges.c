#include "server/admit/amount_ranges.h"

#include <ctype.h>

#include "common/pbs/select.h"
#include "common/proto/protocol.h"
#include "common/proto/requests.h"

#define refuse(err, ...) fail_with(err, E_BAD_VALUE, " Resource_List.select: " __VA_ARGS__)

struct range {
    enum value_type type;
    int64_t least, most, step;
    bool multiplies;
};

/* The needs of a select that are ranges. */
struct ranged {
    select_spec select;
    struct chunk_need *need; /* the last */
    enum value_type type;
    int count;
};

static void ranged_free(struct ranged *ranged)
{
    select_free(&ranged->select);
}

#define AUTO_RANGED __attribute__((cleanup(ranged_free)))

static bool is_range(const struct resource *resource, const char *value)
{
    int64_t amount = 0;
    return resource && value_type_is_numeric(resource->type) && isdigit((unsigned char)*value) &&
           strchr(value, '-') && !value_parse(resource->type, value, &amount);
}

/* One that cannot be parsed has none, and is refused by the usual checks. */
static struct ranged find_ranges(const resource_table *resources, const char *text)
{
    struct ranged found = {0};
    struct error err;
    if (!text || !strchr(text, '-') || !select_parse(text, &found.select, &err))
        return found;
    vec_each(chunk, &found.select)
        vec_each(need, &chunk->needs) {
            const struct resource *resource = resource_find(resources, need->name);
            if (!is_range(resource, need->value))
                continue;
            found.need = need;
            found.type = resource->type;
            found.count++;
        }
    return found;
}

bool select_has_amount_range(const resource_table *resources, const char *select)
{
    AUTO_RANGED struct ranged found = find_ranges(resources, select);
    return found.count > 0;
}

static const char *unit_of(const char *amount)
{
    return amount + strspn(amount, "0123456789.");
}

/* A size without a unit takes `unit`. */
static bool read_amount(enum value_type type, const char *text, const char *unit, int64_t *amount)
{
    AUTO_FREE char *whole = xasprintf("%s%s", text, *unit_of(text) ? "" : unit);
    return isdigit((unsigned char)*text) && value_parse(type, whole, amount);
}

static bool read_range(const char *text, struct range *range)
{
    AUTO_FREE char *least = xstrdup(text);
    char *most = strchr(least, '-'), *sign = strpbrk(most, "/x");
    range->multiplies = sign && *sign == 'x';
    *most++ = '\0';
    if (sign)
        *sign = '\0';
    const char *unit = range->type == TYPE_SIZE ? unit_of(most) : "";
    const char *step = sign ? sign + 1 : "1";
    if ((range->type == TYPE_SIZE && !*unit) ||
        !read_amount(range->type, least, unit, &range->least) ||
        !read_amount(range->type, most, unit, &range->most) || range->least > range->most)
        return false;
    if (range->multiplies)
        return text_to_int(step, &range->step) && range->step > 1 && range->least > 0;
    return read_amount(range->type, step, unit, &range->step) && range->step > 0;
}

static bool next_amount(const struct range *range, int64_t *amount)
{
    bool overflows = range->multiplies ? __builtin_mul_overflow(*amount, range->step, amount)
                                       : __builtin_add_overflow(*amount, range->step, amount);
    return !overflows && *amount <= range->most;
}

/* Adds the selects that it stands for, largest first. */
static bool expand(struct ranged *ranged, strings *selects, struct error *err)
{
    struct chunk_need *need = ranged->need;
    struct range range = {.type = ranged->type};
    if (!read_range(need->value, &range))
        return refuse(err, "%.80s=%.80s should be a range such as %s", need->name, need->value,
                      range.type == TYPE_SIZE ? "4-8gb, 4gb-16gb/4gb or 512mb-16gbx2"
                                              : "2-8, 4-16/4 or 2-16x2");
    int64_t amount = range.least;
    do {
        if (selects->count == MAX_MEMBERS)
            return refuse(err, "the range of %.80s makes more than %d members", need->name,
                          MAX_MEMBERS);
        free(need->value);
        need->value = value_format(range.type, amount);
        vec_insert(selects, 0, select_format(&ranged->select));
    } while (next_amount(&range, &amount));
    return true;
}

static void put_all_but(struct writer *out, const wire_value *map, const char *one,
                        const char *other)
{
    wire_each(pair, as_map(map))
        if (!text_equal(wire_key(pair), one) && !text_equal(wire_key(pair), other))
            put_value(out, wire_key(pair), &pair->val);
}

static void put_step(struct writer *out, const wire_value *member, const char *select)
{
    put_map(out, NULL);
    put_all_but(out, member, KEY(asked_member, resources), KEY(asked_member, generated));
    put_bool(out, KEY(asked_member, generated), true);
    put_map(out, KEY(asked_member, resources));
    put_all_but(out, READ(asked_member, member).resources, "select", NULL);
    put_str(out, "select", select);
    put_end(out);
    put_end(out);
}

static const char *select_of(const wire_value *member)
{
    return get_str(READ(asked_member, member).resources, "select");
}

static bool put_expanded(const resource_table *resources, const wire_value *member,
                         struct writer *out, struct error *err)
{
    AUTO_RANGED struct ranged ranged = find_ranges(resources, select_of(member));
    AUTO_STRINGS strings selects = {0};
    if (!ranged.count) {
        put_value(out, NULL, member);
        return true;
    }
    if (ranged.count > 1 || READ(asked_member, member).generated)
        return refuse(err, "it may have only one range");
    if (!expand(&ranged, &selects, err))
        return false;
    vec_each(select, &selects) {
        put_step(out, member, *select);
        if (out->buf.size > WIRE_MAX_SIZE)
            return refuse(err, "the members that the range makes are together too large");
    }
    return true;
}

bool amount_ranges_expand(const resource_table *resources, const wire_value **members,
                          struct message **holder, struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    wire_list asked = as_list(*members);
    bool any = false;
    for (size_t i = 0; !any && asked.size <= MAX_MEMBERS && i < asked.size; i++)
        any = select_has_amount_range(resources, select_of(&asked.ptr[i]));
    if (!any)
        return true;
    put_map(&out, NULL);
    put_list(&out, "members");
    wire_each(member, asked)
        if (!put_expanded(resources, member, &out, err))
            return false;
    put_end(&out);
    put_end(&out);
    *holder = message_decode(out.buf.data, out.buf.size, err);
    *members = *holder ? get((*holder)->body, "members") : NULL;
    return *holder != NULL;
}
