#include "server/api/larger_copies.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/admit/growth.h"
#include "server/admit/payment.h"
#include "server/api/dispatch.h"
#include "server/hooks/arrival.h"
#include "server/jobs/fallbacks.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/job_index.h"
#include "server/sched/never_runs.h"

enum {
    PAUSE_MS = 1000
};

/* The runs of one job that wait for a copy. */
struct copy_line {
    int64_t job;
    VEC(int64_t) indices; /* the first is being dealt with */
    struct identity owner;
    struct request *request; /* NULL between two runs */
    int64_t ceiling;         /* once the request has settled on one, or 0 */
    int64_t revision;        /* of the job, for which it did */
    int64_t paused_until_ms;
    struct work work;
    UT_hash_handle hh;
};

static int origin_of(const struct member *member)
{
    return member->copy_of ? member->copy_of : member->number;
}

static struct member *find_copy(const struct growth *growth, const char *aim)
{
    vec_each(member, &growth->job->members)
        if (member->state == MEMBER_IN_PLAY && member->copy_of == origin_of(growth->member) &&
            text_equal(member->aim, aim) && growth_is_met_by(growth, member->shape))
            return member;
    return NULL;
}

/* False also while the request waits for the scheduler. */
static bool could_run(struct request *request, const struct growth *growth, int64_t ceiling,
                      struct error *err)
{
    struct draft draft;
    bool could = growth_draft(request->server, growth, ceiling, &draft, err) &&
                 growth_admit(request->server, growth, &draft, err);
    const char *never =
        could && growth->cause == RETRY_MEM ? nodes_against(request, draft.shape) : "";
    if (never && *never)
        could = fail_plain(err, E_NO_RESOURCES, "no node could give it more: %s", never);
    draft_free(request->server, &draft);
    return could && never;
}

/* The highest that limits and nodes allow, or 0. */
static int64_t find_ceiling(struct request *request, const struct growth *growth, struct error *err)
{
    int64_t good = growth->least, bad = growth->most;
    if (could_run(request, growth, growth->most, err))
        return growth->most;
    if (request->waiting || !could_run(request, growth, good, err))
        return 0;
    while (bad - good > 1 && !request->waiting) {
        int64_t middle = good + (bad - good) / 2;
        *(could_run(request, growth, middle, err) ? &good : &bad) = middle;
    }
    return request->waiting ? 0 : good;
}

/* As for a member that joins, the set keeps its own attributes. */
static bool consult_hooks(struct request *request, const struct growth *growth, draft_list *drafts,
                          struct error *err)
{
    AUTO_PROPS props input = {0};
    struct arrival arrival = {.set = growth->job, .input = &input, .drafts = drafts};
    if (!(request->server->config.hook_events & HOOK_QUEUEJOB))
        return true;
    if (!request_content(request, &growth->member->program->variables, &arrival.variables) ||
        !hooks_queuejob(request, &arrival, err))
        return false;
    while (drafts->count > 1)
        draft_free(request->server, &drafts->items[--drafts->count]);
    return true;
}

/* It has the place in line and the eligible time of the member that failed. */
static struct member *enrol(struct server *server, struct job *job, const struct growth *growth,
                            const struct draft *draft, const char *aim)
{
    struct member failed = *growth->member;
    struct member *copy = draft_enrol(server, job, draft, failed.program);
    copy->copy_of = origin_of(&failed);
    copy->aim = intern(aim);
    copy->since = failed.since;
    copy->paused = failed.paused;
    copy->uncounted = failed.uncounted;
    copy->rank = failed.rank;
    if (copy->shape->queue == failed.shape->queue)
        intern_assign(&copy->first_queue, failed.first_queue);
    emit(server, EVENT_MEMBERS_ADDED, .job = job, .number = copy->number - 1);
    return copy;
}

