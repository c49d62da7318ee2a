#include "server/report/feed.h"

#include "common/base/intern.h"
#include "server/model/reservation.h"
#include "server/store/journal.h"

static const char *const job_states[JOB_STATE_COUNT] = {
    [JOB_QUEUED] = "queued",     [JOB_HELD] = "held",           [JOB_WAITING] = "waiting",
    [JOB_RUNNING] = "running",   [JOB_SUSPENDED] = "suspended", [JOB_BEGUN] = "begun",
    [JOB_FINISHED] = "finished",
};

static const char *const reservation_states[] = {
    [RESERVATION_UNCONFIRMED] = "unconfirmed", [RESERVATION_CONFIRMED] = "confirmed",
    [RESERVATION_RUNNING] = "running",         [RESERVATION_ENDING] = "ending",
    [RESERVATION_DENIED] = "denied",
};

void feed_open(struct server *server)
{
    server->feed->first = feed_next(server);
}

int64_t feed_next(const struct server *server)
{
    return server->journal->counters.next_event;
}

int64_t feed_oldest(const struct server *server)
{
    return feed_next(server) - (int64_t)server->feed->ring.count;
}

const struct feed_entry *feed_entry(const struct feed *feed, int64_t number)
{
    return &feed->ring.items[(number - feed->first) % FEED_CAPACITY];
}

static void entry_release(const struct feed_entry *entry)
{
    intern_release_all(entry->name, entry->host);
}

void feed_free(struct feed *feed)
{
    vec_each(entry, &feed->ring)
        entry_release(entry);
    vec_free(&feed->ring);
}

static struct feed_entry *add(struct server *server, const char *kind, const char *name,
                              const char *state)
{
    struct feed *feed = server->feed;
    if (feed->ring.count < FEED_CAPACITY)
        vec_push(&feed->ring, (struct feed_entry){0});
    struct feed_entry *entry =
        (struct feed_entry *)feed_entry(feed, server->journal->counters.next_event++);
    entry_release(entry);
    *entry = (struct feed_entry){kind, state, .name = intern_again(name)};
    journal_touch(server);
    return entry;
}

/* `exit_status` is NULL unless it has ended. */
static void add_of_job(struct server *server, const char *kind, const struct job *job,
                       int64_t index, const char *state, const int64_t *exit_status)
{
    struct feed_entry *entry = add(server, kind, job->owner.user, state);
    entry->host = intern_again(job->owner.host);
    entry->uid = job->owner.uid;
    entry->job = job->id;
    entry->index = index < 0 && job->array ? INDEX_ARRAY : index;
    entry->has_ended = exit_status != NULL;
    entry->exit_status = exit_status ? *exit_status : 0;
}

static void add_of_run(struct server *server, const struct run *run, const char *state)
{
    add_of_job(server, "run", run->job, run->index, state,
               run->state == RUN_ENDED ? &run->exit_status : NULL);
}

/* Subjobs that have a run get an event as that ends. */
static void add_deleted_subjobs(struct server *server, const struct event *event)
{
    if (event->indices || event->index < 0)
        add_of_job(server, "subjobs", event->job, INDEX_NONE, "changed", NULL);
    else if (!job_run(event->job, event->index))
        add_of_job(server, "run", event->job, event->index, "ended",
                   &(int64_t){EXIT_STATUS_NEVER_RAN});
}

void feed_on_event(struct server *server, const struct event *event)
{
    const struct job *job = event->job;
    if (!server->feed->first)
        return;
    switch (event->kind) {
    case EVENT_JOB_CHANGED:
        if (job->state != event->number && job->state != JOB_FINISHED)
            add_of_job(server, "job", job, INDEX_NONE, job_states[job->state], NULL);
        break;
    case EVENT_JOB_FINISHED:
        add_of_job(server, "job", job, INDEX_NONE, job_states[job->state], &job->exit_status);
        break;
    case EVENT_JOB_DELETED:
        if (job->array)
            add_deleted_subjobs(server, event);
        break;
    case EVENT_HOLDS_CHANGED:
        if (event->index >= 0 || event->indices)
            add_of_job(server, "subjobs", job, INDEX_NONE, "changed", NULL);
        break;
    case EVENT_RUN_STARTED:
    case EVENT_RUN_RESUMED:
        add_of_run(server, event->run, "running");
        break;
    case EVENT_RUN_SUSPENDED:
        add_of_run(server, event->run, "suspended");
        break;
    case EVENT_RUN_CHANGED:
        if (event->run->state == RUN_WAITING)
            add_of_run(server, event->run, "requeued");
        break;
    case EVENT_RUN_ENDED:
    case EVENT_SUBJOB_FINISHED:
        /* A subjob that ran has both, and one that was deleted while it waited only the second. */
        if (event->kind == EVENT_SUBJOB_FINISHED || !job->array)
            add_of_run(server, event->run, "ended");
        break;
    case EVENT_VNODE_CHANGED:
        add(server, "node", event->vnode->object.name,
            event->vnode->usable ? "usable" : "unusable");
        break;
    case EVENT_OBJECT_REMOVED:
        if (event->object->kind == KIND_NODE)
            add(server, "node", event->object->name, "deleted");
        break;
    case EVENT_RESERVATION_CHANGED:
        add(server, "reservation", event->reservation->name,
            reservation_states[event->reservation->state]);
        break;
    default:
        break;
    }
}
