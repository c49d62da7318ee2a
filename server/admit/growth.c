#include "server/admit/growth.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/pbs/duration.h"
#include "common/pbs/size.h"
#include "server/admit/asked_change.h"
#include "server/limits/limits.h"
#include "server/limits/vnode_fit.h"
#include "server/model/recovery.h"

enum {
    KB = 1 << 10,
    MB = 1 << 20,
};

/* Rounded up to a whole unit. */
static int64_t times_factor(const struct growth *growth, int64_t amount, int64_t unit)
{
    double units = MIN((double)amount * growth->factor, 0x1p60) / (double)unit;
    return ((int64_t)units + (units - (double)(int64_t)units > 1e-6)) * unit;
}

static int64_t memory_of(const struct shape *shape)
{
    return value_amount(TYPE_SIZE, props_get(&shape->resources, "mem"));
}

static int64_t longest_time(const struct shape *shape)
{
    const char *walltime = props_get(&shape->resources, "walltime");
    return value_amount(TYPE_DURATION,
                        walltime ? walltime : props_get(&shape->resources, "max_walltime"));
}

static void bound_memory(struct server *server, struct growth *growth)
{
    growth->outgrown = memory_of(growth->member->shape);
    growth->least = INT64_MAX;
    vec_each(chunk, shape_chunks(server, growth->member->shape)) {
        int64_t bytes = chunk_amount(chunk, "mem");
        if (!bytes)
            continue;
        growth->least = MIN(growth->least, bytes / MB + 1);
        growth->most = MAX(growth->most, times_factor(growth, bytes, KB) / MB + 1);
    }
}

struct growth growth_of(struct server *server, const struct run *run, enum retry_cause cause)
{
    const struct member *member = job_member(run->job, run->member);
    const char *factor = job_retry_setting(server, run->job, member, JOB_RETRY_FACTOR);
    struct growth growth = {run->job, member, cause, .factor = strtod(factor, NULL)};
    if (cause == RETRY_MEM) {
        bound_memory(server, &growth);
        return growth;
    }
    /* One that shrinks to fit may have had less than it asked for. */
    growth.outgrown = longest_time(run->shape);
    growth.least = growth.outgrown + 1;
    growth.most = times_factor(&growth, MAX(growth.outgrown, longest_time(member->shape)), 1);
    return growth;
}

char *growth_aim(const struct growth *growth)
{
    const struct shape *shape = growth->member->shape;
    bool of_memory = growth->cause == RETRY_MEM;
    return xasprintf("%" PRId64 " %" PRId64,
                     of_memory ? times_factor(growth, growth->outgrown, KB) : memory_of(shape),
                     of_memory ? longest_time(shape) : growth->most);
}

/* A request keeps its style where it can, since hooks and users read it. */
static bool enlarge_chunks(struct server *server, const struct growth *growth, int64_t ceiling,
                           props *changes, struct error *err)
{
    struct shape *shape = growth->member->shape;
    const select_spec *chunks = shape_chunks(server, shape);
    const char *written = props_get(&shape->asked, "select");
    bool is_bare = !written && !props_get(&shape->asked, "nodes") &&
                   props_get(&shape->asked, "mem") && select_chunk_count(chunks) == 1;
    AUTO_SELECT select_spec select = {0};
    if (!select_parse(written ? written : shape->select, &select, err))
        return false;
    for (size_t i = 0; i < select.count && i < chunks->count; i++) {
        int64_t bytes = chunk_amount(&chunks->items[i], "mem");
        int64_t grown = MIN(times_factor(growth, bytes, KB), ceiling * MB);
        struct size_text size = size_format(size_exact(grown));
        if (grown > bytes)
            chunk_set(&select.items[i], "mem", size.text);
        if (is_bare)
            props_set(changes, "mem", size.text);
    }
    if (is_bare)
        return true;
    AUTO_FREE char *text = select_format(&select);
    props_set(changes, "select", text);
    if (!written)
        props_set(changes, "place", props_get(&shape->resources, "place"));
    return true;
}

bool growth_draft(struct server *server, const struct growth *growth, int64_t ceiling,
                  struct draft *draft, struct error *err)
{
    const struct member *member = growth->member;
    AUTO_PROPS props changes = {0};
    *draft = (struct draft){.queue = member->shape->queue,
                            .name = member->name,
                            .directory = member->directory,
                            .asked = props_copy(&member->shape->asked),
                            .own_walltime = member->own_walltime || growth->cause != RETRY_MEM};
    if (!growth->outgrown || growth->least > growth->most)
        return fail_plain(err, E_BAD_VALUE, "it asks for none");
    if (growth->cause == RETRY_WALLTIME)
        props_set(&changes, "walltime", duration_format(ceiling).text);
    else if (!enlarge_chunks(server, growth, ceiling, &changes, err))
        return false;
    return asked_change(server, &draft->asked, &changes, err);
}

bool growth_is_met_by(const struct growth *growth, const struct shape *shape)
{
    return (growth->cause == RETRY_MEM ? memory_of(shape) : longest_time(shape)) > growth->outgrown;
}

bool growth_admit(struct server *server, const struct growth *growth, struct draft *draft,
                  struct error *err)
{
    bool stays = text_equal(draft->queue, growth->member->shape->queue);
    if (!draft_admit(server, growth->job, draft, stays ? ADMIT_STAYING : 0, err) ||
        (stays && !draft_keeps_to_route(server, growth->member, draft, err)))
        return false;
    AUTO_FREE char *limit = limit_against(server, growth->job, draft->shape);
    if (limit)
        return fail_plain(err, E_EXCEEDS_LIMITS, "%s", limit);
    return growth_is_met_by(growth, draft->shape) ||
           fail_plain(err, E_HOOK, "a hook leaves it no more than it had");
}

bool growth_seems_possible(struct server *server, const struct run *run, enum retry_cause cause)
{
    struct growth growth = growth_of(server, run, cause);
    struct draft draft;
    struct error err;
    bool possible = growth_draft(server, &growth, growth.least, &draft, &err) &&
                    growth_admit(server, &growth, &draft, &err) &&
                    (cause != RETRY_MEM || vnodes_seem_large_enough(server, draft.shape));
    draft_free(server, &draft);
    return possible;
}