/* NULL also while the request waits. */
static struct member *admit_copy(struct copy_line *line, struct run *run, struct error *err)
{
    struct request *request = line->request;
    struct server *server = request->server;
    struct job *job = run->job;
    struct growth growth = growth_of(server, run, run_last_failure(run)->cause);
    AUTO_FREE char *aim = growth_aim(&growth);
    struct member *copy = find_copy(&growth, aim);
    if (copy)
        return copy;
    /* A verdict of the hooks holds for one revision, so until the next they must mean one draft. */
    if (!line->ceiling || line->revision != job->revision)
        line->ceiling = find_ceiling(request, &growth, err);
    line->revision = job->revision;
    draft_list drafts = {0};
    vec_push(&drafts, (struct draft){0});
    if (line->ceiling && job_has_room(job, 0, 1, err) &&
        growth_draft(server, &growth, line->ceiling, drafts.items, err) &&
        consult_hooks(request, &growth, &drafts, err) &&
        growth_admit(server, &growth, drafts.items, err) && drafts_fit(job, &drafts, err) &&
        payment_admit(request, job, &drafts, NULL, true, err) && !request->waiting)
        copy = enrol(server, job, &growth, drafts.items, aim);
    drafts_free(server, &drafts);
    return copy;
}

static void end_request(struct copy_line *line)
{
    if (line->request)
        request_end_own(line->request);
    line->request = NULL;
    line->ceiling = 0;
}

static void line_free(struct server *server, struct copy_line *line)
{
    end_request(line);
    HASH_DEL(server->copy_lines, line);
    identity_release(&line->owner);
    vec_free(&line->indices);
    free(line);
}

static bool serve_first(struct server *server, struct work *work);

static void wake(struct server *server, struct work *work)
{
    slices_add(server, work, serve_first, NULL);
}

/* False if it must wait. */
static bool settle(struct server *server, struct copy_line *line, struct run *run)
{
    struct error err = {0};
    if (!line->request)
        line->request = request_begin_own(server, &line->owner, &line->work, serve_first);
    line->request->waiting = false;
    struct member *copy = admit_copy(line, run, &err);
    if (copy) {
        run_retry_with(server, run, copy);
    } else if (line->request->waiting) {
        return false;
    } else if (err.code == E_SYSTEM) { /* a daemon that had to answer is away */
        end_request(line);
        line->paused_until_ms = server->now_ms + PAUSE_MS;
        return false;
    } else {
        run_add_note(run, "its %s cannot grow: %.600s",
                     retry_cause_name(run_last_failure(run)->cause), err.text);
        run_end_without_retry(server, run);
    }
    return true;
}

static bool serve_first(struct server *server, struct work *work)
{
    struct copy_line *line = CONTAINER_OF(work, struct copy_line, work);
    struct job *job = job_find(server, line->job);
    struct run *run = job && !job->finished ? job_run(job, line->indices.items[0]) : NULL;
    if (run && run_awaits_growth(run) && !settle(server, line, run))
        return false;
    end_request(line);
    line->indices.items[0] = line->indices.items[--line->indices.count];
    if (line->indices.count)
        return true;
    line_free(server, line);
    return false;
}

static void enter_line(struct server *server, const struct run *run)
{
    struct copy_line *line = table_find_key(server->copy_lines, run->job->id);
    if (!line) {
        line = NEW(struct copy_line);
        line->job = run->job->id;
        line->owner = identity_copy(&run->job->owner);
        HASH_ADD(hh, server->copy_lines, job, sizeof line->job, line);
        wake(server, &line->work);
    }
    vec_push(&line->indices, run->index);
}

void larger_copies_on_event(struct server *server, const struct event *event)
{
    if (event->kind == EVENT_RUN_CHANGED && run_awaits_growth(event->run))
        enter_line(server, event->run);
}

void larger_copies_open(struct server *server)
{
    each_job(job, server)
        table_each(run, job->runs)
            if (run_awaits_growth(run))
                enter_line(server, run);
}

int64_t larger_copies_tick(struct server *server)
{
    int64_t next_ms = 0;
    table_each(line, server->copy_lines) {
        if (line->paused_until_ms &&
            llabs(line->paused_until_ms - server->now_ms - PAUSE_MS) >= PAUSE_MS) {
            line->paused_until_ms = 0;
            wake(server, &line->work);
        }
        next_ms = sooner_ms(next_ms, line->paused_until_ms);
    }
    return next_ms;
}

void larger_copies_free(struct server *server)
{
    while (server->copy_lines)
        line_free(server, server->copy_lines);
}
