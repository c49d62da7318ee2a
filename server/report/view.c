#include "server/report/view.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "common/pbs/duration.h"
#include "common/proto/requests.h"
#include "server/jobs/accrual.h"
#include "server/jobs/depend.h"
#include "server/jobs/paths.h"
#include "server/jobs/retries.h"
#include "server/model/preemption.h"
#include "server/report/comment.h"
#include "server/report/estimates.h"
#include "server/report/fallback_words.h"
#include "server/report/usage.h"
#include "server/request/access.h"
#include "server/store/contents.h"

/* One attribute on its way out. */
struct field {
    const struct view *view;
    struct server *server;
    const struct job *job;
    const struct run *placed; /* the run, if it has been given nodes */
    const struct member *member;
    const struct shape *shape;
    struct message *command; /* decoded when it is first needed */
    struct writer *out;
    const char *name;
};

/* Each of these leaves the attribute out for NULL or 0. */

static void put_taken(const struct field *field, char *text)
{
    put_str(field->out, field->name, text);
    free(text);
}

static void put_moment(const struct field *field, int64_t time)
{
    if (time)
        put_time(field->out, field->name, time);
}

static void put_count(const struct field *field, int64_t number)
{
    if (number)
        put_int(field->out, field->name, number);
}

static bool is_of_command(enum job_attribute which)
{
    return which == JOB_SUBMIT_ARGUMENTS || which == JOB_EXECUTABLE || which == JOB_ARGUMENT_LIST;
}

static void select_attribute(struct selection *selection, enum job_attribute which)
{
    selection->items[selection->count++] = which;
    selection->variables |= which == JOB_VARIABLE_LIST;
    selection->command |= is_of_command(which);
    selection->estimated |= which == JOB_ESTIMATED;
    selection->commented |= which == JOB_COMMENT;
    selection->costly |= which == JOB_RESOURCE_LIST || which == JOB_COMMENT;
}

struct selection selection_of(const wire_value *names)
{
    struct selection selection = {0};
    bool named[JOB_ATTRIBUTE_COUNT] = {0};
    wire_each(name, as_list(names)) {
        const struct attribute *attribute = attribute_find(KIND_JOB, as_str(name));
        if (attribute)
            named[attribute - job_attributes] = true;
    }
    for (enum job_attribute which = 0; which < JOB_ATTRIBUTE_COUNT; which++)
        if (!names || named[which])
            select_attribute(&selection, which);
    return selection;
}

/* Every attribute that needs no contents. */
static struct selection selection_in_memory(void)
{
    struct selection selection = {0};
    for (enum job_attribute which = 0; which < JOB_ATTRIBUTE_COUNT; which++)
        if (which != JOB_VARIABLE_LIST && !is_of_command(which))
            select_attribute(&selection, which);
    return selection;
}

bool may_view_all(const struct request *request)
{
    return request->role >= ROLE_OPERATOR ||
           is_true(server_setting(request->server, "query_other_jobs"));
}

static bool may_read(const struct view *view, enum job_attribute which)
{
    const struct attribute *attribute = &job_attributes[which];
    if (attribute->flags & ATTR_HIDDEN)
        return false;
    if (attribute->read_by == ROLE_OWNER)
        return view->request->role >= ROLE_MANAGER || identity_owns(view->request->user, view->job);
    return view->request->role >= attribute->read_by;
}

size_t view_gather(const struct view *view, const struct selection *selection)
{
    /* A page is gathered whole before it is written, which gives these time to arrive. */
    __builtin_prefetch(view->job->members.items);
    __builtin_prefetch(view->job->attributes.items);

    if (!selection->variables && !selection->command)
        return 0;
    const struct program *program = job_shown_member(view->job, view->run)->program;
    struct bytes body;
    size_t size = 0;
    if (selection->variables && may_read(view, JOB_VARIABLE_LIST)) {
        request_content(view->request, &program->variables, &body);
        size += program->variables.size;
    }
    if (selection->command && may_read(view, JOB_SUBMIT_ARGUMENTS)) {
        request_content(view->request, &program->command, &body);
        size += program->command.size;
    }
    return size;
}

