/* Waiting for the end of a job, reading its live output, and reading accounting records. */
#include "common/proto/agent.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/jobs/paths.h"
#include "server/model/ends.h"
#include "server/model/job_index.h"
#include "server/model/vnode.h"
#include "server/report/recent_exits.h"
#include "server/report/view.h"
#include "server/request/access.h"
#include "server/request/history.h"
#include "server/request/pending_call.h"
#include "server/request/search.h"

enum {
    /* For one node. Their answers go ahead of its reports, a megabyte each. */
    MAX_PEEKS = 128,
    PAGE_ROWS = 1000,
    PAGE_RUNS = 4000, /* of 150 bytes as a rule, and 3 KiB at most */
};

static bool find_own(struct request *request, enum role least_other, struct target *target,
                     struct error *err)
{
    return target_find(request, READ(named_job, request->body).id, target, err) &&
           (identity_owns(request->user, target->job) || request->role >= least_other ||
            fail_not_owner(least_other, "read this", err));
}

static void put_ending(struct writer *out, struct job_exit ending, struct end_facts end)
{
    struct end_words words = end_words_of(end);
    PUT_FIELDS(out, wait_reply, {ending.exit_status, ending.deleted_by, words.text});
}

/* For a job that has ended and left no history. */
static bool recall_ending(struct request *request, const struct jobid *id, struct error *err)
{
    const struct server *server = request->server;
    if (request->waiting || err->code != E_UNKNOWN_JOB ||
        !server_name_matches(id->server, server->name))
        return false;
    const struct job_exit *ending = recent_exits_find(server->exits, id->number, request->user);
    if (ending)
        put_ending(&request->reply, *ending,
                   (struct end_facts){.status = ending->exit_status,
                                      .deleted = ending->deleted_by != NULL,
                                      .of_array = ending->of_array});
    return ending != NULL;
}

bool handle_wait(struct request *request, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    /* A job that is erased as it ends is still in memory when its waiter wakes. */
    struct job *job = job_find(request->server, request->awaited_job);
    if (!job && !find_own(request, ROLE_OPERATOR, &target, err))
        return recall_ending(request, &target.id, err);
    if (!job)
        job = target.job;
    if (job->finished)
        put_ending(&request->reply, job_exit_of(job), end_of_job(job));
    else
        request_await_job(request, job);
    return true;
}

static bool peeks_at_error(const struct request *request)
{
    return text_equal(READ(peek_request, request->body).stream, "e");
}

static void put_final_path(const struct view *view, struct writer *out)
{
    const char *join = job_attribute(view->job, JOB_JOIN_PATH);
    bool in_error = text_equal(join, "n") ? peeks_at_error(view->request) : text_equal(join, "eo");
    enum job_attribute which = in_error ? JOB_ERROR_PATH : JOB_OUTPUT_PATH;
    AUTO_FREE char *path = job_output_file(view->request->server, view->job, which, view->index);
    AUTO_FREE char *kept =
        job_kept_file(view->request->server, view->job, view->run, which, view->index);
    PUT_FIELDS(out, peek_reply,
               {.finished = true,
                .path = kept ? kept : path,
                .span = in_error ? view->run->error_span : view->run->output_span});
}

static bool peek_live(struct request *request, const struct run *run, struct error *err)
{
    const wire_value *answer = NULL;
    struct host *host = run_first_host(request->server, run);
    enum call_state state = call_look_up(request, "peek", &answer, err);
    if (state == CALL_ANSWERED)
        put_value(&request->reply, KEY(peek_reply, data), get(answer, KEY(peek_answer, data)));
    if (state != CALL_NEW)
        return state == CALL_ANSWERED;
    if (!host->agent)
        return fail_with(err, E_NO_AGENT, " (node %s is down)", host->name);
    if (host->agent->unanswered >= MAX_PEEKS)
        return fail_with(err, E_NO_RESOURCES, " (too many are reading output on node %s)",
                         host->name);
    struct peek_order order = {call_make(request, "peek", host->agent), run_key_of(run),
                               peeks_at_error(request) ? "e" : "o",
                               READ(peek_request, request->body).offset};
    PUT_MESSAGE(peer_writer(request->server, host->agent), peek_order, order);
    return true;
}

bool handle_peek(struct request *request, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    int64_t index = INDEX_NONE, status = 0;
    if (!find_own(request, ROLE_MANAGER, &target, err) || !target_single(&target, &index, err))
        return false;
    if (target.id.form == JOBID_ARRAY)
        return fail_with(err, E_INVALID_REQUEST, ": name one subjob");
    struct view view = {request, target.job, index, history_run(request, target.job, index)};
    bool ended = view_has_ended(&view, &status);
    if (ended && !(view.run && view.run->ever_ran))
        return fail_with(err, E_FINISHED, " without running");
    if (ended)
        put_final_path(&view, &request->reply);
    else if (run_is_active(view.run) && !run_is_starting(view.run))
        return peek_live(request, view.run, err);
    else
        PUT_FIELDS(&request->reply, peek_reply, {.waiting = true});
    return true;
}

