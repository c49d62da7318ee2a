#include "sched/state/readings.h"

#include "common/base/table.h"

struct reading {
    int64_t reported, pending;
    char *fault; /* may be NULL */
    UT_hash_handle hh;
    char name[];
};

static void reading_free(struct reading *reading)
{
    free(reading->fault);
    free(reading);
}

void readings_forget(struct mirror *mirror)
{
    table_clear(mirror->readings, reading_free);
}

static const struct resource *resource_of(const struct mirror *mirror,
                                          const struct reading *reading)
{
    return resource_find(&mirror->cluster.resources, reading->name);
}

static int64_t asked_of(const struct mirror *mirror, const struct reading *reading,
                        const struct shape *shape)
{
    const char *text = props_get(&shape->resources, reading->name);
    const struct resource *resource = text ? resource_of(mirror, reading) : NULL;
    return resource ? value_amount(resource->type, text) : 0;
}

void readings_count(struct mirror *mirror, const struct shape *shape, int sign)
{
    table_each(reading, mirror->readings) {
        int64_t amount = asked_of(mirror, reading, shape);
        amount_book(&reading->pending, amount > 0 ? amount : 0, sign);
    }
}

void readings_take(struct mirror *mirror, const wire_value *message)
{
    readings_forget(mirror);
    wire_each(item, as_list(READ(readings_change, message).resources)) {
        struct resource_reading given = READ(resource_reading, item);
        struct reading *reading = table_open(mirror->readings, given.name);
        reading->reported = given.reported;
        reading->pending = given.pending;
        reading->fault = xstrdup(given.fault);
    }
    vec_each(proposal, &mirror->proposals)
        readings_count(mirror, (*proposal)->shape, 1);
}

bool readings_admit(const struct mirror *mirror, const struct shape *shape,
                    struct limit_breach *breach)
{
    table_each(reading, mirror->readings) {
        int64_t wanted = asked_of(mirror, reading, shape);
        if (wanted <= amount_left(reading->reported, reading->pending))
            continue;
        const struct resource *resource = resource_of(mirror, reading);
        *breach = (struct limit_breach){.kind = LIMIT_POOL,
                                        .resource = resource->name,
                                        .type = resource->type,
                                        .limit = reading->reported,
                                        .used = reading->pending,
                                        .wanted = wanted};
        return false;
    }
    return true;
}

char *readings_explain(const struct mirror *mirror, const struct limit_breach *breach)
{
    const struct reading *reading = table_find(mirror->readings, breach->resource);
    AUTO_FREE char *wanted = value_format(breach->type, breach->wanted);
    AUTO_FREE char *reported = value_format(breach->type, breach->limit);
    AUTO_FREE char *pending = value_format(breach->type, breach->used);
    struct buf text = {0};
    buf_printf(&text, "It needs %s %s, and ", wanted, breach->resource);
    if (reading->fault)
        buf_printf(&text, "that counts as 0, since its server_dyn_res command %s.", reading->fault);
    else
        buf_printf(&text, "the server_dyn_res command reports %s free.", reported);
    if (!reading->fault && breach->used)
        buf_printf(&text, " Jobs that have just started may have yet to take %s.", pending);
    return buf_take(&text);
}
