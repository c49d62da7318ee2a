#include "tests/unit/sched/server.h"

#include "sched/state/mirror.h"

#include "common/pbs/duration.h"
#include "common/pbs/resource.h"
#include "common/proto/plan_answer.h"

static const struct {
    const char *name;
    enum value_type type;
    unsigned flags;
} site_resources[] = {
    {"model", TYPE_STRING, 0},
    {"color", TYPE_STRING, 0},
    {"tags", TYPE_STRING_ARRAY, 0},
    {"fast", TYPE_BOOLEAN, 0},
    {"age", TYPE_LONG, 0},
    {"scratch", TYPE_SIZE, RESOURCE_CONSUMED},
    {"seats", TYPE_LONG, RESOURCE_FIRST_NODE},
};

static struct message *take_frame(struct bytes *frames)
{
    struct error err;
    struct message *message = frame_take(frames, &err);
    assert_non_null(message);
    return message;
}

void deliver(struct server *server)
{
    for (struct bytes frames = writer_bytes(&server->out); frames.size;)
        sched_receive(server->sched, take_frame(&frames));
    writer_clear(&server->out);
}

void send_sync(struct server *server)
{
    PUT_MESSAGE(&server->out, sync_message, {.now = server->now});
    deliver(server);
}

void define_resources(struct server *server, const char *without)
{
    resource_table table = resources_create();
    each_row(row, site_resources)
        if (!text_equal(row->name, without))
            resource_define(&table, row->name, row->type, row->flags | RESOURCE_HOST);
    resource_define(&table, "licences", TYPE_LONG, RESOURCE_POOLED);
    BEGIN_MESSAGE(&server->out, resources_message, {});
    put_resources(&server->out, KEY(resources_message, definitions), &table);
    frame_end(&server->out);
    resources_free(&table);
}

static void put_settings(struct writer *out, const strings *words, bool of_node)
{
    vec_each(word, words) {
        const char *sign = strchr(*word, '=');
        bool bare = !of_node || text_starts_with(*word, "queue=") ||
                    text_starts_with(*word, "sharing=") || **word == 'P';
        if (!sign)
            continue;
        AUTO_FREE char *name =
            xasprintf("%s%.*s", bare ? "" : "resources_available.", (int)(sign - *word), *word);
        AUTO_FREE char *value = xstrdup(sign + 1);
        for (char *blank = value; (blank = strchr(blank, '~'));)
            *blank = ' ';
        put_str(out, name, value);
    }
}

static void put_attributes(struct writer *out, const strings *words, bool of_node)
{
    put_map(out, KEY(settings_change, attributes));
    put_settings(out, words, of_node);
    put_end(out);
}

void put_node(struct server *server, const char *description)
{
    AUTO_STRINGS strings words = text_split(description, ' ');
    BEGIN_MESSAGE(&server->out, node_change,
                  {words.items[0], .usable = !strings_contain(&words, "down")});
    put_attributes(&server->out, &words, true);
    frame_end(&server->out);
}

void end_with_attributes(struct writer *out, const char *attributes)
{
    AUTO_STRINGS strings words = text_split(attributes, ' ');
    put_attributes(out, &words, false);
    frame_end(out);
}

void put_server(struct server *server, const char *attributes)
{
    end_with_attributes(BEGIN_MESSAGE(&server->out, settings_change, {.kind = KIND_SERVER}),
                        attributes);
}

void put_sched(struct server *server, const char *attributes)
{
    end_with_attributes(BEGIN_MESSAGE(&server->out, settings_change, {.kind = KIND_SCHED}),
                        attributes);
}

void put_queue(struct server *server, const char *name, const char *attributes)
{
    end_with_attributes(BEGIN_MESSAGE(&server->out, settings_change, {KIND_QUEUE, .name = name}),
                        attributes);
}

struct server *server_start(const char *nodes)
{
    struct server *server = NEW(struct server);
    AUTO_STRINGS strings descriptions = text_split(nodes, ';');
    server->sched = sched_create();
    define_resources(server, NULL);
    put_server(server, "backfill_depth=0");
    put_queue(server, "work", "started=True");
    put_queue(server, "low", "started=True Priority=-1");
    put_queue(server, "high", "started=True Priority=1");
    vec_each(description, &descriptions)
        put_node(server, *description);
    return server;
}

struct server *server_start_backfilling(const char *nodes)
{
    struct server *server = server_start(nodes);
    put_server(server, "");
    return server;
}

void server_stop(struct server **server)
{
    sched_free((*server)->sched);
    each_row(reason, (*server)->comments)
        free(*reason);
    writer_free(&(*server)->out);
    buf_free(&(*server)->answer);
    buf_free(&(*server)->why);
    buf_free(&(*server)->trace);
    free(*server);
}

static int64_t left_of(const struct job *job)
{
    return (job->count ? job->count : 1) - job->started;
}

