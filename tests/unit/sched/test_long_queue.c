/* Queues that are too long to be scored or planned in one step. */
#include "hooks/expr/expr.h"
#include "sched/policy/wait_list.h"
#include "tests/unit/sched/server.h"

enum {
    /* Shapes: one cpu for WALLTIME, two cpus, more than any node has, and a little scratch. */
    NARROW = 1,
    WIDE,
    HOPELESS,
    ELSEWHERE,

    WALLTIME = 10,
    RUNNER = 1000000,
    JOBS = WAIT_LIST_JOBS + 4000,
};

static const char *const owners[] = {"ann", "bob", "cy"};

struct entry {
    int64_t owner, priority, since, count;
    int64_t shapes[2]; /* the second may be 0; both are for a job that does not wait */
    int64_t start;     /* as last listed, or 0 */
};

static struct entry entries[JOBS + 1];

/* What the scheduler has said. */
static struct {
    int64_t plans, listings, answers, start;
    struct buf lines;
    char placed[8]; /* a reservation's node, or "none" */
} heard;

static void put_runner(struct server *server, int64_t job, int64_t shape, const char *node)
{
    BEGIN_MESSAGE(&server->out, run_change, {{job, -1}, .shape = shape});
    put_list(&server->out, KEY(run_change, nodes));
    put_str(&server->out, NULL, node);
    put_end(&server->out);
    frame_end(&server->out);
}

/* Node `a` has one cpu, which is taken until WALLTIME. */
static struct server *start_site(const char *settings)
{
    struct server *server = server_start("a ncpus=1 model=x; b ncpus=2 scratch=1gb");
    memset(entries, 0, sizeof entries);
    heard.plans = heard.listings = heard.answers = 0;
    *heard.placed = '\0';
    put_server(server, settings);
    put_shape(server, NARROW, &(struct ask){"1:ncpus=1:model=x", .walltime = WALLTIME});
    put_shape(server, WIDE, &(struct ask){"1:ncpus=2", .walltime = WALLTIME, .other = "ncpus=2"});
    put_shape(server, HOPELESS, &(struct ask){"1:ncpus=9", .walltime = WALLTIME});
    put_shape(server, ELSEWHERE, &(struct ask){"1:ncpus=1:scratch=1mb", .walltime = WALLTIME});
    put_runner(server, RUNNER, NARROW, "a");
    return server;
}

static void put_job(struct server *server, const struct schema *schema, int64_t job)
{
    const struct entry *entry = &entries[job];
    struct writer *out = &server->out;
    frame_begin(out, schema->op);
    if (text_equal(schema->op, SCHEMA(why_call)->op))
        PUT_FIELDS(out, sched_call, {.payer = owners[entry->owner]});
    PUT_FIELDS(out, waiting_job,
               {{job, -1},
                {.owner = owners[entry->owner]},
                .rank = job,
                .count = entry->count ? entry->count : 1,
                .priority = entry->priority});
    put_list(out, KEY(waiting_job, members));
    for (int i = 0; i < 2 && entry->shapes[i]; i++)
        PUT_PART(out, NULL, waiting_member, {i + 1, entry->shapes[i], .since = entry->since});
    put_end(out);
    frame_end(out);
}

static void add_job(struct server *server, int64_t job, struct entry entry)
{
    entries[job] = entry;
    put_job(server, SCHEMA(candidate_change), job);
}

static void delete_job(struct server *server, int64_t job)
{
    entries[job] = (struct entry){0};
    PUT_MESSAGE(&server->out, candidate_gone, {{job, -1}});
}

static void hear_listing(struct estimates_report report)
{
    heard.listings++;
    each_row(entry, entries)
        entry->start = 0;
    wire_each(job, as_list(report.jobs))
        entries[READ(job_key, job).job].start = READ(expected_start, job).start;
}

static void hear_answer(struct why_answer answer)
{
    heard.answers++;
    heard.start = answer.start.value;
    buf_resize(&heard.lines, 0);
    wire_each(line, as_list(READ(member_finding, as_list(answer.members).ptr).lines))
        buf_printf(&heard.lines, "%s\n", as_str(line));
}

static void hear_place(wire_list nodes)
{
    snprintf(heard.placed, sizeof heard.placed, "%s", nodes.size ? as_str(nodes.ptr) : "none");
}

static void step(struct server *server)
{
    AUTO_WRITER struct writer said = {0};
    struct error err;
    if (server->out.buf.size)
        send_sync(server);
    sched_step(server->sched, &said);
    for (struct bytes frames = writer_bytes(&said); frames.size;) {
        AUTO_MESSAGE struct message *message = frame_take(&frames, &err);
        heard.plans += IS_MESSAGE(message, plan_message);
        if (IS_MESSAGE(message, estimates_report))
            hear_listing(READ(estimates_report, message->body));
        if (IS_MESSAGE(message, placed_report))
            hear_place(as_list(READ(placed_report, message->body).nodes));
        if (IS_MESSAGE(message, answer_message))
            hear_answer(READ(why_answer, message->body));
    }
}

