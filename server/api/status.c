/* qstat's listings, a page at a time. A cursor names the next row by its job's key, so the server
 * keeps nothing between pages and a slow reader costs it nothing. */
#include "server/admit/payment.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/model/ends.h"
#include "server/model/job_index.h"
#include "server/model/object.h"
#include "server/report/view.h"
#include "server/request/access.h"
#include "server/request/history.h"
#include "server/request/search.h"
#include "server/sched/forecast.h"
#include "server/sched/reasons.h"
#include "server/store/summary.h"

/* Every other request waits while a page is made, so each kind is sized for about 0.2 ms. */
enum {
    BRIEF_ROWS = 200,
    DETAILED_ROWS = 100,
    FULL_ROWS = 25,
    NAMED_ROWS = 400, /* of any kind, since each page's request repeats all the ids */
    PAGE_BYTES = 512 << 10,
    PAGE_PARTS = 10000, /* the members and runs of the jobs that it looks at */
    PAGE_JOBS_SIFTED = 400000,
    PAGE_JOBS_SEARCHED = 2000,
    PAGE_SUBJOBS_SEARCHED = 2000000,
    MAX_USERS = 1000,
};

struct entry {
    struct status_cursor cursor;
    struct view view;
    char *failed_id;
    struct error *failure;
};

struct page {
    struct request *request;
    struct selection selection;
    struct status_request asked;
    bool history, others_visible;
    strings users;
    condition_list *conditions;
    size_t asked_conditions; /* the first ones. The others follow from the rest of the request */
    size_t rows;

    struct status_cursor next;
    bool more;
    VEC(struct entry) entries;
    size_t content_bytes, parts;
    int64_t subjobs_searched;
};

/* Once it is, `next` stays where it is. */
static bool is_full(struct page *page)
{
    page->more = page->more || page->entries.count >= page->rows ||
                 page->content_bytes > PAGE_BYTES || page->parts > PAGE_PARTS;
    return page->more;
}

static void add_row(struct page *page, const struct job *job, int64_t index)
{
    struct view view = {page->request, job, index, history_run(page->request, job, index)};
    if (page->selection.estimated)
        forecast_gather(page->request, job);
    page->parts += job->members.count + (index < 0 ? job->active_runs + job->waiting_runs : 0);
    page->content_bytes += view_gather(&view, &page->selection);
    vec_push(&page->entries, (struct entry){.cursor = {page->next.at, index}, .view = view});
}

/* `named` limits it to those subjobs. */
static void add_job(struct page *page, const struct job *job, const struct target *named)
{
    if (!named && page->next.index < 0) {
        add_row(page, job, INDEX_NONE);
        page->next.index = 0;
    }
    for (int64_t index = page->next.index > 0 ? page->next.index - 1 : -1;
         job->array && (named || page->asked.subjobs);) {
        index =
            named ? target_next_subjob(named, index) : rangeset_next(&job->array->submitted, index);
        if (index < 0)
            break;
        page->next.index = index;
        if (is_full(page))
            return;
        add_row(page, job, index);
    }
    page->next = (struct status_cursor){page->next.at + 1, INDEX_NONE};
}

static bool is_visible(const struct page *page, const struct job *job)
{
    return page->others_visible || identity_owns(page->request->user, job);
}

static bool names_queue(const struct job *job, const char *queue)
{
    if (job->finished)
        return text_equal(job_shown_member(job, NULL)->shape->queue, queue);
    vec_each(member, &job->members)
        if (text_equal(member->shape->queue, queue) ||
            (job_is_set(job) && text_equal(member->first_queue, queue)))
            return true;
    return false;
}

static bool is_of_listed_user(const struct page *page, const struct job *job)
{
    return !page->users.count || strings_contain(&page->users, job->owner.user);
}

/* A job that has just finished is still in memory, where the database's search does not reach. */
static bool is_searched_for(const struct page *page, const struct job *job)
{
    if (!page->asked.where || !(job->finished || page->asked.where_live))
        return true;
    struct row summary = job_summary(job);
    condition_list asked = {page->conditions->items, page->asked_conditions, 0};
    bool found = conditions_hold(&asked, &summary);
    row_free(&summary);
    return found;
}

