#include "cmds/status/qstat_summary.h"

#include "cmds/status/tally.h"
#include "common/pbs/jobid.h"

struct summarizing {
    struct qstat *qstat;
    struct tally jobs;
    VEC(struct tally) arrays;
    void *counted; /* a tree of ids, where several operands could name a job twice */
};

static struct tally *tally_of_array(struct summarizing *self, const char *subjob)
{
    AUTO_FREE char *array =
        xasprintf("%.*s[%s", (int)strcspn(subjob, "["), subjob, strchrnul(subjob, ']'));
    for (size_t i = self->arrays.count; i-- > 0;)
        if (text_equal(self->arrays.items[i].array, array))
            return &self->arrays.items[i];
    vec_push(&self->arrays, (struct tally){.array = xstrdup(array)});
    return &self->arrays.items[self->arrays.count - 1];
}

static void count_page(void *context, wire_list jobs)
{
    struct summarizing *self = context;
    struct qstat *qstat = self->qstat;
    struct error err;
    wire_each(item, jobs) {
        struct listed_job job = READ(listed_job, item);
        if (get_error(item, &err))
            output_failure(&qstat->output, error_exit_status(err.code), "qstat: %s %s", err.text,
                           job.id);
        else if (qstat->operand_count > 1 && id_is_repeat(&self->counted, job.id))
            continue;
        else if (!qstat->query.subjobs || !strchr(job.id, '['))
            tally_add(&self->jobs, &job);
        else if (!strstr(job.id, "[]"))
            tally_add(tally_of_array(self, job.id), &job);
    }
}

static void put_tally(struct output *output, struct tally *tally)
{
    if (output->format == FORMAT_JSON) {
        tally_json(&output->json, tally);
    } else {
        buf_separate(&output->out, "\n");
        tally_print(&output->out, tally);
    }
    tally_free(tally);
}

static void take_operands(struct qstat *qstat)
{
    for (size_t i = 0; i < qstat->operand_count; i++) {
        AUTO_JOBID struct jobid id;
        if (jobid_parse(qstat->operands[i], &id))
            vec_push(&qstat->query.ids, xstrdup(qstat->operands[i]));
        else
            output_failure(&qstat->output, 1, "qstat: illegally formed job identifier: %s",
                           qstat->operands[i]);
    }
}

void qstat_summarize(struct qstat *qstat)
{
    struct summarizing self = {.qstat = qstat};
    struct job_query *query = &qstat->query;
    struct output *output = &qstat->output;
    struct error err;
    take_operands(qstat);
    query->attributes = tally_attributes();
    query->any_history = true;
    query->subjobs |= qstat->operand_count > 0;
    query->own = !qstat->operand_count && !query->users.count;
    output_begin(output, qstat->client.conf.server, "Summaries");
    if ((query->ids.count || !qstat->operand_count) &&
        !query_jobs(&qstat->client, query, count_page, &self, &err))
        output_failure(output, error_exit_status(err.code), "qstat: %s", err.text);
    vec_each(tally, &self.arrays)
        put_tally(output, tally);
    if (self.jobs.total || (!qstat->operand_count && !self.arrays.count && !output->status))
        put_tally(output, &self.jobs);
    vec_free(&self.arrays);
    ids_forget(self.counted);
}