/* A line is TIME;TYPE;ID;FIELDS. A subjob's story is its own records; an array's is all of them. */
static bool is_about(const char *line, const struct target *target)
{
    const char *id = strchr(strchr(line, ';') + 1, ';') + 1;
    return target->id.form != JOBID_SUBJOBS ||
           (text_starts_with(id, target->id.local) && id[strlen(target->id.local)] == '.');
}

bool handle_trace(struct request *request, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    /* Accounting outlasts history, but without the job only an operator may be shown it. */
    if (!find_own(request, ROLE_OPERATOR, &target, err) &&
        (request->waiting || err->code != E_UNKNOWN_JOB || request->role < ROLE_OPERATOR))
        return false;
    const struct query *query = history_query(request, QUERY_ACCOUNTING,
                                              (int64_t[]){target.id.number, 0, 0}, NULL, 0, NULL);
    if (!query || (!target.job && query->answer.count == 0))
        return false;
    struct writer *out = &request->reply;
    PUT_FIELDS(out, trace_reply, {.id = target.label});
    put_list(out, KEY(trace_reply, records));
    vec_each(row, &query->answer) {
        AUTO_FREE char *lines = xstrdup(row->blobs[0].data);
        for (char *rest = lines, *line; *(line = strsep(&rest, "\n"));)
            if (is_about(line, &target) && out->buf.size + row->blobs[0].size < WIRE_MAX_SIZE / 2)
                put_str(out, NULL, line);
    }
    put_end(out);
    return true;
}

/* Of the accounting rows that the request may see. */
static const struct query *query_accounting(struct request *request, enum query_kind kind,
                                            const int64_t numbers[3],
                                            const condition_list *conditions)
{
    AUTO_STRINGS strings owners =
        request->role >= ROLE_MANAGER ? (strings){0} : identity_owner_keys(request->user);
    AUTO_FREE struct bytes *keys = xcalloc(owners.count, sizeof *keys);
    for (size_t i = 0; i < owners.count; i++)
        keys[i] = (struct bytes){owners.items[i], strlen(owners.items[i])};
    return history_query(request, kind, numbers, keys, owners.count, conditions);
}

/* The same by the runs that the rows hold. */
static const struct query *query_runs(struct request *request, enum query_kind kind,
                                      const int64_t numbers[3], const wire_value *where,
                                      struct error *err)
{
    AUTO_CONDITIONS condition_list conditions = {0};
    if (!conditions_read(where, &conditions, err))
        return NULL;
    conditions_add_texts(&conditions, COLUMN_OWNER, &request->user->user,
                         request->role < ROLE_MANAGER);
    return query_accounting(request, kind, numbers, &conditions);
}

bool handle_runs(struct request *request, struct error *err)
{
    struct runs_request asked = READ(runs_request, request->body);
    const struct query *query =
        query_runs(request, QUERY_CHARGES, (int64_t[]){asked.from, PAGE_RUNS, 0}, asked.where, err);
    if (!query)
        return false;
    const struct row *page = query->answer.items;
    PUT_FIELDS(
        &request->reply, runs_reply,
        {blob_bytes(page->blobs[0]), page->numbers[0] == PAGE_RUNS ? page->numbers[1] + 1 : 0});
    return true;
}

/* A query looks at one page's worth of rows, whoever may see them, so that it never keeps the
 * database's other readers waiting for long. */
bool handle_accounting(struct request *request, struct error *err)
{
    struct accounting_request asked = READ(accounting_request, request->body);
    bool searches = asked.where;
    if (searches && (asked.job || asked.since))
        return fail_with(err, E_INVALID_REQUEST, ": `where` goes with neither `job` nor `since`");
    const int64_t numbers[] = {asked.from, PAGE_ROWS, asked.job ? asked.job : asked.since};
    const struct query *query =
        searches
            ? query_runs(request, QUERY_RUN_LINES, numbers, asked.where, err)
            : query_accounting(request, asked.job ? QUERY_JOB_PAGE : QUERY_LOG_PAGE, numbers, NULL);
    if (!query)
        return false;
    struct writer *out = &request->reply;
    const row_list *rows = &query->answer;
    put_list(out, KEY(accounting_reply, rows));
    vec_each(row, rows)
        if (row->blobs[0].size)
            put_str(out, NULL, row->blobs[0].data);
    put_end(out);
    /* A search counts runs, of which a row may hold several, so a short page may not be the last.
     */
    if (rows->count == PAGE_ROWS || query->cut || (searches && rows->count))
        put_int(out, KEY(accounting_reply, next), rows->items[rows->count - 1].numbers[0] + 1);
    return true;
}
