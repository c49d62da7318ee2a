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

static struct message *decode_frame(const char *frame)
{
    struct error err;
    struct message *message =
        message_decode(frame + WIRE_HEADER_SIZE, frame_body_size(frame), &err);
    assert_non_null(message);
    return message;
}

void send_frame(struct server *server)
{
    frame_end(&server->out);
    sched_receive(server->sched, decode_frame(server->out.buf.data));
    writer_clear(&server->out);
}

void define_resources(struct server *server, const char *without)
{
    resource_table table = resources_create();
    each_row(row, site_resources)
        if (!text_equal(row->name, without))
            resource_define(&table, row->name, row->type, row->flags | RESOURCE_HOST);
    resource_define(&table, "licences", TYPE_LONG, RESOURCE_POOLED);
    frame_begin(&server->out, "resources");
    put_resources(&server->out, "definitions", &table);
    send_frame(server);
    resources_free(&table);
}

static void put_settings(struct writer *out, const strings *words, bool of_node)
{
    vec_each(word, words) {
        const char *sign = strchr(*word, '=');
        bool bare = !of_node || text_starts_with(*word, "queue=") || **word == 'P';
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
    put_map(out, "attributes");
    put_settings(out, words, of_node);
    put_end(out);
}

void put_node(struct server *server, const char *description)
{
    AUTO_STRINGS strings words = text_split(description, ' ');
    frame_begin(&server->out, "node");
    put_str(&server->out, "name", words.items[0]);
    put_bool(&server->out, "usable", !strings_contain(&words, "down"));
    put_attributes(&server->out, &words, true);
    send_frame(server);
}

void put_object(struct server *server, const char *op, const char *name, const char *attributes)
{
    AUTO_STRINGS strings words = text_split(attributes, ' ');
    frame_begin(&server->out, op);
    put_str(&server->out, "name", name);
    put_attributes(&server->out, &words, false);
    send_frame(server);
}

struct server *server_start(const char *nodes)
{
    struct server *server = NEW(struct server);
    AUTO_STRINGS strings descriptions = text_split(nodes, ';');
    server->sched = sched_create();
    define_resources(server, NULL);
    put_object(server, "server", NULL, "backfill_depth=0");
    put_object(server, "queue", "work", "started=True");
    put_object(server, "queue", "low", "started=True Priority=-1");
    put_object(server, "queue", "high", "started=True Priority=1");
    vec_each(description, &descriptions)
        put_node(server, *description);
    return server;
}

struct server *server_start_backfilling(const char *nodes)
{
    struct server *server = server_start(nodes);
    put_object(server, "server", NULL, "");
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

static void begin_about_job(struct server *server, const char *op, int64_t job, int64_t index)
{
    frame_begin(&server->out, op);
    put_int(&server->out, "job", job);
    put_int(&server->out, "index", index);
}

static void put_identity(struct writer *out, const struct job *job)
{
    put_str(out, "owner", job->owner);
    put_str(out, "group", job->group);
}

static int64_t left_of(const struct job *job)
{
    return (job->count ? job->count : 1) - job->started;
}

void put_candidate_fields(struct server *server, int64_t number)
{
    const struct job *job = &server->jobs[number];
    struct writer *out = &server->out;
    put_int(out, "job", number);
    put_int(out, "rank", number);
    put_identity(out, job);
    put_int(out, "priority", job->priority);
    put_int(out, "count", left_of(job));
    put_str(out, "pick", job->pick);
    put_bool(out, "front", job->front);
    put_list(out, "members");
    for (int i = 0; i < MAX_MEMBERS && job->members[i].select; i++) {
        put_map(out, NULL);
        put_int(out, "member", i + 1);
        put_int(out, "shape", number * 10 + i + 1);
        put_int(out, "since", job->since);
        put_end(out);
    }
    put_end(out);
}

static void put_candidate(struct server *server, int64_t number)
{
    int64_t left = left_of(&server->jobs[number]);
    assert_true(left >= 0);
    frame_begin(&server->out, left ? "candidate" : "candidate.gone");
    put_candidate_fields(server, number);
    send_frame(server);
}

void put_shape(struct server *server, int64_t id, const struct ask *ask)
{
    AUTO_STRINGS strings others = text_split(ask->other, ' ');
    frame_begin(&server->out, "shape");
    put_int(&server->out, "shape", id);
    put_str(&server->out, "queue", ask->queue ? ask->queue : "work");
    put_str(&server->out, "select", ask->select);
    put_map(&server->out, "resources");
    put_str(&server->out, "place", ask->place);
    put_str(&server->out, "nfilter", ask->filter);
    if (ask->walltime)
        put_str(&server->out, "walltime", duration_format(ask->walltime).text);
    put_settings(&server->out, &others, false);
    put_end(&server->out);
    send_frame(server);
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
    int64_t shape = job * 10 + member;
    if (server->jobs[job].granted) {
        struct ask shrunk = server->jobs[job].members[member - 1];
        shrunk.walltime = server->jobs[job].granted;
        shape = job * 10;
        put_shape(server, shape, &shrunk);
    }
    begin_about_job(server, "run", job, index);
    put_int(&server->out, "shape", shape);
    put_identity(&server->out, &server->jobs[job]);
    put_int(&server->out, "started", server->now);
    put_strings(&server->out, "nodes", &names);
    put_bool(&server->out, "suspended", suspended);
    send_frame(server);
}

void end_run(struct server *server, int64_t job, int64_t index)
{
    begin_about_job(server, "run.gone", job, index);
    send_frame(server);
}

void reserve(struct server *server, const char *name, int64_t start, int64_t end,
             const struct ask *ask, const char *nodes)
{
    AUTO_STRINGS strings names = text_split(nodes, '+');
    if (ask)
        put_shape(server, -1 - start, ask);
    frame_begin(&server->out, "reservation");
    put_str(&server->out, "name", name);
    put_int(&server->out, "start", start);
    put_int(&server->out, "end", end);
    if (ask)
        put_int(&server->out, "shape", -1 - start);
    put_strings(&server->out, "nodes", &names);
    send_frame(server);
}

void end_at(struct server *server, int64_t now, int64_t job)
{
    server->now = now;
    end_run(server, job, -1);
}

static char *nodes_of(const wire_value *message)
{
    AUTO_STRINGS strings names = get_strings(message, "nodes");
    return strings_join(&names, "+");
}

static void begin_item(struct server *server, int64_t job, int64_t member)
{
    buf_separate(&server->trace, " ");
    buf_printf(&server->trace, "%d", (int)job);
    if (member != 1)
        buf_printf(&server->trace, ".%d", (int)member);
}

static void on_start(struct server *server, const wire_value *start)
{
    int64_t number = get_int(start, "job", 0), member = get_int(start, "member", 0);
    struct job *job = &server->jobs[number];
    AUTO_FREE char *nodes = nodes_of(start);
    begin_item(server, number, member);
    buf_printf(&server->trace, "@%s", nodes);
    vec_push(&server->answers, number == server->refused_job ? PLAN_NO_FIT : PLAN_ACCEPTED);
    if (number == server->refused_job)
        return;
    job->granted = get_int(start, "walltime", 0);
    put_run(server, number, job->count ? job->started : -1, member, nodes, false);
    job->started++;
    put_candidate(server, number);
}

static void on_reason(struct server *server, const wire_value *message)
{
    char **reason = &server->comments[get_int(message, "shape", 0)];
    assert_false(text_equal(*reason, get_text(message, "text")));
    free(*reason);
    *reason = xstrdup(get_text(message, "text"));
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

static void on_estimates(struct server *server, const wire_value *message)
{
    memset(server->projected, 0, sizeof server->projected);
    wire_each(job, get_list(message, "jobs"))
        server->projected[get_int(job, "job", 0)] = get_int(job, "start", 0);
}

static void on_why(struct server *server, const wire_value *answer)
{
    buf_resize(&server->why, 0);
    wire_each(member, get_list(answer, "members")) {
        buf_printf(&server->why, "%d", (int)get_int(member, "member", 0));
        if (get(member, "start"))
            buf_printf(&server->why, "@%d", (int)get_int(member, "start", 0));
        buf_add_text(&server->why, get_bool(member, "never") ? " never\n" : "\n");
        wire_each(line, get_list(member, "lines"))
            buf_printf(&server->why, "%s\n", as_str(line));
    }
}

static void on_answer(struct server *server, const wire_value *answer)
{
    AUTO_FREE char *nodes = nodes_of(answer);
    on_why(server, answer);
    buf_resize(&server->answer, 0);
    if (get(answer, "member"))
        buf_printf(&server->answer, "%d@", (int)get_int(answer, "member", 0));
    buf_printf(&server->answer, "%s%s", nodes, get_text(answer, "text"));
}

/* True if the pass proposed starts. */
static bool exchange(struct server *server)
{
    AUTO_WRITER struct writer frames = {0};
    bool ended = false;
    frame_begin(&server->out, "sync");
    put_int(&server->out, "now", server->now);
    send_frame(server);
    sched_step(server->sched, &frames);
    read_places(server);
    for (size_t at = 0; at < frames.buf.size;) {
        AUTO_MESSAGE struct message *message = decode_frame(frames.buf.data + at);
        at += WIRE_HEADER_SIZE + message->size;
        if (text_equal(message->op, "plan"))
            on_start(server, message->body);
        else if (text_equal(message->op, "reason"))
            on_reason(server, message->body);
        else if (text_equal(message->op, "estimates"))
            on_estimates(server, message->body);
        else if (text_equal(message->op, "wake"))
            server->wake = get_int(message->body, "at", 0);
        else if (text_equal(message->op, "answer") || text_equal(message->op, "reservation.placed"))
            on_answer(server, message->body);
        ended = text_equal(message->op, "pass.end");
    }
    return ended;
}

static bool pass_once(struct server *server)
{
    if (!exchange(server))
        return false;
    frame_begin(&server->out, "pass.done");
    put_list(&server->out, "answers");
    vec_each(answer, &server->answers)
        put_int(&server->out, NULL, *answer);
    put_end(&server->out);
    vec_free(&server->answers);
    send_frame(server);
    server->passes++;
    server->refused_job = 0;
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