/* Adds the fields of a `waiting_job` to the open frame, and ends it. */
static void end_with_job(struct server *server, int64_t number)
{
    const struct job *job = &server->jobs[number];
    struct writer *out = &server->out;
    PUT_FIELDS(out, waiting_job,
               {{number, -1},
                {.owner = job->owner, .group = job->group},
                .rank = number,
                .count = left_of(job),
                .priority = job->priority,
                .pick = job->pick,
                .front = job->front,
                .slotless = job->slotless});
    put_list(out, KEY(waiting_job, members));
    for (int i = 0; i < MAX_MEMBERS && job->members[i].select; i++)
        PUT_PART(out, NULL, waiting_member, {i + 1, number * 10 + i + 1, .since = job->since});
    put_end(out);
    frame_end(out);
}

void ask_about(struct server *server, const struct schema *schema, int64_t number)
{
    const char *owner = server->jobs[number].owner;
    frame_begin(&server->out, schema->op);
    PUT_FIELDS(&server->out, sched_call, {.payer = owner ? owner : ""});
    end_with_job(server, number);
}

static void put_candidate(struct server *server, int64_t number)
{
    int64_t left = left_of(&server->jobs[number]);
    assert_true(left >= 0);
    if (!left) {
        PUT_MESSAGE(&server->out, candidate_gone, {{number, -1}});
        return;
    }
    frame_begin(&server->out, SCHEMA(candidate_change)->op);
    end_with_job(server, number);
}

void put_shape(struct server *server, int64_t id, const struct ask *ask)
{
    AUTO_STRINGS strings others = text_split(ask->other, ' ');
    BEGIN_MESSAGE(&server->out, shape_change,
                  {id, ask->queue ? ask->queue : "work", .select = ask->select});
    put_map(&server->out, KEY(shape_change, resources));
    put_str(&server->out, "place", ask->place);
    put_str(&server->out, "nfilter", ask->filter);
    if (ask->walltime)
        put_str(&server->out, "walltime", duration_format(ask->walltime).text);
    put_settings(&server->out, &others, false);
    put_end(&server->out);
    frame_end(&server->out);
}

int64_t submit(struct server *server, struct job job)
{
    int64_t number = ++server->job_count;
    assert_in_range(number, 1, MAX_JOBS - 1);
    job.since = server->now;
    server->jobs[number] = job;
    for (int i = 0; i < MAX_MEMBERS && job.members[i].select; i++)
        put_shape(server, number * 10 + i + 1, &job.members[i]);
    put_candidate(server, number);
    return number;
}

void put_run(struct server *server, int64_t job, int64_t index, int64_t member, const char *nodes,
             bool suspended)
{
    AUTO_STRINGS strings names = text_split(nodes, '+');
    vec_each(name, &names)
        if (**name == '-')
            **name = '\0';
    int64_t shape = job * 10 + member;
    if (server->jobs[job].granted) {
        struct ask shrunk = server->jobs[job].members[member - 1];
        shrunk.walltime = server->jobs[job].granted;
        shape = job * 10;
        put_shape(server, shape, &shrunk);
    }
    BEGIN_MESSAGE(&server->out, run_change,
                  {{job, index},
                   {.owner = server->jobs[job].owner, .group = server->jobs[job].group},
                   .shape = shape,
                   .started = server->now,
                   .suspended = suspended});
    put_strings(&server->out, KEY(run_change, nodes), &names);
    frame_end(&server->out);
}

void end_run(struct server *server, int64_t job, int64_t index)
{
    PUT_MESSAGE(&server->out, run_gone, {{job, index}});
}

void reserve(struct server *server, const char *name, int64_t start, int64_t end,
             const struct ask *ask, const char *nodes)
{
    AUTO_STRINGS strings names = text_split(nodes, '+');
    if (ask)
        put_shape(server, -1 - start, ask);
    BEGIN_MESSAGE(&server->out, reservation_change,
                  {name, start, end, .shape = ask ? -1 - start : 0});
    put_strings(&server->out, KEY(reservation_change, nodes), &names);
    frame_end(&server->out);
}

void end_at(struct server *server, int64_t now, int64_t job)
{
    server->now = now;
    end_run(server, job, -1);
}

static char *nodes_of(const wire_value *message)
{
    AUTO_STRINGS strings names = get_strings(message, KEY(plan_message, nodes));
    return strings_join(&names, "+");
}

static void begin_item(struct server *server, int64_t job, int64_t member)
{
    buf_separate(&server->trace, " ");
    buf_printf(&server->trace, "%d", (int)job);
    if (member != 1)
        buf_printf(&server->trace, ".%d", (int)member);
}

static void on_plan(struct server *server, const wire_value *message)
{
    struct plan_message plan = READ(plan_message, message);
    int64_t number = plan.key.job, member = plan.member;
    struct job *job = &server->jobs[number];
    AUTO_FREE char *nodes = nodes_of(message);
    begin_item(server, number, member);
    buf_printf(&server->trace, "@%s", nodes);
    vec_push(&server->answers, number == server->refused_job ? PLAN_NO_FIT : PLAN_ACCEPTED);
    if (number == server->refused_job)
        return;
    job->granted = plan.walltime;
    put_run(server, number, job->count ? job->started : -1, member, nodes, false);
    job->started++;
    put_candidate(server, number);
}

