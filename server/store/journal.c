#include "server/store/journal.h"

#include <utlist.h>

#include "server/model/job_index.h"
#include "server/model/object.h"
#include "server/store/job_lists.h"
#include "server/store/record.h"
#include "server/store/summary.h"

struct retiree {
    int64_t sequence;
    struct job *job;
    struct run *run;
    struct retiree *prev, *next;
};

void journal_touch(struct server *server)
{
    if (!server->journal->next)
        server->journal->next = NEW(struct batch);
}

void journal_job(struct server *server, struct job *job)
{
    journal_touch(server);
    if (!job->journal.unsaved)
        vec_push(&server->journal->jobs, job);
    job->journal.unsaved = true;
}

void journal_run(struct server *server, struct run *run)
{
    if (!run->job->array) {
        journal_job(server, run->job);
        return;
    }
    journal_touch(server);
    if (!run->unsaved)
        vec_push(&server->journal->subjobs, run);
    run->unsaved = true;
}

void journal_key(struct server *server, const char *prefix, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s%s", prefix, name);
    journal_touch(server);
    props_set(&server->journal->objects, key, "");
}

void journal_object(struct server *server, enum object_kind kind, const char *name)
{
    AUTO_FREE char *prefix = xasprintf("%s/", object_kind_name(kind));
    journal_key(server, prefix, name);
}

void journal_row(struct server *server, enum table table, struct row row)
{
    journal_touch(server);
    vec_push(&server->journal->next->tables[table], row);
}

int64_t journal_covering_sequence(const struct journal *journal)
{
    return journal->counters.sequence + (journal->next != NULL);
}

void journal_retire(struct server *server, struct job *job, struct run *run)
{
    struct retiree *retiree = NEW(struct retiree);
    *retiree = (struct retiree){journal_covering_sequence(server->journal), job, run, NULL, NULL};
    DL_APPEND(server->journal->retirees, retiree);
}

void journal_sweep(struct server *server, int64_t seen_by_all)
{
    struct retiree *retiree = NULL;
    while ((retiree = server->journal->retirees) && retiree->sequence <= seen_by_all) {
        if (retiree->job)
            job_forget(server, retiree->job);
        else
            run_forget(server, retiree->run);
        DL_DELETE(server->journal->retirees, retiree);
        free(retiree);
    }
}

static void encode_jobs(struct server *server, struct writer *scratch)
{
    struct journal *journal = server->journal;
    vec_each(job, &journal->jobs) {
        struct row lists;
        if (job_lists_row(*job, journal->longest_list, scratch, &lists))
            journal_row(server, TABLE_SUBJOB, lists);
        journal_row(server, TABLE_JOB, job_row(*job, scratch));
        if ((*job)->finished && !(*job)->erased)
            journal_row(server, TABLE_HISTORY, job_summary(*job));
        (*job)->journal.unsaved = false;
    }
    vec_each(run, &journal->subjobs) {
        journal_row(server, TABLE_SUBJOB, subjob_row(*run, scratch));
        (*run)->unsaved = false;
    }
    journal->jobs.count = journal->subjobs.count = 0;
}

struct batch *journal_take(struct server *server, record_writer put_record)
{
    struct journal *journal = server->journal;
    struct batch *batch = journal->next;
    if (!batch || journal->committed < journal->counters.sequence)
        return NULL;
    AUTO_WRITER struct writer scratch = {0};
    encode_jobs(server, &scratch);
    vec_each(row, &batch->tables[TABLE_ACCOUNTING])
        charges_add(&batch->tables[TABLE_CHARGE], row->numbers[0], row->blobs[0]);
    vec_each(key, &journal->objects) {
        writer_clear(&scratch);
        put_record(server, key->name, &scratch);
        journal_record(server, key->name, writer_bytes(&scratch));
    }
    props_free(&journal->objects);

    journal->counters.sequence++;
    journal->content_bytes = 0;
    journal->next = NULL;
    batch->counters = journal->counters;
    batch->time = server_now(server);
    return batch;
}

void journal_free(struct journal *journal)
{
    struct retiree *retiree = NULL, *next = NULL;
    DL_FOREACH_SAFE(journal->retirees, retiree, next)
        free(retiree);
    batch_free(journal->next);
    vec_free(&journal->jobs);
    vec_free(&journal->subjobs);
    props_free(&journal->objects);
}

void journal_on_event(struct server *server, const struct event *event)
{
    if (event->kind == EVENT_OBJECT_CHANGED || event->kind == EVENT_OBJECT_REMOVED)
        journal_object(server, event->object->kind, event->object->name);
}

void journal_record(struct server *server, const char *key, struct bytes record)
{
    journal_row(
        server, TABLE_OBJECT,
        (struct row){.blobs = {blob_copy((struct bytes){key, strlen(key)}), blob_copy(record)}});
}