static void finish(struct server *server)
{
    do
        step(server);
    while (sched_is_busy(server->sched));
}

/* Estimates. */

static void list(struct server *server, int64_t only)
{
    PUT_MESSAGE(&server->out, estimate_call, {{1}, only});
    finish(server);
}

static void assert_why(struct server *server, int64_t job, int64_t start, const char *place)
{
    put_job(server, SCHEMA(why_call), job);
    server->now++; /* for a new share of the scheduler */
    finish(server);
    assert_int_equal(heard.start, start);
    if (!strstr(buf_text(&heard.lines), place))
        fail_msg("no '%s' in: %s", place, buf_text(&heard.lines));
}

/* The plain rule: each turn goes to the best of its owner's jobs that are left. */
static size_t reference_order(int64_t *order)
{
    int64_t next[COUNT_OF(owners)] = {0};
    size_t count = 0;
    for (int64_t turn = 1; turn <= JOBS; turn++) {
        if (entries[turn].shapes[0] != NARROW)
            continue;
        int64_t owner = entries[turn].owner, *at = &next[owner];
        const struct entry *entry = NULL;
        do
            entry = &entries[++*at % (JOBS + 1)];
        while (entry->shapes[0] != NARROW || entry->owner != owner ||
               entry->priority != 1 - *at / (JOBS + 1));
        order[count++] = *at % (JOBS + 1);
    }
    return count;
}

TEST(the_head_is_planned_as_if_the_whole_queue_were)
{
    AUTO_SERVER struct server *server = start_site("backfill_depth=0");
    static int64_t order[JOBS];
    for (int64_t job = 1; job <= JOBS; job++)
        add_job(server, job,
                (struct entry){random_below(3), random_below(3) - 1,
                               .shapes = {random_below(20) ? NARROW : HOPELESS}});
    size_t count = reference_order(order);
    list(server, 0);
    assert_true(count > WAIT_LIST_JOBS);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(entries[order[i]].start, i < WAIT_LIST_JOBS ? (i + 1) * WALLTIME : 0);

    list(server, order[7]);
    assert_int_equal(entries[order[7]].start, 8 * WALLTIME);
    assert_int_equal(entries[order[6]].start, 0);
    assert_why(server, order[0], WALLTIME, "number 1 in line.");
    assert_why(server, order[4999], 5000L * WALLTIME, "number 5000 in line.");
    assert_why(server, order[WAIT_LIST_JOBS], 0, "number 20001 in line, or further back.");
    assert_why(server, order[count - 1], 0, "number 20001 in line, or further back.");
}

TEST(jobs_that_can_never_run_take_up_none_of_the_head)
{
    AUTO_SERVER struct server *server = start_site("backfill_depth=0");
    for (int64_t job = 1; job < JOBS - 1; job++)
        add_job(server, job, (struct entry){.shapes = {HOPELESS}});
    add_job(server, JOBS - 1, (struct entry){.count = 500, .shapes = {NARROW}});
    add_job(server, JOBS, (struct entry){.shapes = {NARROW}});
    assert_why(server, JOBS, 501L * WALLTIME, "number 501 in line.");
}

static struct server *start_backlog(int64_t job)
{
    struct server *server = start_site("backfill_depth=0");
    for (int64_t other = 1; other <= job; other++)
        add_job(server, other, (struct entry){other % 2, .shapes = {NARROW}});
    finish(server);
    return server;
}

static struct server *start_long_inquiry(int64_t job)
{
    struct server *server = start_backlog(job);
    put_job(server, SCHEMA(why_call), job);
    step(server);
    return server;
}

TEST(a_job_starts_while_an_estimate_is_made)
{
    AUTO_SERVER struct server *server = start_long_inquiry(5000);
    add_job(server, 5001, (struct entry){.shapes = {ELSEWHERE}});
    step(server);
    assert_int_equal(heard.plans, 1);
    assert_int_equal(heard.answers, 0);
}

TEST(an_estimate_outlasts_the_jobs_that_it_counts)
{
    AUTO_SERVER struct server *server = start_long_inquiry(5000);
    for (int i = 0; i < 3; i++)
        step(server);
    for (int64_t job = 1; job < 5000; job++)
        delete_job(server, job);
    assert_int_equal(heard.answers, 0);
    finish(server);
    assert_int_equal(heard.start, 5000 * WALLTIME);
}

TEST(an_estimate_is_made_though_the_rules_keep_changing)
{
    AUTO_SERVER struct server *server = start_long_inquiry(5000);
    for (int steps = 0; !heard.answers; steps++) {
        assert_in_range(steps, 0, 5);
        reserve(server, "M1", WALLTIME, 1000, NULL, "a");
        step(server);
    }
    assert_int_equal(heard.start, 1000 + 4999 * WALLTIME);
}

