#include "server/hooks/revision.h"

#include "server/admit/asked_change.h"
#include "server/hooks/arrival.h"
#include "server/hooks/catalog.h"
#include "server/hooks/consult.h"
#include "server/hooks/verdict.h"
#include "server/model/reservation.h"
#include "server/report/view.h"

typedef VEC(const struct member *) member_list;

struct review {
    struct request *request;
    const struct revision *revision;
    member_list affected;
    bool has_drafts; /* one for each of those */
};

static const struct draft *draft_of(const struct review *review, size_t index)
{
    return review->has_drafts ? &review->revision->drafts->items[index] : NULL;
}

/* NULL if the member is not being moved. */
static const char *destination(const struct review *review, size_t index)
{
    const struct draft *draft = draft_of(review, index);
    if (!draft || (!READ(alter_request, review->request->body).queue &&
                   text_equal(draft->queue, review->affected.items[index]->shape->queue)))
        return NULL;
    return draft->queue ? draft->queue : server_setting(review->request->server, "default_queue");
}

static void put_change(const struct review *review, size_t index, struct writer *out)
{
    const struct member *member = review->affected.items[index];
    const struct draft *draft = draft_of(review, index);
    const props *asked = draft ? &draft->asked : &member->shape->asked;
    AUTO_PROPS props changes = draft ? props_copy(review->revision->resources) : (props){0};
    vec_each(prop, asked)
        if (prop->value != props_get(&member->shape->asked, prop->name))
            props_set(&changes, prop->name, prop->value);
    const char *queue = destination(review, index);
    BEGIN_PART(out, NULL, changing_member,
               {member->number, queue, queue_entrance(review->request->server, queue),
                .select = props_get(asked, "select")});
    put_props(out, KEY(changing_member, resources), &changes);
    put_end(out);
}

/* Attributes are those of every member, so a change to them alone is shown for each too. */
static const wire_value *ask(const struct review *review, enum hook_event event, struct error *err)
{
    struct request *request = review->request;
    const struct job *job = review->revision->job;
    struct consultation asking = consult(request, hook_event_name(event), job, err);
    if (!asking.task)
        return asking.verdict;
    struct writer *out = &asking.task->frame;
    put_hook_job(request->server, ROLE_MANAGER, job, NULL, true, out);
    put_props(out, KEY(change_event, attributes), review->revision->input);
    put_list(out, KEY(change_event, members));
    for (size_t i = 0; i < review->affected.count; i++)
        put_change(review, i, out);
    put_end(out);
    consult_send(request, asking.task);
    return NULL;
}

static bool review_moves(const struct review *review, struct error *err)
{
    for (size_t i = 0; i < review->affected.count; i++)
        if (destination(review, i))
            return ask(review, HOOK_MOVEJOB, err) != NULL;
    return true;
}

static void draft_unchanged(struct review *review)
{
    vec_each(member, &review->affected)
        vec_push(review->revision->drafts,
                 (struct draft){.queue = (*member)->shape->queue,
                                .asked = props_copy(&(*member)->shape->asked),
                                .after = (*member)->after,
                                .own_walltime = (*member)->own_walltime});
    review->has_drafts = true;
}

static bool revise_member(struct review *review, size_t index, struct member_changes verdict,
                          struct error *err)
{
    struct request *request = review->request;
    const struct revision *revision = review->revision;
    bool running = job_is_running(revision->job);
    AUTO_PROPS props changes = {0};
    struct bytes variables;
    if (!take_resources(request->server, verdict, &changes, err))
        return false;
    if (!changes.count && !as_map(verdict.variables).size)
        return true;
    const char *fixed = running ? first_placement_resource(request->server, &changes) : NULL;
    if (fixed)
        return fail_with(err, E_RUNNING, " Resource_List.%s (set by a hook)", fixed);
    if (!review->has_drafts)
        draft_unchanged(review);
    struct draft *draft = &revision->drafts->items[index];
    vec_each(prop, &changes)
        if (running || review->affected.count == 1)
            props_set(revision->resources, prop->name, prop->value);
    const struct content_ref *stored = &review->affected.items[index]->program->variables;
    return draft_revise(draft, &changes, verdict, stored->size, err) &&
           asked_change(request->server, &draft->asked, &changes, err) &&
           draft_vet(request, &draft->asked, err) &&
           (!draft->variables || request_content(request, stored, &variables));
}

static bool review_changes(struct review *review, struct error *err)
{
    const struct revision *revision = review->revision;
    const wire_value *verdict = ask(review, HOOK_MODIFYJOB, err);
    if (!verdict || !take_attributes(review->request->server, &revision->job->owner, revision->job,
                                     verdict, revision->input, err))
        return false;
    wire_list members = as_list(READ(job_verdict, verdict).members);
    for (size_t i = 0; !revision->replaces && i < members.size && i < review->affected.count; i++)
        if (!revise_member(review, i, READ(member_changes, &members.ptr[i]), err))
            return false;
    return true;
}

static bool review_new_list(const struct review *review, struct error *err)
{
    const struct revision *revision = review->revision;
    struct arrival arrival = {.set = revision->job,
                              .replaces = true,
                              .input = revision->input,
                              .drafts = revision->drafts};
    return request_content(review->request, revision->variables, &arrival.variables) &&
           hooks_queuejob(review->request, &arrival, err);
}

static bool only_moves(const struct request *request, const struct revision *revision)
{
    return IS_MESSAGE(request->message, move_request) && !revision->input->count &&
           !revision->resources->count && !READ(alter_request, request->body).members;
}

bool hooks_revise(struct request *request, const struct revision *revision, struct error *err)
{
    unsigned events = request->server->config.hook_events;
    if (only_moves(request, revision))
        events &= HOOK_MOVEJOB;
    if (!revision->replaces)
        events &= ~(unsigned)HOOK_QUEUEJOB;
    else if (!revision->input->count)
        events &= HOOK_QUEUEJOB;
    if (!(events & (HOOK_QUEUEJOB | HOOK_MODIFYJOB | HOOK_MOVEJOB)))
        return true;
    if (request->waiting)
        return fail_code(err, E_HOOK);

    struct review review = {request, revision, {0}, !revision->replaces && revision->drafts->count};
    vec_each(member, &revision->job->members)
        if (member->state == MEMBER_IN_PLAY && (!revision->only || member == revision->only))
            vec_push(&review.affected, member);
    bool accepted = review.affected.count &&
                    (!(events & HOOK_MOVEJOB) || review_moves(&review, err)) &&
                    (!(events & HOOK_MODIFYJOB) || review_changes(&review, err)) &&
                    (!(events & HOOK_QUEUEJOB) || review_new_list(&review, err));
    vec_free(&review.affected);
    return accepted;
}