static void consider(struct page *page, const struct job *job, int64_t key)
{
    if (key > page->next.at)
        page->next = (struct status_cursor){key, INDEX_NONE};
    bool listed = job && (!job->finished || (page->history && !job->erased)) &&
                  is_of_listed_user(page, job) && is_visible(page, job) &&
                  (!page->asked.queue || names_queue(job, page->asked.queue)) &&
                  is_searched_for(page, job);
    if (listed) {
        add_job(page, job, NULL);
        return;
    }
    page->parts += job ? job->members.count : 0;
    page->next = (struct status_cursor){key + 1, INDEX_NONE};
}

static void add_implied_conditions(struct page *page)
{
    const char *queue = page->asked.queue;
    conditions_add_texts(page->conditions, COLUMN_OWNER, (const char *const *)page->users.items,
                         page->users.count);
    conditions_add_texts(page->conditions, COLUMN_OWNER, &page->request->user->user,
                         !page->others_visible);
    conditions_add_texts(page->conditions, COLUMN_QUEUE, &queue, queue != NULL);
}

static struct sieve sieve_for(const struct page *page)
{
    struct sieve sieve = sieve_of_states(page->asked.states);
    size_t first = page->asked.where_live ? 0 : page->asked_conditions;
    for (size_t i = first; i < page->conditions->count; i++)
        sieve_require(&sieve, &page->conditions->items[i]);
    return sieve;
}

/* Merges the jobs in memory with a page of those in history, which `query` may have. */
static void merge(struct page *page, const struct query *query)
{
    struct server *server = page->request->server;
    AUTO_SIEVE struct sieve sieve = sieve_for(page);
    struct job_search search = job_search_from(page->history ? server->by_id : server->by_rank,
                                               &sieve, page->next.at, PAGE_JOBS_SIFTED);
    size_t stored = 0, stored_count = query ? query->answer.count : 0;
    bool more_stored = stored_count == page->rows || (query && query->cut);
    int64_t key = 0;
    const struct job *live = job_search_next(&search, &key);
    for (size_t searched = 0; !is_full(page); searched++) {
        const struct row *row = stored < stored_count ? &query->answer.items[stored] : NULL;
        page->more = searched == PAGE_JOBS_SEARCHED || (more_stored && !row);
        if (page->more || (!row && key == INT64_MAX))
            return;
        if (row && row->numbers[0] <= key) {
            consider(page, history_job_of_row(page->request, row), row->numbers[0]);
            stored++;
        } else if (live) {
            consider(page, live, key);
        } else {
            page->next = (struct status_cursor){key, INDEX_NONE};
            page->more = true;
        }
        if (key < page->next.at && !page->more)
            live = job_search_next(&search, &key);
    }
}

static void collect_all(struct page *page)
{
    const char *states = page->asked.states;
    const int64_t numbers[] = {page->next.at, (int64_t)page->rows, 0};
    add_implied_conditions(page);
    if (!page->history || (states && !strchr(states, job_state_letter(JOB_FINISHED)))) {
        merge(page, NULL);
        return;
    }
    const struct query *query =
        history_query(page->request, QUERY_HISTORY, numbers, NULL, 0, page->conditions);
    if (query)
        merge(page, query);
}

static bool look_up(struct page *page, const char *text, struct target *target, struct error *err)
{
    if (!target_find(page->request, text, target, err))
        return false;
    page->subjobs_searched += rangeset_size(&target->id.indices);
    if (target->id.form == JOBID_SUBJOBS && target_next_subjob(target, -1) < 0)
        return fail_code(err, E_UNKNOWN_JOB);
    if (!is_visible(page, target->job))
        return fail_not_owner(ROLE_OPERATOR, "see it", err);
    return !target->job->finished || page->history || fail_code(err, E_FINISHED);
}

static void collect_named(struct page *page, wire_list ids)
{
    while (page->next.at < ids.size && !is_full(page)) {
        AUTO_TARGET struct target target = {0};
        page->more = page->subjobs_searched > PAGE_SUBJOBS_SEARCHED;
        if (page->more)
            return;
        struct error err;
        bool found = look_up(page, as_str(&ids.ptr[page->next.at]), &target, &err);
        if (found && is_of_listed_user(page, target.job)) {
            add_job(page, target.job, target.id.form == JOBID_SUBJOBS ? &target : NULL);
            continue;
        }
        if (!found)
            vec_push(&page->entries,
                     (struct entry){.cursor = page->next,
                                    .failed_id = xstrdup(target.label),
                                    .failure = (struct error *)xmemdup(&err, sizeof err)});
        page->next = (struct status_cursor){page->next.at + 1, INDEX_NONE};
    }
}

