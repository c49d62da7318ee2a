#include "sched/simulate/core.h"

#include "common/base/log.h"
#include "sched/sched.h"

static struct message *next_message(struct bytes *frames)
{
    struct error err;
    struct message *message = frame_take(frames, &err);
    if (err.code != E_NONE)
        log_fatal("%s", err.text);
    return message;
}

static void end_with(struct writer *out, const props *attributes)
{
    put_props(out, KEY(server_change, attributes), attributes);
    frame_end(out);
}

void core_start(struct core *core, const struct site *site)
{
    struct writer *out = &core->out;
    *core = (struct core){.sched = sched_create()};
    BEGIN_MESSAGE(out, resources_message, {});
    put_resources(out, KEY(resources_message, definitions), &site->resources);
    frame_end(out);
    end_with(BEGIN_MESSAGE(out, server_change, {}), &site->server);
    end_with(BEGIN_MESSAGE(out, sched_change, {}), &site->sched);
    vec_each(queue, &site->queues)
        end_with(BEGIN_MESSAGE(out, queue_change, {.name = queue->name}), &queue->attributes);
    vec_each(node, &site->nodes)
        end_with(BEGIN_MESSAGE(out, node_change, {node->name, .usable = true}), &node->attributes);
}

void core_stop(struct core *core)
{
    sched_free(core->sched);
    writer_free(&core->out);
    writer_free(&core->in);
}

void core_sync(struct core *core, int64_t now)
{
    PUT_MESSAGE(&core->out, sync_message, {now});
    for (struct bytes frames = writer_bytes(&core->out); frames.size;)
        sched_receive(core->sched, next_message(&frames));
    writer_clear(&core->out);
    writer_clear(&core->in);
    sched_step(core->sched, &core->in);
    core->unread = writer_bytes(&core->in);
}

struct message *core_receive(struct core *core)
{
    return next_message(&core->unread);
}
