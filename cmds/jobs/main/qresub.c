/* qresub submits a stored job again. The server sees a new submission like any other. */
#include <assert.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmds/jobs/input.h"
#include "cmds/jobs/main/submit.h"
#include "cmds/jobs/resubmission.h"
#include "cmds/status/end_filter.h"
#include "cmds/status/queries.h"
#include "common/pbs/jobid.h"

static const char help[] =
    "usage: qresub [--failed[=cause]] job_identifier [qsub_option]...\n"
    "       qresub --version\n"
    "\n"
    "Submits one of your jobs again, with its stored script and variables, and prints the new id.\n"
    "qsub's options change the request, as they would a script's directives.\n"
    "  --failed         only the subjobs of an array that have failed\n"
    "  --failed=CAUSE   only those that ended so: mem, walltime, node, exit, exit:42, deleted\n";

struct qresub {
    const char *id;
    bool only_failed;
    struct end_filter ends;
    struct resubmission_terms terms;
    struct client client;

    /* What the listing has shown. */
    rangeset chosen;
    int64_t matches, unfinished, deleted;
    int refusal;
};

/* One for each run of members that share a script and variables. */
typedef VEC(struct resubmission) resubmissions;

static int report_job_error(const struct error *err, const char *id)
{
    report("%s %s", err->text, id);
    return error_exit_status(err->code);
}

static void choose_from_page(void *context, wire_list jobs)
{
    struct qresub *self = context;
    struct error err;
    wire_each(item, jobs) {
        struct listed_job job = READ(listed_job, item);
        int64_t index = as_int(get(job.attributes, job_attributes[JOB_ARRAY_INDEX].name), -1);
        if (get_error(item, &err)) {
            self->refusal = report_job_error(&err, job.id);
        } else if (strstr(job.id, "[]")) {
            continue;
        } else if (self->only_failed && !end_filter_passes(&self->ends, &job)) {
            self->unfinished += !job.cause;
            self->deleted += text_equal(job.cause, end_cause_name(END_DELETED));
        } else {
            self->matches++;
            if (index >= 0)
                rangeset_add(&self->chosen, index);
        }
    }
}

/* Gives 0, or the exit status after a message. So do the functions below. */
static int choose(struct qresub *self)
{
    struct job_query query = {.any_history = true, .outcomes = true, .subjobs = true};
    struct error err;
    vec_push(&query.ids, xstrdup(self->id));
    vec_push(&query.attributes, xstrdup(job_attributes[JOB_ARRAY_INDEX].name));
    vec_push(&query.attributes, xstrdup(job_attributes[JOB_EXIT_STATUS].name));
    if (!query_jobs(&self->client, &query, choose_from_page, self, &err))
        self->refusal = report_job_error(&err, self->id);
    job_query_free(&query);
    if (self->refusal)
        return self->refusal;
    if (self->unfinished)
        report("left out: %" PRId64 " not yet ended", self->unfinished);
    if (self->deleted)
        report("left out: %" PRId64 " deleted, which --failed=deleted takes", self->deleted);
    if (self->matches)
        return 0;
    report("nothing to submit: %s has no such failure", self->id);
    return EXIT_BAD_INPUT;
}

static int build(struct resubmission *again, const struct recall_reply *stored,
                 const struct resubmission_terms *terms)
{
    struct error err;
    if (resubmission_build(again, stored, terms, &err))
        return 0;
    report("%s", err.text);
    return err.code == E_INVALID_REQUEST ? EXIT_USAGE : EXIT_BAD_INPUT;
}

/* New members on the command line take the place of all that were stored. */
static int recall(struct qresub *self, resubmissions *parts)
{
    struct error err;
    int64_t from = 0;
    do {
        BEGIN_QUERY(&self->client, recall_request, {self->id, from});
        AUTO_MESSAGE struct message *reply = cli_call(&self->client, SCHEMA(recall_reply), &err);
        if (!reply)
            return report_job_error(&err, self->id);
        struct recall_reply stored = READ(recall_reply, reply->body);
        vec_push(parts, (struct resubmission){0});
        struct resubmission *part = &parts->items[parts->count - 1];
        int status = build(part, &stored, &self->terms);
        if (status)
            return status;
        from = part->has_new_members ? 0 : stored.next;
    } while (from);
    return 0;
}

