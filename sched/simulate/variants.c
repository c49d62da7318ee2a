#include "sched/simulate/variants.h"

#include <math.h>

#include "common/base/table.h"
#include "common/pbs/duration.h"
#include "sched/simulate/chunks.h"
#include "sched/simulate/core.h"

struct planner {
    const struct site *site;
    const struct model *model;
    struct variants *variants;
    strings offered;
    struct core idle; /* is asked what fits */
    int64_t questions;
};

int64_t way_scale(const struct way *way, int64_t seconds)
{
    int64_t scaled = llround((double)seconds * way->time);
    return seconds && !scaled ? 1 : scaled < DURATION_MAX ? scaled : DURATION_MAX;
}

void put_way(struct writer *out, int64_t id, const struct way *way, const char *queue,
             int64_t walltime, int64_t soft_walltime, const char *targets)
{
    BEGIN_MESSAGE(out, shape_change, {id, queue, .select = way->select});
    put_map(out, KEY(shape_change, resources));
    vec_each(prop, &way->resources)
        put_str(out, prop->name, prop->value);
    put_str(out, "preempt_targets", targets);
    put_str(out, "walltime", walltime ? duration_format(walltime).text : NULL);
    put_str(out, "soft_walltime", soft_walltime ? duration_format(soft_walltime).text : NULL);
    put_end(out);
    frame_end(out);
}

static bool is_offered(struct planner *planner, const char *name)
{
    if (strings_contain(&planner->offered, name))
        return true;
    if (strings_contain(&planner->variants->ignored, name))
        return false;
    bool offered = site_offers(planner->site, name);
    vec_push(offered ? &planner->offered : &planner->variants->ignored, xstrdup(name));
    return offered;
}

static int64_t cpus_in(const struct chunk *chunk)
{
    int64_t ncpus = chunk_amount_or(chunk, "ncpus", TYPE_LONG, 1);
    return ncpus < 0 || ncpus > TRACE_MAX_NUMBER ? TRACE_MAX_NUMBER : ncpus;
}

static int64_t times(int64_t number, double factor)
{
    double product = ceil((double)number * factor);
    return product < 0x1p62 ? (int64_t)product : (int64_t)1 << 62;
}

/* A part of several chunks gets more or fewer of them. A single chunk is taken for a threaded
 * program, and gets more or fewer cpus on its node, unless gpus do its work. The part's memory
 * stays the same in all. */
static struct chunk resize(struct planner *planner, const struct need *need,
                           const struct chunk *part, double size)
{
    struct chunk chunk = {.count = part->count};
    int64_t ncpus = cpus_in(part);
    if (part->count > 1 || need->loose)
        chunk.count = times(part->count, size);
    else if (!chunk_amount_or(part, "ngpus", TYPE_LONG, 0))
        ncpus = times(ncpus, size);
    if (need->loose && planner->site->nodes.count == 1) {
        ncpus = chunk.count;
        chunk.count = 1;
    }
    AUTO_FREE char *cpus = value_format(TYPE_LONG, ncpus);
    chunk_add(&chunk, "ncpus", cpus);
    vec_each(item, &part->needs) {
        if (item == chunk_find(part, "ncpus") || !is_offered(planner, item->name))
            continue;
        if (item == chunk_find(part, "mem"))
            chunk_add_amount(&chunk, "mem", TYPE_SIZE,
                             times(chunk_amount_or(part, "mem", TYPE_SIZE, 0),
                                   (double)part->count / (double)chunk.count));
        else
            chunk_add(&chunk, item->name, item->value);
    }
    return chunk;
}

static void set_amount(props *resources, const char *name, enum value_type type, int64_t amount)
{
    AUTO_FREE char *text = value_format(type, amount);
    props_set(resources, name, text);
}

/* False if a sum overflows, or a value is not of its resource's type. */
static bool add_sums(const struct site *site, select_spec *select, props *resources)
{
    struct error err;
    if (!select_resolve(select, &site->resources, &err))
        return false;
    set_amount(resources, "nodect", TYPE_LONG, select_chunk_count(select));
    vec_each(chunk, select) {
        vec_each(item, &chunk->needs) {
            const struct resource *resource = item->resource;
            int64_t sum = 0;
            if (!resource_is_consumable(resource))
                continue;
            int64_t before = value_amount(resource->type, props_get(resources, resource->name));
            if (__builtin_mul_overflow(item->amount, chunk->count, &sum) ||
                __builtin_add_overflow(sum, before, &sum))
                return false;
            set_amount(resources, resource->name, resource->type, sum);
        }
    }
    return true;
}

