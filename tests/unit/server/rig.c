#include "tests/unit/server/rig.h"
#include "server/core.h"
#include "server/limits/readings.h"
#include "server/model/job_index.h"
#include "server/store/journal.h"

static const struct identity root = {
    .user = "root", .group = "root", .groups = "root", .host = "head"};

static void receive(struct delivery *delivery)
{
    struct wire_end *end = delivery->link;
    struct error err;
    for (size_t at = 0; at < delivery->frames.size;) {
        size_t size = frame_body_size(delivery->frames.data + at);
        at += WIRE_HEADER_SIZE;
        vec_push(&end->inbox, message_decode(delivery->frames.data + at, size, &err));
        at += size;
    }
    buf_free(&delivery->frames);
}

/* The scheduler finds that any job could run. True if it was asked. */
static bool answer_prospect(struct rig *rig)
{
    struct call call = READ(call, rig_heard(&rig->scheduler, SCHEMA(prospect_call)->op));
    if (!call.ask || call.ask == rig->answered)
        return false;
    rig->answered = call.ask;
    PUT_FIELDS(BEGIN_MESSAGE(&rig->scheduler.out, answer_message, {call}), prospect_answer, {});
    rig_send(rig, &rig->scheduler);
    return true;
}

static void replace_read_order(struct rig *rig, struct read_order order)
{
    free(rig->read_order.resource);
    free(rig->read_order.command);
    rig->read_order = order;
}

static void collect(struct rig *rig)
{
    struct effects effects = server_collect(rig->server);
    if (effects.batch)
        rig->in_flight = effects.batch;
    vec_each(link, &effects.resumable)
        server_resume(((struct wire_end *)*link)->peer);
    vec_each(delivery, &effects.deliveries)
        receive(delivery);
    vec_each(mail, &effects.mails)
        mail_free(*mail);
    assert_int_equal(effects.queries.count, 0);
    vec_free(&effects.deliveries);
    vec_free(&effects.mails);
    vec_each(order, &effects.read_orders)
        replace_read_order(rig, *order);
    vec_free(&effects.read_orders);
    if (answer_prospect(rig) || effects.resumable.count ||
        (!rig->in_flight && slices_are_pending(rig->server)))
        collect(rig);
    vec_free(&effects.resumable);
}

void rig_settle(struct rig *rig)
{
    for (collect(rig); rig->in_flight; collect(rig)) {
        vec_each(row, &rig->in_flight->tables[TABLE_ACCOUNTING])
            for (const char *line = row->blobs[0].data; *line; line = strchr(line, '\n') + 1)
                buf_add_char(&rig->accounting, strchr(line, ';')[1]);
        batch_free(rig->in_flight);
        rig->in_flight = NULL;
        server_committed(rig->server);
    }
}

void rig_answer_read(struct rig *rig, const char *line)
{
    server_has_read(rig->server, &rig->read_order, line, NULL);
    replace_read_order(rig, (struct read_order){0});
    rig_settle(rig);
}

void rig_pass_time(struct rig *rig, int64_t seconds)
{
    server_set_time(rig->server, rig->server->now_ms + seconds * 1000);
    rig_settle(rig);
}

struct writer *rig_begin(struct wire_end *end, const char *op)
{
    writer_clear(&end->out);
    frame_begin(&end->out, op);
    put_int(&end->out, "version", WIRE_VERSION);
    return &end->out;
}

void rig_send(struct rig *rig, struct wire_end *end)
{
    struct error err;
    frame_end(&end->out);
    struct bytes frame = writer_bytes(&end->out);
    server_receive(
        rig->server, end->peer,
        message_decode(frame.data + WIRE_HEADER_SIZE, frame.size - WIRE_HEADER_SIZE, &err));
    writer_clear(&end->out);
    collect(rig);
}

void rig_send_and_settle(struct rig *rig, struct wire_end *end)
{
    rig_send(rig, end);
    rig_settle(rig);
}

const wire_value *rig_heard(const struct wire_end *end, const char *op)
{
    for (size_t i = end->inbox.count; i-- > 0;)
        if (text_equal(end->inbox.items[i]->op, op))
            return end->inbox.items[i]->body;
    return NULL;
}

const wire_value *rig_reply(const struct wire_end *end)
{
    return rig_heard(end, SCHEMA(reply_message)->op);
}

void rig_clear(struct wire_end *end)
{
    vec_each(message, &end->inbox)
        message_free(*message);
    vec_free(&end->inbox);
}

void rig_say_hello(struct rig *rig, struct wire_end *end, struct agent_hello hello,
                   const struct run_key *run)
{
    if (end->peer)
        server_disconnect(rig->server, end->peer);
    rig_clear(end);
    end->peer = server_connect(rig->server, PEER_CLIENT, &root, end);
    hello.version = WIRE_VERSION;
    writer_clear(&end->out);
    struct writer *out = BEGIN_MESSAGE(&end->out, agent_hello, hello);
    put_map(out, KEY(agent_hello, resources));
    put_str(out, "ncpus", "4");
    put_end(out);
    put_list(out, KEY(agent_hello, runs));
    if (run)
        PUT_PART(out, NULL, run_key, *run);
    put_end(out);
    rig_send_and_settle(rig, end);
}