static void on_reason(struct server *server, struct reason_report report)
{
    char **reason = &server->comments[report.shape];
    assert_false(text_equal(*reason, report.text));
    free(*reason);
    *reason = xstrdup(report.text);
    server->reasons_sent++;
}

/* A pass that was cut short has not reached all the places. */
static void read_places(struct server *server)
{
    const struct mirror *mirror = sched_mirror(server->sched);
    if (mirror->top_jobs.previous.count)
        return;
    memset(server->estimates, 0, sizeof server->estimates);
    vec_each(entry, &mirror->top_jobs.entries) {
        struct estimate *estimate = &server->estimates[(*entry)->key.job];
        AUTO_BUF struct buf nodes = {0};
        assert_int_equal(estimate->member, 0);
        if ((*entry)->offer.start >= INDEFINITE)
            continue;
        vec_each(node, &(*entry)->offer.nodes)
            buf_printf(&nodes, "%s%s", nodes.size ? "+" : "",
                       mirror->cluster.nodes.items[*node]->name);
        estimate->start = (*entry)->offer.start;
        estimate->member = (*entry)->member;
        snprintf(estimate->nodes, sizeof estimate->nodes, "%s", buf_text(&nodes));
    }
}

static void on_estimates(struct server *server, struct estimates_report report)
{
    memset(server->projected, 0, sizeof server->projected);
    wire_each(job, as_list(report.jobs))
        server->projected[READ(job_key, job).job] = READ(expected_start, job).start;
}

static void on_why(struct server *server, struct why_answer answer)
{
    buf_resize(&server->why, 0);
    wire_each(member, as_list(answer.members)) {
        struct member_finding finding = READ(member_finding, member);
        buf_printf(&server->why, "%d", (int)finding.member);
        if (finding.start.given)
            buf_printf(&server->why, "@%d", (int)finding.start.value);
        buf_add_text(&server->why, finding.never ? " never\n" : "\n");
        wire_each(line, as_list(finding.lines))
            buf_printf(&server->why, "%s\n", as_str(line));
    }
}

static void on_answer(struct server *server, const wire_value *answer)
{
    AUTO_FREE char *nodes = nodes_of(answer);
    int64_t member = READ(place_answer, answer).member;
    struct error err;
    on_why(server, READ(why_answer, answer));
    buf_resize(&server->answer, 0);
    if (member)
        buf_printf(&server->answer, "%d@", (int)member);
    buf_printf(&server->answer, "%s%s", nodes, get_error(answer, &err) ? err.text : "");
}

static void answer_plans(struct server *server)
{
    put_list(BEGIN_MESSAGE(&server->out, pass_done, {}), KEY(pass_done, answers));
    vec_each(answer, &server->answers)
        put_int(&server->out, NULL, *answer);
    put_end(&server->out);
    frame_end(&server->out);
    vec_free(&server->answers);
    server->passes++;
    server->refused_job = 0;
}

/* True if the pass had plans. */
static bool pass_once(struct server *server)
{
    AUTO_WRITER struct writer said = {0};
    send_sync(server);
    do
        server->wake = sched_step(server->sched, &said);
    while (sched_is_busy(server->sched));
    read_places(server);
    for (struct bytes frames = writer_bytes(&said); frames.size;) {
        AUTO_MESSAGE struct message *message = take_frame(&frames);
        if (IS_MESSAGE(message, plan_message))
            on_plan(server, message->body);
        else if (IS_MESSAGE(message, reason_report))
            on_reason(server, READ(reason_report, message->body));
        else if (IS_MESSAGE(message, estimates_report))
            on_estimates(server, READ(estimates_report, message->body));
        else if (IS_MESSAGE(message, answer_message) || IS_MESSAGE(message, placed_report))
            on_answer(server, message->body);
    }
    if (!server->answers.count)
        return false;
    answer_plans(server);
    return true;
}

const char *make_pass(struct server *server)
{
    buf_resize(&server->trace, 0);
    pass_once(server);
    return buf_text(&server->trace);
}

const char *settle(struct server *server)
{
    buf_resize(&server->trace, 0);
    while (pass_once(server)) {
    }
    return buf_text(&server->trace);
}

const char *estimates(struct server *server)
{
    buf_resize(&server->trace, 0);
    for (int job = 1; job <= server->job_count; job++) {
        const struct estimate *estimate = &server->estimates[job];
        if (!estimate->member)
            continue;
        begin_item(server, job, estimate->member);
        buf_printf(&server->trace, "@%d:%s", (int)estimate->start, estimate->nodes);
    }
    return buf_text(&server->trace);
}

const char *reason_of(const struct server *server, int64_t job)
{
    return server->comments[job * 10 + 1] ? server->comments[job * 10 + 1] : "";
}