static void renew_comments(const struct page *page)
{
    shown_jobs jobs = {0};
    vec_each(entry, &page->entries)
        if (!entry->failure && entry->view.index == INDEX_NONE)
            vec_push(&jobs, entry->view.job);
    reasons_gather(page->request, &jobs, page->asked.cursor != NULL);
    payments_prepare(page->request, jobs.items, jobs.count, true);
    vec_free(&jobs);
}

static void put_outcome(const struct view *view, struct writer *out)
{
    if (!view_has_ended(view, &(int64_t){0}))
        return;
    struct end_facts end = view->index < 0 ? end_of_job(view->job) : end_of_run(view->run);
    put_str(out, KEY(listed_job, cause), end_cause_name(end_cause_of(end)));
    put_str(out, KEY(listed_job, outcome), end_words_of(end).text);
}

static void put_entry(const struct page *page, const struct entry *entry, struct writer *out)
{
    const struct view *view = &entry->view;
    AUTO_FREE char *id =
        entry->failure ? NULL : job_id(page->request->server, view->job, view->index);
    BEGIN_PART(out, NULL, listed_job, {.id = id ? id : entry->failed_id});
    if (entry->failure) {
        put_error(out, entry->failure);
    } else {
        view_put(view, &page->selection, out);
        if (page->asked.members)
            view_put_members(view, out);
        if (page->asked.outcomes)
            put_outcome(view, out);
    }
    put_end(out);
}

static void put_page(struct page *page)
{
    struct writer *out = &page->request->reply;
    put_list(out, KEY(status_reply, jobs));
    vec_each(entry, &page->entries) {
        if (out->buf.size > PAGE_BYTES) {
            page->next = entry->cursor;
            page->more = true;
            break;
        }
        if (!page->asked.states || strchr(page->asked.states, view_state_letter(&entry->view)))
            put_entry(page, entry, out);
    }
    put_end(out);
    if (page->more)
        PUT_PART(out, KEY(status_reply, cursor), status_cursor, page->next);
}

static size_t rows_for(const struct status_request *asked, const struct selection *selection)
{
    if (asked->ids)
        return NAMED_ROWS;
    if (selection->count > JOB_ATTRIBUTE_COUNT / 2)
        return FULL_ROWS;
    return selection->costly || asked->members ? DETAILED_ROWS : BRIEF_ROWS;
}

bool handle_status(struct request *request, struct error *err)
{
    struct status_request asked = READ(status_request, request->body);
    if (asked.cursor && !schema_check(SCHEMA(status_cursor), asked.cursor, err))
        return false;
    bool has_history = is_true(server_setting(request->server, "job_history_enable"));
    AUTO_CONDITIONS condition_list conditions = {0};
    struct page page = {.request = request,
                        .conditions = &conditions,
                        .selection = selection_of(asked.attributes),
                        .asked = asked,
                        .history = asked.history || (has_history && asked.any_history),
                        .next = asked.cursor ? READ(status_cursor, asked.cursor)
                                             : (struct status_cursor){0, INDEX_NONE}};
    if (asked.queue && !queue_find(request->server, asked.queue))
        return fail_code(err, E_UNKNOWN_QUEUE);
    if (page.history && !has_history)
        return fail_code(err, E_NO_HISTORY);
    if (page.next.at < 0 || as_list(asked.users).size > MAX_USERS)
        return fail_with(err, E_INVALID_REQUEST, ": a bad cursor, or more than %d users",
                         MAX_USERS);
    if (asked.ids && (asked.where || asked.states))
        return fail_with(err, E_INVALID_REQUEST, ": %s does not go with ids",
                         asked.where ? "where" : "states");
    if (!conditions_read(asked.where, &conditions, err))
        return false;

    page.asked_conditions = conditions.count;
    page.others_visible = may_view_all(request);
    page.rows = rows_for(&asked, &page.selection);
    page.users = as_strings(asked.users);
    if (asked.own)
        vec_push(&page.users, xstrdup(request->user->user));
    if (asked.ids)
        collect_named(&page, as_list(asked.ids));
    else
        collect_all(&page);
    if (page.selection.commented || asked.members)
        renew_comments(&page);
    if (!request->waiting)
        put_page(&page);
    vec_each(entry, &page.entries) {
        free(entry->failed_id);
        free(entry->failure);
    }
    vec_free(&page.entries);
    strings_free(&page.users);
    return true;
}