static bool release(struct client *client, const char *id, struct error *err)
{
    put_strings(BEGIN_CHANGE(client, release_request, {}), KEY(named_jobs, ids),
                &(strings){.items = (char **)&id, .count = 1});
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(control_reply), err);
    return reply && !get_error(as_list(READ(control_reply, reply->body).failures).ptr, err);
}

/* The job was submitted with a hold, so that it cannot start without these members. */
static bool complete_set(struct client *client, const char *id, void *context, struct error *err)
{
    resubmissions *parts = context;
    for (size_t i = 1; i < parts->count; i++) {
        resubmission_join(&parts->items[i], id);
        put_submission(BEGIN_CHANGE(client, submit_request, {}), &parts->items[i].job);
        AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(submit_reply), err);
        if (!reply)
            return false;
    }
    return !parts->items->held_for_members || release(client, id, err);
}

static int submit(struct qresub *self, resubmissions *parts)
{
    assert(parts->items);
    struct submission *job = &parts->items->job;
    report_each(&job->options.warnings);
    if (parts->count == 1)
        return submit_job(&self->client, job, NULL, NULL);
    if (job->set || job->options.dry_run) {
        report("%s does not go with a set whose members differ in their scripts or variables",
               job->set ? "-W job_set" : "--dry-run");
        return EXIT_BAD_INPUT;
    }
    resubmission_hold(parts->items);
    return submit_job(&self->client, job, complete_set, parts);
}

static int resubmit(struct qresub *self, bool names_subjobs)
{
    struct error err;
    resubmissions parts = {0};
    AUTO_FREE char *directory = current_directory(&err);
    if (!directory)
        cli_give_up(&self->client, &err);
    int status = self->only_failed || names_subjobs ? choose(self) : 0;
    AUTO_FREE char *indices = self->chosen.count ? rangeset_format(&self->chosen) : NULL;
    self->terms.indices = indices;
    self->terms.environment = environ;
    self->terms.directory = directory;
    if (!status)
        status = recall(self, &parts);
    if (!status)
        status = submit(self, &parts);
    vec_each(part, &parts)
        resubmission_free(part);
    vec_free(&parts);
    return status;
}

/* --failed may stand on either side of the id. All else after the id is qsub's. */
static int read_arguments(struct qresub *self, int argc, char **argv)
{
    struct error err;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *sign = strchrnul(word, '=');
        if (text_equal(word, "--failed") || text_starts_with(word, "--failed=")) {
            self->only_failed = true;
            if (end_filter_add(&self->ends, *sign ? sign + 1 : "failed", &err))
                continue;
            report("illegal --failed value: %s", err.text);
            return EXIT_USAGE;
        }
        if (self->id) {
            vec_push(&self->terms.words, xstrdup(word));
        } else if (*word == '-') {
            return report_misuse("%.80s: the id of the job comes before qsub's options", word);
        } else {
            self->id = word;
        }
    }
    return self->id ? 0 : report_usage(help);
}

static int run(struct qresub *self)
{
    AUTO_JOBID struct jobid id;
    if (!jobid_parse(self->id, &id)) {
        report("illegally formed job identifier: %s", self->id);
        return EXIT_BAD_INPUT;
    }
    self->client = cli_open();
    int status = resubmit(self, id.form == JOBID_SUBJOBS);
    client_close(&self->client);
    return status;
}

int main(int argc, char **argv)
{
    struct qresub self = {0};
    answer_standard_options(argc, argv, help);
    int status = read_arguments(&self, argc, argv);
    if (!status)
        status = run(&self);
    end_filter_free(&self.ends);
    rangeset_free(&self.chosen);
    strings_free(&self.terms.words);
    return status;
}
