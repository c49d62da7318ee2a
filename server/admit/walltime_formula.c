/* A formula reads the sums and defaults that the member has in the queue that it names. */
#include "server/admit/walltime_formula.h"

#include "common/pbs/duration.h"
#include "server/admit/resource_list.h"
#include "server/request/pending_call.h"

static bool put_request(struct server *server, const struct draft *draft, struct writer *out,
                        struct buf *topic, struct error *err)
{
    const struct queue *queue = draft_destination(server, draft, err);
    struct shape *shape = queue ? shape_for_queue(server, &draft->asked, queue, err) : NULL;
    if (!shape)
        return false;
    put_props(out, NULL, &shape->resources);
    vec_each(prop, &shape->resources)
        buf_printf(topic, "\n%s=%s", prop->name, prop->value);
    shape_release(server, shape);
    return true;
}

static bool ask(struct request *request, const char *formula, const draft_list *drafts,
                const wire_value **answer, struct error *err)
{
    AUTO_WRITER struct writer members = {0};
    AUTO_BUF struct buf topic = {0};
    buf_printf(&topic, "walltimes %s", formula);
    put_list(&members, NULL);
    vec_each(draft, drafts)
        if (!draft->own_walltime && !put_request(request->server, draft, &members, &topic, err))
            return false;
    put_end(&members);
    enum call_state state = call_look_up(request, buf_text(&topic), answer, err);
    if (state != CALL_NEW)
        return state == CALL_ANSWERED;
    if (members.buf.size > WIRE_MAX_SIZE / 2)
        return fail_with(err, E_BAD_VALUE, " walltime_formula: the members' requests are too long");
    struct walltimes_call call = {.formula = formula};
    struct writer *out = call_checker(request, buf_text(&topic), &call.call, err);
    if (out) {
        BEGIN_MESSAGE(out, walltimes_call, call);
        put_encoded(out, KEY(walltimes_call, members), writer_bytes(&members));
        frame_end(out);
    }
    return false;
}

bool drafts_work_out_walltimes(struct request *request, const char *formula, draft_list *drafts,
                               struct error *err)
{
    const wire_value *answer = NULL;
    bool followed = false;
    vec_each(draft, drafts)
        followed = followed || !draft->own_walltime;
    if (!formula || !*formula || !followed)
        return true;
    if (!ask(request, formula, drafts, &answer, err))
        return false;
    wire_list walltimes = as_list(READ(walltimes_answer, answer).walltimes);
    size_t used = 0;
    vec_each(draft, drafts)
        if (!draft->own_walltime && used < walltimes.size)
            props_set(&draft->asked, "walltime",
                      duration_format(as_int(&walltimes.ptr[used++], 0)).text);
    return true;
}