static void put_usage(const struct field *field)
{
    if (!field->placed)
        return;
    struct usage_list used = usage_list(field->placed);
    put_map(field->out, field->name);
    vec_each(item, &used)
        value_put(field->out, item->name, item->type, item->text);
    put_end(field->out);
}

void put_resource_list(const struct view *view, struct writer *out, const struct shape *shape)
{
    put_map(out, job_attributes[JOB_RESOURCE_LIST].name);
    vec_each(prop, &shape->resources) {
        const struct resource *resource =
            resource_find(&view->request->server->config.resources, prop->name);
        bool typed = resource && (resource->type == TYPE_LONG || resource->type == TYPE_FLOAT);
        if (!resource || !(resource->flags & RESOURCE_INVISIBLE) ||
            view->request->role >= ROLE_OPERATOR)
            value_put(out, prop->name, typed ? resource->type : TYPE_STRING, prop->value);
    }
    put_end(out);
}

static char *array_state_count(const struct job *job)
{
    int64_t queued = rangeset_size(&job->array->remaining) + (int64_t)job->waiting_runs;
    int64_t running = (int64_t)job->active_runs;
    return xasprintf("Queued:%" PRId64 " Running:%" PRId64 " Exiting:0 Expired:%" PRId64, queued,
                     running, rangeset_size(&job->array->submitted) - queued - running);
}

static char *array_remaining(const struct job *job)
{
    AUTO_RANGESET rangeset remaining = rangeset_copy(&job->array->remaining);
    table_each(run, job->waiting_runs ? job->runs : NULL)
        if (run->state == RUN_WAITING || run->state == RUN_PREEMPTING)
            rangeset_add(&remaining, run->index);
    return remaining.count ? rangeset_format(&remaining) : xstrdup("-");
}

char view_state_letter(const struct view *view)
{
    int64_t status = 0;
    enum job_state state = view->job->state;
    if (run_is_under_way(view->run) && view->run->hook_ask) /* its start may yet be withdrawn */
        return job_state_letter(JOB_QUEUED);
    if (view->index < 0 || state == JOB_FINISHED)
        return job_state_letter(state);
    if (run_is_under_way(view->run))
        return job_state_letter(view->run->state == RUN_SUSPENDED ? JOB_SUSPENDED : JOB_RUNNING);
    if (view_has_ended(view, &status))
        return 'X';
    if (subjob_holds(view->job, view->index, view->run) ||
        subjob_is_awaiting(view->job, view->index))
        return job_state_letter(JOB_HELD);
    return job_state_letter(state == JOB_BEGUN ? JOB_QUEUED : state);
}

static int ended_substate(const struct view *view)
{
    int64_t status = 0;
    view_has_ended(view, &status);
    if (view->job->ending == ENDING_ABORTED)
        return 92;
    bool deleted = view->index < 0 ? view->job->ending == ENDING_DELETED
                                   : !view->run || view->run->action == ACTION_DELETE;
    return deleted ? 91 : status ? 93 : 92;
}

static unsigned own_holds(const struct view *view)
{
    return view->index < 0 ? 0 : subjob_holds(view->job, view->index, view->run);
}

/* PBS's numbers. */
static int view_substate(const struct view *view)
{
    const char *comment = job_attribute(view->job, JOB_COMMENT);
    switch (view_state_letter(view)) {
    case 'H':
        return (depends_block(view->job) || subjob_is_awaiting(view->job, view->index)) &&
                       !view->job->holds && !own_holds(view)
                   ? 22
                   : 20;
    case 'W':
        return comment && text_starts_with(comment, STAGEIN_FAILED) ? 37 : 30;
    case 'R':
        return view->run && view->run->state == RUN_ORDERED ? 41 : 42;
    case 'S':
        return run_waits_to_resume(view->run) ? 45 : 43;
    case 'B':
        return 70;
    case 'Q':
        return 10;
    default:
        return ended_substate(view);
    }
}

