#include "server/report/recent_exits.h"

#include "common/base/intern.h"

enum {
    /* Seconds' worth, at the highest rate at which jobs end. */
    MAX_EXITS = 1 << 15
};

struct job_exit job_exit_of(const struct job *job)
{
    struct job_exit ending = {
        .job = job->id, .exit_status = job->exit_status, .of_array = job->array != NULL};
    if (job->ending != ENDING_NATURAL)
        ending.deleted_by = job->deleted_by ? job->deleted_by : "Server";
    return ending;
}

static void ending_release(const struct job_exit *ending)
{
    intern_release_all(ending->owner, ending->deleted_by);
}

void recent_exits_on_event(struct server *server, const struct event *event)
{
    struct recent_exits *exits = server->exits;
    const struct job *job = event->job;
    if (event->kind != EVENT_JOB_FINISHED || !job->erased)
        return;
    AUTO_FREE char *owner = identity_owner_key(&job->owner);
    if (exits->ring.count < MAX_EXITS)
        vec_push(&exits->ring, (struct job_exit){0});
    struct job_exit *slot = &exits->ring.items[exits->noted++ % MAX_EXITS];
    ending_release(slot);
    *slot = job_exit_of(job);
    slot->owner = intern(owner);
    slot->deleted_by = intern(slot->deleted_by);
}

void recent_exits_free(struct recent_exits *exits)
{
    vec_each(ending, &exits->ring)
        ending_release(ending);
    vec_free(&exits->ring);
}

const struct job_exit *recent_exits_find(const struct recent_exits *exits, int64_t job,
                                         const struct identity *user)
{
    AUTO_STRINGS strings owners = identity_owner_keys(user);
    vec_each(ending, &exits->ring)
        if (ending->job == job && strings_contain(&owners, ending->owner))
            return ending;
    return NULL;
}
