#include "server/hooks/arrival.h"

#include "common/proto/hook_worker.h"
#include "common/proto/protocol.h"
#include "server/hooks/catalog.h"
#include "server/hooks/consult.h"
#include "server/hooks/verdict.h"
#include "server/model/reservation.h"
#include "server/report/view.h"

static void put_arrival(struct request *request, enum role role, const struct arrival *arrival,
                        struct writer *out)
{
    const struct job *set = arrival->set;
    if (set)
        put_hook_job(request->server, role, set, NULL, true, out);
    PUT_FIELDS(
        out, arrival_event,
        {.replaces = arrival->replaces,
         .dry_run = arrival->imagined ||
                    (!arrival->replaces && get_bool(request->body, KEY(submit_request, dry_run))),
         .next_member = set ? (int64_t)set->members.count + 1 : 1,
         .variables = arrival->variables,
         .submit_arguments = get_str(request->body, KEY(submit_request, submit_arguments))});
    put_props(out, KEY(arrival_event, attributes), arrival->input);
    put_list(out, KEY(arrival_event, members));
    vec_each(draft, arrival->drafts) {
        const char *entrance = queue_entrance(request->server, draft->queue);
        BEGIN_PART(out, NULL, arriving_member,
                   {draft->queue, entrance, .variables = draft->own_variables,
                    .generated = draft->generated});
        put_props(out, KEY(arriving_member, resources), &draft->asked);
        put_end(out);
    }
    put_end(out);
}

void arrival_describe(struct request *request, const struct arrival *arrival)
{
    struct writer *out = &request->reply;
    BEGIN_PART(out, KEY(trial_task, hooks), hooks_message, {.server = request->server->name});
    put_resources(out, KEY(hooks_message, definitions), &request->server->config.resources);
    put_end(out);
    BEGIN_PART(out, KEY(trial_task, event), event_message,
               event_of_request(request, hook_event_name(HOOK_QUEUEJOB)));
    put_arrival(request, request->role, arrival, out);
    put_end(out);
}

void arrival_put_admitted(struct request *request, const draft_list *drafts)
{
    struct writer *out = &request->reply;
    put_list(out, KEY(trial_outcome, members));
    vec_each(draft, drafts)
        PUT_PART(out, NULL, admitted_member,
                 {.queue = draft->shape->queue,
                  .select = props_get(&draft->shape->resources, "select"),
                  .walltime = props_get(&draft->shape->resources, "walltime")});
    put_end(out);
}

static bool add_revised(struct request *request, const struct arrival *arrival,
                        struct revised_member member, draft_list *revised, struct error *err)
{
    const draft_list *originals = arrival->drafts;
    AUTO_PROPS props changes = {0};
    int64_t from = member.from.given ? member.from.value : -1;
    if (from < 0 || (size_t)from >= originals->count)
        return fail_with(err, E_PROTOCOL, ": a verdict names no member");
    vec_push(revised, originals->items[from]);
    struct draft *draft = &revised->items[revised->count - 1];
    draft->asked = props_copy(&draft->asked);
    draft->generated = member.generated;
    if (member.after.given)
        draft->after = member.after.value;
    if (member.queue)
        draft->queue = *member.queue ? member.queue : NULL;
    return take_resources(request->server, member.changes, &changes, err) &&
           draft_revise(draft, &changes, member.changes, arrival->variables.size, err) &&
           (!changes.count || draft_vet(request, &draft->asked, err));
}

static bool has_room(const struct arrival *arrival, size_t count, struct error *err)
{
    const struct job *set = arrival->set ? arrival->set : &(struct job){0};
    if (count == 0)
        return fail_with(err, E_PROTOCOL, ": a verdict leaves no member");
    return job_has_room(set, arrival->replaces ? 0 : job_members_in_play(set), count, err);
}

static bool revise(struct request *request, const struct arrival *arrival,
                   const wire_value *verdict, struct error *err)
{
    struct job_verdict said = READ(job_verdict, verdict);
    wire_list members = as_list(said.members), warnings = as_list(said.warnings);
    draft_list revised = {0};
    if (!said.members)
        return true;
    bool valid =
        has_room(arrival, members.size, err) &&
        take_attributes(request->server, arrival->set ? &arrival->set->owner : request->user,
                        arrival->replaces ? arrival->set : NULL, verdict, arrival->input, err);
    for (size_t i = 0; valid && i < members.size; i++)
        valid = add_revised(request, arrival, READ(revised_member, &members.ptr[i]), &revised, err);
    drafts_free(request->server, arrival->drafts);
    *arrival->drafts = revised;
    for (size_t i = 0; i < warnings.size && i < MAX_MEMBERS; i++)
        request_warn(request, "%s", as_str(&warnings.ptr[i]));
    return valid;
}

bool arrival_revise(struct request *request, const struct arrival *arrival,
                    const wire_value *verdict, struct error *err)
{
    return hook_answer_check(verdict, SCHEMA(job_verdict), err) &&
           revise(request, arrival, verdict, err);
}

bool hooks_queuejob(struct request *request, const struct arrival *arrival, struct error *err)
{
    struct consultation asking =
        consult(request, hook_event_name(HOOK_QUEUEJOB), arrival->set, err);
    if (asking.task) {
        put_arrival(request, ROLE_MANAGER, arrival, &asking.task->frame);
        consult_send(request, asking.task);
    }
    return asking.verdict && revise(request, arrival, asking.verdict, err);
}