/* This and put_of_command need the contents that view_gather asks for. */
static void put_variables(const struct field *field)
{
    struct writer *out = field->out;
    AUTO_BUF struct buf name = {0};
    struct bytes variables;
    content_get(field->server, &field->member->program->variables, &variables);
    put_map(out, field->name);
    for (const char *entry = variables.data; entry < variables.data + variables.size;
         entry += strlen(entry) + 1) {
        const char *equals = strchr(entry, '=');
        if (!equals)
            continue;
        buf_resize(&name, 0);
        buf_add(&name, entry, (size_t)(equals - entry));
        if (!text_equal(name.data, "PBS_O_QUEUE") && !text_equal(name.data, "PBS_O_HOST"))
            put_str(out, buf_text(&name), equals + 1);
    }
    put_str(out, "PBS_O_QUEUE", field->member->first_queue);
    put_str(out, "PBS_O_HOST", field->job->owner.host);
    put_end(out);
}

static void add_tag(struct buf *out, const char *opening, const char *element)
{
    buf_add_text(out, opening);
    buf_add_text(out, element);
    buf_add_char(out, '>');
}

/* PBS shows a command and its arguments as XML elements. */
static void add_element(struct buf *out, const char *element, const char *text)
{
    static const char special[] = "<>&\"'";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"};
    add_tag(out, "<jsdl-hpcpa:", element);
    while (*text) {
        size_t span = strcspn(text, special);
        buf_add(out, text, span);
        text += span;
        if (*text)
            buf_add_text(out, entities[strchr(special, *text++) - special]);
    }
    add_tag(out, "</jsdl-hpcpa:", element);
}

static void put_of_command(struct field *field, enum job_attribute which)
{
    /* More than this would not fit in a reply once it is marked up. */
    const size_t most_shown = 1 << 20;
    AUTO_BUF struct buf text = {0};
    struct bytes body;
    struct error err;
    if (!field->command && content_get(field->server, &field->member->program->command, &body))
        field->command = message_decode(body.data, body.size, &err);
    const wire_value *command = field->command ? field->command->body : NULL;
    wire_list words = get_list(command, "arguments");
    size_t first_argument = get_bool(command, "has_script") ? 0 : 1;
    if (which == JOB_SUBMIT_ARGUMENTS)
        buf_add_text(&text, get_text(command, "submit_arguments"));
    if (which == JOB_EXECUTABLE && first_argument && words.size)
        add_element(&text, "Executable", as_str(words.ptr));
    for (size_t i = first_argument;
         which == JOB_ARGUMENT_LIST && i < words.size && text.size < most_shown; i++)
        add_element(&text, "Argument", as_str(&words.ptr[i]));
    buf_resize(&text, text.size < most_shown ? text.size : most_shown);
    if (text.size)
        put_str(field->out, field->name, buf_text(&text));
}

static void put_of_accrual(const struct field *field, enum job_attribute which)
{
    const struct server *server = field->server;
    const struct run *run = field->view->run;
    if (!server->accruals->enabled)
        return;
    if (which == JOB_ACCRUE_TYPE)
        put_int(field->out, field->name, job_accrue_type(server, field->job, run));
    else
        put_str(field->out, field->name,
                duration_format(job_eligible_time(server, field->job, run)).text);
}

/* Each group hands an attribute that is not its own to the one above it. */

static void put_of_identity(struct field *field, enum job_attribute which)
{
    const struct job *job = field->job;
    switch (which) {
    case JOB_OWNER:
        return put_taken(field, identity_format(&job->owner));
    case JOB_EUSER:
    case JOB_EGROUP:
        return put_str(field->out, field->name,
                       which == JOB_EUSER ? job->owner.user : job->owner.group);
    case JOB_SERVER:
        return put_str(field->out, field->name, field->server->name);
    case JOB_SUBMIT_HOST:
        return put_str(field->out, field->name, job->owner.host);
    case JOB_HASHNAME:
        return put_taken(field,
                         field->placed ? job_id(field->server, job, field->view->index) : NULL);
    case JOB_QUEUE_RANK:
        return put_count(field, job->rank);
    case JOB_OUTPUT_PATH:
    case JOB_ERROR_PATH:
        return put_taken(
            field, job_shown_path(field->server, job, field->view->run, which, field->view->index));
    default:
        return value_put(field->out, field->name, job_attributes[which].type,
                         job_attribute(job, which));
    }
}