void rig_connect_node(struct rig *rig, struct wire_end *end, const char *node, const char *boot_id)
{
    rig_say_hello(rig, end, (struct agent_hello){.node = node, .boot_id = boot_id}, NULL);
}

void rig_reconnect_agent(struct rig *rig, const char *boot_id)
{
    rig_connect_node(rig, &rig->agent, "n1", boot_id);
}

void rig_open(struct rig *rig)
{
    rig->server = server_create(&(struct server_options){.name = "head", .host = "head"}, 1000000);
    server_open(rig->server, (struct counters){
                                 .epoch = 1, .next_job = 1, .next_accounting = 1, .next_event = 1});
    rig->user.peer = server_connect(rig->server, PEER_CLIENT, &root, &rig->user);
    rig->scheduler.peer = server_connect(rig->server, PEER_SCHEDULER, NULL, &rig->scheduler);
    rig_create(rig, &rig->user, "node", "n1");
    rig_reconnect_agent(rig, "first boot");
    rig_clear(&rig->user);
}

void rig_close(struct rig *rig)
{
    replace_read_order(rig, (struct read_order){0});
    struct wire_end *ends[] = {&rig->user, &rig->scheduler, &rig->agent};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i]->peer)
            server_disconnect(rig->server, ends[i]->peer);
        rig_clear(ends[i]);
        writer_free(&ends[i]->out);
    }
    server_destroy(rig->server);
    batch_free(rig->in_flight);
    buf_free(&rig->accounting);
}

void rig_begin_submit(struct rig *rig, const char *selects, const char *indices)
{
    AUTO_STRINGS strings members = text_split(selects, '|');
    struct writer *out =
        BEGIN_MESSAGE(&rig->user.out, submit_request, {.script = {"true\n", strlen("true\n")}});
    put_map(out, KEY(submit_request, attributes));
    put_str(out, "array_indices_submitted", indices);
    put_end(out);
    put_list(out, KEY(submit_request, members));
    vec_each(select, &members) {
        put_map(out, NULL);
        put_map(out, KEY(asked_member, resources));
        put_str(out, "select", *select);
        put_end(out);
        put_end(out);
    }
    put_end(out);
}

struct job *rig_submit(struct rig *rig, const char *selects, const char *indices)
{
    rig_begin_submit(rig, selects, indices);
    rig_send_and_settle(rig, &rig->user);
    struct job *job = job_find(rig->server, rig->server->journal->counters.next_job - 1);
    assert_non_null(job);
    return job;
}

void rig_create(struct rig *rig, struct wire_end *end, const char *kind, const char *name)
{
    BEGIN_MESSAGE(&end->out, config_change_request, {.verb = "create", .kind = kind, .name = name});
    rig_send_and_settle(rig, end);
}

void rig_control(struct rig *rig, const struct schema *request, const struct job *job)
{
    AUTO_FREE char *id = job_id(rig->server, job, INDEX_NONE);
    struct writer *out = rig_begin(&rig->user, request->op);
    put_list(out, KEY(named_jobs, ids));
    put_str(out, NULL, id);
    put_end(out);
    rig_send_and_settle(rig, &rig->user);
}

enum plan_answer rig_propose(struct rig *rig, int64_t job, int64_t revision, int member)
{
    struct writer *out = &rig->scheduler.out;
    BEGIN_MESSAGE(out, plan_message, {{job, INDEX_NONE}, revision, .member = member});
    put_list(out, KEY(plan_message, nodes));
    put_str(out, NULL, "n1");
    put_end(out);
    rig_send(rig, &rig->scheduler);
    BEGIN_MESSAGE(out, pass_end, {});
    rig_send_and_settle(rig, &rig->scheduler);
    wire_list answers =
        as_list(READ(pass_done, rig_heard(&rig->scheduler, SCHEMA(pass_done)->op)).answers);
    assert_int_equal(answers.size, 1);
    return as_int(answers.ptr, -1);
}

void rig_report_from(struct rig *rig, struct wire_end *end, const struct schema *kind,
                     struct run_key key)
{
    if (text_equal(kind->op, SCHEMA(started_report)->op))
        AGENT_SAYS(rig, end, started_report, {.key = key});
    else if (text_equal(kind->op, SCHEMA(usage_report)->op))
        AGENT_SAYS(rig, end, usage_report, {.key = key});
    else if (text_equal(kind->op, SCHEMA(failed_report)->op))
        AGENT_SAYS(rig, end, failed_report, {key, .cause = "killed", .text = ""});
    else
        AGENT_SAYS(rig, end, ended_report, {.key = key});
}

void rig_report(struct rig *rig, const struct schema *kind, struct run_key key)
{
    rig_report_from(rig, &rig->agent, kind, key);
}

struct run_key first_run(const struct job *job)
{
    return (struct run_key){job->id, INDEX_NONE, 1};
}