TEST(a_reservation_gets_no_node_that_was_taken_while_the_backlog_was_planned)
{
    for (int taken = 0; taken < 2; taken++) {
        AUTO_SERVER struct server *server = start_backlog(5000);
        PUT_MESSAGE(&server->out, reservation_change, {"R1", 5, 100, .shape = WIDE, .owner = "cy"});
        for (int i = 0; i < 4; i++)
            step(server);
        assert_string_equal(heard.placed, "");
        if (taken)
            put_runner(server, RUNNER + 1, WIDE, "b");
        finish(server);
        assert_string_equal(heard.placed, taken ? "none" : "b");
    }
}

/* Renewal. */

struct edition {
    int64_t now;
    double factors[COUNT_OF(owners)];
};

static void put_factors(struct server *server, const struct edition *edition)
{
    server->now = edition->now;
    BEGIN_MESSAGE(&server->out, fairshare_change, {.others = edition->factors[0]});
    put_map(&server->out, KEY(fairshare_change, factors));
    for (size_t i = 1; i < COUNT_OF(owners); i++)
        put_float(&server->out, owners[i], edition->factors[i]);
    put_end(&server->out);
    frame_end(&server->out);
}

static struct turn turn_in(const struct edition *edition, const struct member *member)
{
    const struct entry *entry = &entries[member->candidate->key.job];
    bool wide = entry->shapes[0] == WIDE && member->shape->id == WIDE;
    return (struct turn){.score = 64 * edition->factors[entry->owner] +
                                  (double)((edition->now - entry->since) * (wide ? 3 : 1)),
                         .rank = member->candidate->key.job,
                         .position = member->item.turn.position};
}

static bool is_before(const struct edition *edition, const struct member *a, const struct member *b)
{
    struct turn first = turn_in(edition, a), second = turn_in(edition, b);
    return turn_before(&first, &second);
}

/* The line has every member, and neighbours and random pairs are in one of the two orders. */
static void check_line(const struct server *server, const struct edition *old,
                       const struct edition *new)
{
    struct line_walk walk = line_by_turn(&sched_mirror(server->sched)->order.line, NULL);
    VEC(const struct member *) line = {0};
    size_t waiting = 0;
    for (const struct member *member = NULL; (member = line_next(&walk));)
        vec_push(&line, member);
    each_row(entry, entries)
        waiting += (size_t)(entry->shapes[0] != 0) + (entry->shapes[1] != 0);
    assert_int_equal(line.count, waiting);
    for (size_t i = 1; i < line.count; i++) {
        const struct member *ahead[] = {line.items[i - 1], line.items[random_below((int64_t)i)]};
        each_row(other, ahead)
            assert_true(is_before(old, *other, line.items[i]) ||
                        is_before(new, *other, line.items[i]));
    }
    vec_free(&line);
}

static void change_a_job(struct server *server, int64_t job)
{
    if (random_below(10) == 0)
        delete_job(server, job);
    else
        add_job(server, job,
                (struct entry){random_below(3), random_below(2), -random_below(100),
                               .shapes = {1 + random_below(2), random_below(3)}});
}

TEST(any_two_jobs_are_in_their_old_order_or_their_new_one)
{
    AUTO_SERVER struct server *server =
        start_site("scheduling=false job_sort_formula=64*fairshare_factor+eligible_time*(1+ncpus)");
    struct edition old = {0, {0.5, 0.25, 1}};
    put_factors(server, &old);
    for (int64_t job = 1; job <= 4000; job++)
        change_a_job(server, job);
    finish(server);
    for (int round = 0; round < 6; round++) {
        struct edition new = {.now = old.now + 10 + random_below(20)};
        each_row(factor, new.factors)
            *factor = (double)random_below(5) / 4;
        put_factors(server, &new);
        int steps = 0;
        for (step(server); sched_is_busy(server->sched); step(server), steps++) {
            check_line(server, &old, &new);
            for (int i = 0; i < 100; i++)
                change_a_job(server, 1 + random_below(4000));
        }
        assert_true(steps > 2);
        check_line(server, &new, &new);
        old = new;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_head_is_planned_as_if_the_whole_queue_were),
        cmocka_unit_test(jobs_that_can_never_run_take_up_none_of_the_head),
        cmocka_unit_test(a_job_starts_while_an_estimate_is_made),
        cmocka_unit_test(an_estimate_outlasts_the_jobs_that_it_counts),
        cmocka_unit_test(an_estimate_is_made_though_the_rules_keep_changing),
        cmocka_unit_test(a_reservation_gets_no_node_that_was_taken_while_the_backlog_was_planned),
        cmocka_unit_test(any_two_jobs_are_in_their_old_order_or_their_new_one),
    };
    expr_start();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    buf_free(&heard.lines);
    return failed;
}