/* A run's own select has all of the nodes that it has to itself. */
static const char *select_as_asked(const struct shape *shape, const struct member *member)
{
    bool is_members =
        member && (props_equal(&shape->asked, &member->shape->asked) || shape_is_exclusive(shape));
    return (is_members ? member->shape : shape)->select;
}

static void put_of_member(struct field *field, enum job_attribute which)
{
    const struct job *job = field->job;
    switch (which) {
    case JOB_QUEUE:
        return put_str(field->out, field->name, field->shape->queue);
    case JOB_RESOURCE_LIST:
        return put_resource_list(field->view, field->out, field->shape);
    case JOB_SCHEDSELECT:
        return put_str(field->out, field->name, select_as_asked(field->shape, field->member));
    case JOB_QUEUE_TYPE: {
        const struct queue *queue = queue_find(field->server, field->shape->queue);
        put_str(field->out, field->name, queue && queue_routes(queue) ? "R" : "E");
        return;
    }
    case JOB_SET:
        return put_taken(field, job_is_set(job) ? job_id(field->server, job, INDEX_NONE) : NULL);
    case JOB_SET_SIZE:
        return put_count(field, job_is_set(job) ? (int64_t)job_set_size(job) : 0);
    case JOB_SET_MEMBER:
        return put_count(
            field, job_is_set(job) &&
                           (field->placed ||
                            (job->winner && (job->finished || !job_keeps_members(field->server, job,
                                                                                 field->member))))
                       ? field->member->number
                       : 0);
    case JOB_WORKING_DIRECTORY:
        return put_str(field->out, field->name, member_directory(job, field->member));
    case JOB_RETRY:
        return put_str(field->out, field->name,
                       job_attribute(job, which) ? job_attribute(job, which)
                                                 : job_retry(field->server, job, field->member));
    case JOB_VARIABLE_LIST:
        return put_variables(field);
    case JOB_SUBMIT_ARGUMENTS:
    case JOB_EXECUTABLE:
    case JOB_ARGUMENT_LIST:
        return put_of_command(field, which);
    default:
        return put_of_identity(field, which);
    }
}

static void put_of_state(struct field *field, enum job_attribute which)
{
    const struct view *view = field->view;
    const struct job *job = field->job;
    int64_t status = 0;
    switch (which) {
    case JOB_STATE:
        return put_str(field->out, field->name, (char[]){view_state_letter(view), '\0'});
    case JOB_SUBSTATE:
        return put_int(field->out, field->name, view_substate(view));
    case JOB_HOLD_TYPES:
        return put_str(field->out, field->name, holds_format(job_holds(job)));
    case JOB_DEPEND:
        return put_taken(field, depends_format(field->server, job, true));
    case JOB_COMMENT:
        return put_taken(field, job_comment(field->server, job, view->index, view->run));
    case JOB_ESTIMATED:
        if (field->placed)
            put_soft_estimate(field->server, field->placed, field->out);
        else
            put_estimate(field->server, job, view->index, field->out);
        return;
    case JOB_EXIT_STATUS:
        if (view_has_ended(view, &status))
            put_int(field->out, field->name, status);
        return;
    case JOB_CTIME:
        return put_moment(field, job->created);
    case JOB_MTIME:
        return put_moment(field, job->modified);
    case JOB_QTIME:
        return put_moment(field, job->queued);
    case JOB_ETIME:
        return put_moment(field, job->eligible_ms / 1000);
    case JOB_ELIGIBLE_TIME:
    case JOB_ACCRUE_TYPE:
        return put_of_accrual(field, which);
    case JOB_HISTORY_TIMESTAMP:
        return put_count(field, view->index >= 0 && view->run ? view->run->ended : job->finished);
    default:
        return put_of_member(field, which);
    }
}

