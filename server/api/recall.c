#include "server/api/recall.h"

#include <inttypes.h>

#include "common/pbs/duration.h"
#include "common/proto/recall.h"
#include "server/api/targets.h"
#include "server/jobs/paths.h"
#include "server/model/shape.h"
#include "server/request/access.h"
#include "server/request/history.h"
#include "server/store/contents.h"

enum {
    /* Of the members' variables in one reply. They must all fit in the cache of contents at once.
     */
    MAX_VARIABLES_SIZE = 8 << 20
};

/* Not even a manager may, who would run the owner's script with a manager's rights. */
static bool find_own(struct request *request, const char *id, struct target *target,
                     struct error *err)
{
    if (!target_find(request, id, target, err))
        return false;
    if (target->id.form == JOBID_SUBJOBS && target_next_subjob(target, -1) < 0)
        return fail_code(err, E_UNKNOWN_JOB);
    return identity_owns(request->user, target->job) ||
           fail_with(err, E_UNAUTHORIZED, "(only its owner may read a job's script)");
}

/* False also while the request waits. */
static bool read_content(struct request *request, const struct content_ref *ref, struct bytes *body,
                         struct error *err)
{
    return (request_content(request, ref, body) && body->size == ref->size) ||
           fail_with(err, E_SYSTEM, ": the database has lost the script or the variables of");
}

/* The map of the program's command, and its script unless it has none. */
static struct message *read_program(struct request *request, const struct program *program,
                                    struct bytes *script, struct error *err)
{
    struct bytes command;
    bool at_hand = read_content(request, &program->command, &command, err);
    if (!read_content(request, &program->script, script, err) || !at_hand)
        return NULL;
    struct message *decoded = message_decode(command.data, command.size, err);
    bool has_script = decoded && get_bool(decoded->body, "has_script");
    script->data = !has_script ? NULL : script->size ? script->data : "";
    return decoded;
}

bool handle_script(struct request *request, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    struct script_reply reply;
    int64_t index = INDEX_NONE;
    if (!find_own(request, READ(script_request, request->body).id, &target, err) ||
        !target_single(&target, &index, err))
        return false;
    const struct run *run = history_run(request, target.job, index);
    AUTO_MESSAGE struct message *command =
        read_program(request, job_shown_member(target.job, run)->program, &reply.script, err);
    if (command && !request->waiting)
        PUT_FIELDS(&request->reply, script_reply, reply);
    return command != NULL;
}

/* qalter -N makes the default paths explicit. They have this job's number in them. */
static bool is_default_path(const struct job *job, enum job_attribute which, const char *path)
{
    if (which != JOB_OUTPUT_PATH && which != JOB_ERROR_PATH)
        return false;
    const char *folder = job_attribute(job, JOB_SUBMIT_DIRECTORY);
    AUTO_FREE char *start = xasprintf("%s:%s/", job->owner.host, folder[1] ? folder : "");
    AUTO_FREE char *end = xasprintf(".%c%" PRId64 "%s", which == JOB_OUTPUT_PATH ? 'o' : 'e',
                                    job->id, job->array ? "." INDEX_MARK : "");
    return text_starts_with(path, start) && basename(path) == path + strlen(start) &&
           strlen(path) > strlen(end) && text_equal(path + strlen(path) - strlen(end), end);
}

static void put_attributes(const struct job *job, const struct member *member, struct writer *out)
{
    put_map(out, KEY(recall_reply, attributes));
    vec_each(prop, &job->attributes) {
        const struct attribute *attribute = attribute_find(KIND_JOB, prop->name);
        enum job_attribute which = attribute - job_attributes;
        if (attribute->set_by == ROLE_OWNER && which != JOB_EXECUTION_TIME &&
            which != JOB_WORKING_DIRECTORY && !is_default_path(job, which, prop->value))
            put_str(out, prop->name, prop->value);
    }
    put_str(out, job_attributes[JOB_WORKING_DIRECTORY].name, member_directory(job, member));
    put_end(out);
}

static void put_shared_paths(const struct server *server, const struct job *job, struct writer *out)
{
    static const enum job_attribute paths[] = {JOB_OUTPUT_PATH, JOB_ERROR_PATH};
    put_list(out, KEY(recall_reply, shared_paths));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (job_shares_file(server, job, paths[i]))
            put_str(out, NULL, job_attributes[paths[i]].name);
    put_end(out);
}

/* What the owner could not ask for came from a hook or an operator, and must come from them again.
 */
