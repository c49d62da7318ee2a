#include "sched/simulate/core.h"

#include "common/base/log.h"
#include "common/pbs/attribute.h"
#include "sched/sched.h"

static struct message *next_message(struct bytes *frames)
{
    struct error err;
    struct message *message = frame_take(frames, &err);
    if (err.code != E_NONE)
        log_fatal("%s", err.text);
    return message;
}

static void put_settings(struct writer *out, enum object_kind kind, const char *name,
                         const props *attributes)
{
    BEGIN_MESSAGE(out, settings_change, {kind, .name = name});
    put_props(out, KEY(settings_change, attributes), attributes);
    frame_end(out);
}

void core_start(struct core *core, const struct site *site)
{
    struct writer *out = &core->out;
    *core = (struct core){.sched = sched_create()};
    BEGIN_MESSAGE(out, resources_message, {});
    put_resources(out, KEY(resources_message, definitions), &site->resources);
    frame_end(out);
    put_settings(out, KIND_SERVER, NULL, &site->server);
    put_settings(out, KIND_SCHED, NULL, &site->sched);
    vec_each(queue, &site->queues)
        put_settings(out, KIND_QUEUE, queue->name, &queue->attributes);
    vec_each(node, &site->nodes) {
        BEGIN_MESSAGE(out, node_change, {node->name, .usable = true});
        put_props(out, KEY(node_change, attributes), &node->attributes);
        frame_end(out);
    }
}

void core_stop(struct core *core)
{
    sched_free(core->sched);
    writer_free(&core->out);
    writer_free(&core->in);
}

int64_t core_sync(struct core *core, int64_t now)
{
    PUT_MESSAGE(&core->out, sync_message, {.now = now});
    for (struct bytes frames = writer_bytes(&core->out); frames.size;)
        sched_receive(core->sched, next_message(&frames));
    writer_clear(&core->out);
    writer_clear(&core->in);
    int64_t wake = sched_step(core->sched, &core->in);
    while (sched_is_busy(core->sched))
        wake = sched_step(core->sched, &core->in);
    core->unread = writer_bytes(&core->in);
    return wake;
}

struct message *core_receive(struct core *core)
{
    return next_message(&core->unread);
}