/* Its hooks see it with its nodes. */
static bool waits_for_victims(const struct run *run)
{
    return run->state == RUN_PREEMPTING && !run->hook_ask;
}

static void put_released_list(const struct field *field)
{
    const char *released = run_preemption(field->placed)->released;
    if (!released || field->placed->state != RUN_SUSPENDED)
        return;
    put_map(field->out, field->name);
    vec_each(prop, &field->shape->resources) {
        const struct resource *resource =
            resource_find(&field->server->config.resources, prop->name);
        if (resource && resource_is_released(prop->name, released))
            value_put(field->out, prop->name, resource->type, prop->value);
    }
    put_end(field->out);
}

static void put_of_preemption(struct field *field, enum job_attribute which)
{
    const struct run *run = field->view->run;
    const struct preemption *fate = run_preemption(run);
    switch (which) {
    case JOB_PTIME:
        return put_moment(field,
                          run && (run->state != RUN_RUNNING || fate->under_way) ? fate->time : 0);
    case JOB_RESOURCES_RELEASED:
        return put_taken(field, run_resources_released(field->server, run));
    case JOB_RELEASED_LIST:
        return put_released_list(field);
    default:
        return put_of_state(field, which);
    }
}

static void put_of_run(struct field *field, enum job_attribute which)
{
    const struct run *run = field->placed;
    const struct array *array = field->view->index < 0 ? field->job->array : NULL;
    switch (which) {
    case JOB_RESOURCES_USED:
        return put_usage(field);
    case JOB_EXEC_HOST:
        return put_taken(field, run ? run_exec_host(field->server, run) : NULL);
    case JOB_EXEC_VNODE:
        return put_taken(field, run ? run_exec_vnode(field->server, run) : NULL);
    case JOB_STIME:
        return put_moment(field, run ? run->started : array ? array->begun : 0);
    case JOB_OBITTIME:
        return put_moment(field, run                     ? run->ended
                                 : array && array->begun ? field->job->finished
                                                         : 0);
    case JOB_SESSION_ID:
        return put_count(field, run ? run->session : 0);
    case JOB_JOBDIR:
        return put_str(field->out, field->name, run ? run->jobdir : NULL);
    case JOB_RUN_COUNT:
    case JOB_RUN_VERSION:
        return put_count(field, field->view->run
                                    ? field->view->run->number - waits_for_victims(field->view->run)
                                    : 0);
    case JOB_STAGEOUT_STATUS:
        if (run && run->state == RUN_ENDED)
            put_int(field->out, field->name, run->delivered);
        return;
    default:
        return put_of_preemption(field, which);
    }
}

static void put_of_array(struct field *field, enum job_attribute which)
{
    const struct job *job = field->job;
    bool subjob = field->view->index >= 0, parent = job->array && !subjob;
    switch (which) {
    case JOB_ARRAY:
        return put_str(field->out, field->name, parent ? "True" : NULL);
    case JOB_ARRAY_STATE_COUNT:
        return put_taken(field, parent ? array_state_count(job) : NULL);
    case JOB_ARRAY_REMAINING:
        return put_taken(field, parent ? array_remaining(job) : NULL);
    case JOB_ARRAY_ID:
        return put_taken(field, subjob ? job_id(field->server, job, INDEX_NONE) : NULL);
    case JOB_ARRAY_INDEX:
        if (subjob)
            put_int(field->out, field->name, field->view->index);
        return;
    case JOB_HOLD_TYPES:
        if (own_holds(field->view))
            put_str(field->out, field->name, holds_format(own_holds(field->view)));
        else if (!subjob)
            put_of_run(field, which);
        return;
    case JOB_ARRAY_SUBMITTED:
    case JOB_MAX_RUN_SUBJOBS:
    case JOB_CHECKPOINT:
    case JOB_DEPEND:
    case JOB_SUBMIT_ARGUMENTS:
        if (!subjob)
            put_of_run(field, which);
        return;
    default:
        return put_of_run(field, which);
    }
}

