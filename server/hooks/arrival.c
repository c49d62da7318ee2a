#include "server/hooks/arrival.h"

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
    put_bool(out, "replaces", arrival->replaces);
    put_bool(out, "dry_run",
             arrival->imagined ||
                 (!arrival->replaces && get_bool(request->body, KEY(submit_request, dry_run))));
    put_int(out, "next_member", set ? (int64_t)set->members.count + 1 : 1);
    put_props(out, "attributes", arrival->input);
    put_bytes(out, "variables", arrival->variables.data, arrival->variables.size);
    put_str(out, "submit_arguments", get_str(request->body, KEY(submit_request, submit_arguments)));
    put_list(out, "members");
    vec_each(draft, arrival->drafts) {
        put_map(out, NULL);
        put_str(out, "queue", draft->queue);
        put_str(out, "entrance", queue_entrance(request->server, draft->queue));
        put_props(out, "resources", &draft->asked);
        put_bool(out, "generated", draft->generated);
        put_end(out);
    }
    put_end(out);
}

void arrival_describe(struct request *request, const struct arrival *arrival)
{
    struct writer *out = &request->reply;
    put_map(out, KEY(trial_task, hooks));
    put_str(out, "server", request->server->name);
    put_resources(out, "definitions", &request->server->config.resources);
    put_end(out);
    put_map(out, KEY(trial_task, event));
    put_str(out, "event", hook_event_name(HOOK_QUEUEJOB));
    put_requestor(request, out);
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
                        const wire_value *member, draft_list *revised, struct error *err)
{
    const draft_list *originals = arrival->drafts;
    AUTO_PROPS props changes = {0};
    int64_t from = get_int(member, "from", -1);
    if (from < 0 || (size_t)from >= originals->count)
        return fail_with(err, E_PROTOCOL, ": a verdict names no member");
    vec_push(revised, originals->items[from]);
    struct draft *draft = &revised->items[revised->count - 1];
    draft->asked = props_copy(&draft->asked);
    draft->generated = get_bool(member, "generated");
    draft->after = get_int(member, "after", draft->after);
    if (get_str(member, "queue"))
        draft->queue = *get_text(member, "queue") ? get_str(member, "queue") : NULL;
    return take_resources(request->server, member, &changes, err) &&
           draft_revise(draft, &changes, member, arrival->variables.size, err) &&
           (!changes.count || draft_vet(request, &draft->asked, err));
}

static bool has_room(const struct arrival *arrival, size_t count, struct error *err)
{
    const struct job *set = arrival->set ? arrival->set : &(struct job){0};
    if (count == 0)
        return fail_with(err, E_PROTOCOL, ": a verdict leaves no member");
    return job_has_room(set, arrival->replaces ? 0 : job_members_in_play(set), count, err);
}

bool arrival_revise(struct request *request, const struct arrival *arrival,
                    const wire_value *verdict, struct error *err)
{
    wire_list members = get_list(verdict, "members");
    draft_list revised = {0};
    if (!get(verdict, "members"))
        return true;
    bool valid =
        has_room(arrival, members.size, err) &&
        take_attributes(request->server, arrival->set ? &arrival->set->owner : request->user,
                        arrival->replaces ? arrival->set : NULL, verdict, arrival->input, err);
    for (size_t i = 0; valid && i < members.size; i++)
        valid = add_revised(request, arrival, &members.ptr[i], &revised, err);
    drafts_free(request->server, arrival->drafts);
    *arrival->drafts = revised;
    wire_list warnings = get_list(verdict, "warnings");
    for (size_t i = 0; i < warnings.size && i < MAX_MEMBERS; i++)
        if (as_str(&warnings.ptr[i]))
            request_warn(request, "%s", as_str(&warnings.ptr[i]));
    return valid;
}

bool hooks_queuejob(struct request *request, const struct arrival *arrival, struct error *err)
{
    struct consultation asking =
        consult(request, hook_event_name(HOOK_QUEUEJOB), arrival->set, err);
    if (asking.task) {
        put_arrival(request, ROLE_MANAGER, arrival, &asking.task->frame);
        consult_send(request, asking.task);
    }
    return asking.verdict && arrival_revise(request, arrival, asking.verdict, err);
}
