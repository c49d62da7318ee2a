/* The server's core with the test in place of its edge: commits and the clock move only when the
 * test says so. The cluster has one node, n1, with four cpus. */
#pragma once

#include "common/proto/agent.h"
#include "common/proto/plan_answer.h"
#include "common/proto/requests.h"
#include "common/proto/scheduler.h"
#include "server/model/job.h"
#include "server/store/effects.h"
#include "tests/unit/common/check.h"

struct wire_end {
    struct peer *peer;
    struct writer out;
    VEC(struct message *) inbox;
};

struct rig {
    struct server *server;
    struct wire_end user, scheduler, agent;
    struct batch *in_flight;
    struct read_order read_order; /* the latest that has no answer */
    int64_t answered;             /* the scheduler's latest `prospect` */
    struct buf accounting;        /* the type of each committed record */
};

/* A cmocka test that gets a fresh `rig`. */
#define RIG_TEST(name)                                                                             \
    static void name##_body(struct rig *rig);                                                      \
    TEST(name)                                                                                     \
    {                                                                                              \
        struct rig rig = {0};                                                                      \
        rig_open(&rig);                                                                            \
        name##_body(&rig);                                                                         \
        rig_close(&rig);                                                                           \
    }                                                                                              \
    static void name##_body(struct rig *rig)

void rig_open(struct rig *rig);
void rig_close(struct rig *rig);

/* Begins a frame, and ends and delivers it. Nothing is committed. */
struct writer *rig_begin(struct wire_end *end, const char *op);
void rig_send(struct rig *rig, struct wire_end *end);

/* Commits until nothing is left to commit. */
void rig_settle(struct rig *rig);

/* The last message of that kind that has reached this end, or NULL. */
const wire_value *rig_heard(const struct wire_end *end, const char *op);
#define HEARD(end, tag) rig_heard(end, SCHEMA(tag)->op)
const wire_value *rig_reply(const struct wire_end *end);
void rig_clear(struct wire_end *end);

/* `selects` has a select for each member, separated by `|`. `indices` may be NULL. */
void rig_begin_submit(struct rig *rig, const char *selects, const char *indices);

/* Each of these settles. */
void rig_send_and_settle(struct rig *rig, struct wire_end *end);
void rig_answer_read(struct rig *rig, const char *line);
void rig_pass_time(struct rig *rig, int64_t seconds);
struct job *rig_submit(struct rig *rig, const char *selects, const char *indices);
void rig_create(struct rig *rig, struct wire_end *end, const char *kind, const char *name);
void rig_control(struct rig *rig, const struct schema *request, const struct job *job);
enum plan_answer rig_propose(struct rig *rig, int64_t job, int64_t revision, int member);
void rig_report(struct rig *rig, const struct schema *kind, struct run_key key);
void rig_report_from(struct rig *rig, struct wire_end *end, const struct schema *kind,
                     struct run_key key);

/* Sends one message, given as to PUT_MESSAGE. */
#define AGENT_SAYS(rig, end, tag, ...)                                                             \
    (writer_clear(&(end)->out), BEGIN_MESSAGE(&(end)->out, tag, __VA_ARGS__),                      \
     rig_send_and_settle(rig, end))

/* A node of four cpus connects on `end`, in place of its last connection. `run` may be NULL. */
void rig_say_hello(struct rig *rig, struct wire_end *end, struct agent_hello hello,
                   const struct run_key *run);

/* The same, without a run. */
void rig_connect_node(struct rig *rig, struct wire_end *end, const char *node, const char *boot_id);

/* The same for n1. */
void rig_reconnect_agent(struct rig *rig, const char *boot_id);

struct run_key first_run(const struct job *job);