static bool is_owners(const struct server *server, const struct job *job,
                      const struct member *member, const char *name)
{
    const struct resource *resource = resource_find(&server->config.resources, name);
    if (resource && resource->flags & (RESOURCE_READ_ONLY | RESOURCE_INVISIBLE))
        return false;
    return !text_equal(name, "walltime") || member->own_walltime ||
           !job_attribute(job, JOB_WALLTIME_FORMULA);
}

static const struct content_ref *common_variables(const struct program *program)
{
    return program->common_variables.size ? &program->common_variables : &program->variables;
}

/* A member's variables are some of the common ones, in their order, and then its own. */
static void put_own_variables(struct server *server, const struct program *program,
                              struct writer *out)
{
    struct bytes common, all;
    content_get(server, common_variables(program), &common);
    content_get(server, &program->variables, &all);
    const char *other = common.data, *common_end = common.data + common.size;
    put_list(out, KEY(recalled_member, variables));
    for (const char *entry = all.data; entry < all.data + all.size; entry += strlen(entry) + 1) {
        while (other < common_end && !text_equal(entry, other))
            other += strlen(other) + 1;
        if (other >= common_end && *entry)
            put_str(out, NULL, entry);
    }
    put_end(out);
}

static void put_member(struct server *server, const struct job *job, const struct member *member,
                       struct writer *out)
{
    BEGIN_PART(out, NULL, recalled_member, {.queue = member->first_queue});
    put_map(out, KEY(recalled_member, words));
    vec_each(prop, &member->shape->asked)
        if (is_owners(server, job, member, prop->name))
            put_str(out, prop->name, prop->value);
    put_str(out, "name", member->name);
    put_str(out, "on", member->on);
    if (member->after)
        put_str(out, "after", duration_format(member->after).text);
    put_end(out);
    if (member->program->common_variables.size)
        put_own_variables(server, member->program, out);
    put_end(out);
}

/* The first after the member of that number that belongs in a new job, or NULL. */
static const struct member *next_member(const struct job *job, int64_t number)
{
    for (const struct member *member; (member = job_member(job, ++number));)
        if (member->state != MEMBER_WITHDRAWN && member->state != MEMBER_REPLACED &&
            !member->copy_of)
            return member;
    return NULL;
}

static bool same_content(const struct content_ref *a, const struct content_ref *b)
{
    return memcmp(a->hash, b->hash, sizeof a->hash) == 0;
}

static bool go_together(const struct member *one, const struct member *other)
{
    const struct program *a = one->program, *b = other->program;
    return same_content(&a->script, &b->script) && same_content(&a->command, &b->command) &&
           same_content(common_variables(a), common_variables(b)) &&
           text_equal(one->directory, other->directory);
}

/* Asks for the variables of the members that go with `first`. `beyond` is the next, or NULL. */
static bool gather_members(struct request *request, const struct job *job,
                           const struct member *first, const struct member **beyond,
                           struct error *err)
{
    const struct member *member = first;
    bool at_hand = true;
    for (size_t size = 0; member && go_together(first, member) && size < MAX_VARIABLES_SIZE;
         member = next_member(job, member->number)) {
        const struct program *program = member->program;
        at_hand &= read_content(request, &program->variables, &(struct bytes){0}, err);
        size += program->common_variables.size ? program->variables.size : 0;
    }
    *beyond = member;
    return at_hand;
}

bool handle_recall(struct request *request, struct error *err)
{
    struct recall_request asked = READ(recall_request, request->body);
    AUTO_TARGET struct target target = {0};
    struct recall_reply reply = {0};
    struct writer *out = &request->reply;
    if (!find_own(request, asked.id, &target, err))
        return false;
    const struct job *job = target.job;
    const struct member *beyond = NULL,
                        *first = asked.from >= 0 && asked.from < (int64_t)job->members.count
                                     ? next_member(job, asked.from)
                                     : NULL;
    if (!first)
        return fail_with(err, E_INVALID_REQUEST, ": no member is left of");
    bool at_hand = gather_members(request, job, first, &beyond, err);
    at_hand &= read_content(request, common_variables(first->program), &reply.variables, err);
    AUTO_MESSAGE struct message *command =
        read_program(request, first->program, &reply.script, err);
    if (!command || !at_hand)
        return false;
    reply.arguments = get(command->body, "arguments");
    reply.next = beyond ? beyond->number - 1 : 0;
    PUT_FIELDS(out, recall_reply, reply);
    put_attributes(job, first, out);
    put_shared_paths(request->server, job, out);
    put_list(out, KEY(recall_reply, members));
    for (const struct member *member = first; member != beyond;
         member = next_member(job, member->number))
        put_member(request->server, job, member, out);
    put_end(out);
    return true;
}