void view_put(const struct view *view, const struct selection *selection, struct writer *out)
{
    const struct run *placed =
        view->run && view->run->sites.count && !waits_for_victims(view->run) ? view->run : NULL;
    const struct member *member = job_shown_member(view->job, view->run);
    struct field field = {.view = view,
                          .server = view->request->server,
                          .job = view->job,
                          .placed = placed,
                          .member = member,
                          .shape = placed ? placed->shape : member->shape,
                          .out = out};
    put_map(out, KEY(listed_job, attributes));
    for (size_t i = 0; i < selection->count; i++) {
        enum job_attribute which = selection->items[i];
        if (!may_read(view, which))
            continue;
        field.name = job_attributes[which].name;
        put_of_array(&field, which);
    }
    put_end(out);
    message_free(field.command);
}

static const char *view_member_state(const struct view *view, const struct member *member)
{
    const struct job *job = view->job;
    int64_t status = 0;
    const struct server *server = view->request->server;
    bool sets_aside = member->state == MEMBER_IN_PLAY &&
                      job_keeps_members(server, job, job_shown_member(job, view->run));
    const char *state = member_fallback_state(server, job, view->run, member);
    if (state && !(job->array && view->index < 0 && member->ran))
        return state;
    if (view->index >= 0 && view->run && view->run->member)
        return view->run->member != member->number
                   ? (sets_aside && run_is_active(view->run) ? "set-aside" : "deleted")
               : view_has_ended(view, &status) ? "finished"
               : run_is_under_way(view->run)   ? "running"
                                               : "queued";
    if (member->state != MEMBER_IN_PLAY)
        return "deleted";
    if (view_has_ended(view, &status))
        return member->ran && view->index < 0 ? "finished" : "deleted";
    table_each(run, view->index < 0 ? job->runs : NULL)
        if (run_is_under_way(run) && run->member == member->number)
            return "running";
    return sets_aside && job_is_running(job) ? "set-aside" : "queued";
}

void view_put_members(const struct view *view, struct writer *out)
{
    put_list(out, KEY(listed_job, members));
    vec_each(member, &view->job->members) {
        AUTO_FREE char *present =
            view->index < 0 ? member_comment(view->request->server, view->job, member) : NULL;
        AUTO_FREE char *comment = member_story(view->job, view->run, member, present);
        AUTO_FREE char *after = member->after ? xstrdup(duration_format(member->after).text) : NULL;
        BEGIN_PART(out, NULL, listed_member,
                   {.member = member->number,
                    .name = member->name,
                    .state = view_member_state(view, member),
                    .queue = member->shape->queue,
                    .on = member->on,
                    .after = after});
        put_resource_list(view, out, member->shape);
        put_str(out, KEY(listed_member, comment), comment);
        put_end(out);
    }
    put_end(out);
}

bool view_has_ended(const struct view *view, int64_t *exit_status)
{
    if (view->index < 0) {
        *exit_status = view->job->exit_status;
        return view->job->finished != 0;
    }
    *exit_status = view->run ? view->run->exit_status : EXIT_STATUS_NEVER_RAN;
    return view->run ? view->run->state == RUN_ENDED
                     : !rangeset_contains(&view->job->array->remaining, view->index);
}

void put_hook_job(struct server *server, enum role role, const struct job *job,
                  const struct run *run, bool with_members, struct writer *out)
{
    struct request reader = {.server = server, .user = &job->owner, .role = role};
    struct view view = {.request = &reader, .job = job, .index = run ? run->index : INDEX_NONE};
    struct selection selection = selection_in_memory();
    AUTO_FREE char *id = job_id(server, job, view.index);
    view.run = run || job->array ? run : job->runs;
    BEGIN_PART(out, "job", listed_job, {.id = id});
    view_put(&view, &selection, out);
    if (with_members)
        view_put_members(&view, out);
    put_end(out);
}