/* Without a `group=` that no node has. The caller frees it. */
static char *place_of(struct planner *planner, const struct need *need)
{
    AUTO_STRINGS strings words = text_split(need->place, ':');
    struct buf place = {0};
    vec_each(word, &words) {
        if (text_starts_with(*word, "group=") && !is_offered(planner, strchr(*word, '=') + 1))
            continue;
        buf_separate(&place, ":");
        buf_add_text(&place, *word);
    }
    return place.size ? buf_take(&place) : xstrdup("free");
}

static bool fits(struct planner *planner, const struct way *way)
{
    struct core *core = &planner->idle;
    int64_t id = ++planner->questions;
    bool placed = false;
    put_way(&core->out, id, way, planner->site->queues.items[0].name, 0, 0, NULL);
    BEGIN_MESSAGE(&core->out, place_call, {.call.payer = ""});
    put_list(&core->out, KEY(waiting_job, members));
    PUT_PART(&core->out, NULL, waiting_member, {.shape = id});
    put_end(&core->out);
    frame_end(&core->out);
    core_sync(core, 1);
    for (struct message *message; (message = core_receive(core)); message_free(message))
        placed |= IS_MESSAGE(message, answer_message) && READ(place_answer, message->body).nodes;
    PUT_MESSAGE(&core->out, shape_gone, {id});
    return placed;
}

static void way_free(struct way *way)
{
    free(way->select);
    props_free(&way->resources);
    *way = (struct way){0};
}

/* Zeroed if it does not fit. */
static struct way way_of(struct planner *planner, const struct need *need, double size)
{
    AUTO_SELECT select_spec select = {0};
    vec_each(part, &need->select)
        vec_push(&select, resize(planner, need, part, size));
    AUTO_FREE char *place = place_of(planner, need);
    struct way way = {.select = select_format(&select), .time = 1};
    props_set(&way.resources, "place", place);
    if (!add_sums(planner->site, &select, &way.resources) || !fits(planner, &way))
        way_free(&way);
    way.ncpus = value_amount(TYPE_LONG, props_get(&way.resources, "ncpus"));
    return way;
}

static bool has_member_of_size(const struct ways *ways, int64_t ncpus)
{
    vec_each(member, &ways->members)
        if (member->ncpus == ncpus)
            return true;
    return false;
}

static struct ways ways_of(struct planner *planner, const struct need *need)
{
    struct ways ways = {.recorded = way_of(planner, need, 1)};
    double serial = planner->model->serial;
    if (!ways.recorded.ncpus)
        return ways;
    vec_each(size, &planner->model->sizes) {
        struct way way = way_of(planner, need, *size);
        if (!way.ncpus || has_member_of_size(&ways, way.ncpus)) {
            way_free(&way);
            continue;
        }
        way.time = serial + (1 - serial) * (double)ways.recorded.ncpus / (double)way.ncpus;
        vec_push(&ways.members, way);
    }
    if (planner->site->scavenging && ways.members.count > 1) {
        struct way way = way_of(planner, need, 1);
        way.scavenges = true;
        vec_push(&ways.members, way);
    }
    return ways;
}

void variants_create(struct variants *variants, const struct trace *trace, const struct site *site,
                     const struct model *model)
{
    struct planner planner = {.site = site, .model = model, .variants = variants};
    *variants = (struct variants){0};
    core_start(&planner.idle, site);
    table_each(need, trace->needs)
        vec_push(&variants->by_need, ways_of(&planner, need));
    if (trace->has_filters)
        vec_push(&variants->ignored, xstrdup("nfilter"));
    core_stop(&planner.idle);
    strings_free(&planner.offered);
}

void variants_free(struct variants *variants)
{
    vec_each(ways, &variants->by_need) {
        way_free(&ways->recorded);
        vec_each(member, &ways->members)
            way_free(member);
        vec_free(&ways->members);
    }
    vec_free(&variants->by_need);
    strings_free(&variants->ignored);
}
