/* Work that fans out: how much of it one commit has, and that all of it gets done. */
#include "server/core.h"
#include "server/jobs/depend.h"
#include "server/model/job_index.h"
#include "server/store/journal.h"
#include "tests/unit/server/rig.h"

enum {
    MANY = 3000,
    MOST_IN_A_BATCH = SLICE_SIZE / COST_OF_CHANGE + 2,
};

struct countdown {
    struct work work;
    int left;
};

static bool count_down(UNUSED struct server *server, struct work *work)
{
    return --CONTAINER_OF(work, struct countdown, work)->left > 0;
}

RIG_TEST(users_take_turns_and_each_has_an_order)
{
    static const char alice[] = "alice", bob[] = "bob";
    struct countdown large = {.left = 2 * SLICE_SIZE}, behind = {.left = 1}, other = {.left = 1};
    slices_add(rig->server, &large.work, count_down, alice);
    slices_add(rig->server, &behind.work, count_down, alice);
    slices_add(rig->server, &other.work, count_down, bob);
    slices_run(rig->server);
    assert_int_equal(large.left, SLICE_SIZE + 1);
    assert_int_equal(behind.left, 1);
    assert_int_equal(other.left, 0);
    rig_settle(rig);
    assert_int_equal(large.left + behind.left, 0);
}

static struct job *submit_with(struct rig *rig, const char *name, const char *value,
                               const char *indices)
{
    struct writer *out =
        BEGIN_MESSAGE(&rig->user.out, submit_request, {.script = {"true\n", strlen("true\n")}});
    put_map(out, KEY(submit_request, attributes));
    put_str(out, name, value);
    put_str(out, "array_indices_submitted", indices);
    put_end(out);
    put_list(out, KEY(submit_request, members));
    PUT_PART(out, NULL, asked_member, {0});
    put_end(out);
    rig_send_and_settle(rig, &rig->user);
    return job_find(rig->server, rig->server->journal->counters.next_job - 1);
}

static struct job *submit_after(struct rig *rig, const char *kind, int64_t parent)
{
    AUTO_FREE char *text = xasprintf("%s:%lld", kind, (long long)parent);
    return submit_with(rig, "depend", text, NULL);
}

/* Its first batch is then in flight. */
static void begin_on(struct rig *rig, const struct schema *request, const char *id)
{
    struct writer *out = rig_begin(&rig->user, request->op);
    put_list(out, KEY(named_jobs, ids));
    put_str(out, NULL, id);
    put_end(out);
    rig_send(rig, &rig->user);
}

static size_t rows_in_flight(const struct rig *rig, enum table table)
{
    return rig->in_flight->tables[table].count;
}

RIG_TEST(a_tree_is_deleted_over_several_commits_which_store_why)
{
    submit_with(rig, "Hold_Types", "u", NULL);
    for (int64_t id = 2; id <= MANY; id++)
        submit_after(rig, "afterok", id / 2);
    begin_on(rig, SCHEMA(delete_request), "1");
    assert_in_range(rows_in_flight(rig, TABLE_JOB), 2, MOST_IN_A_BATCH);
    assert_true(rows_in_flight(rig, TABLE_OBJECT) > 0);
    assert_int_equal(job_find(rig->server, MANY)->state, JOB_HELD);
    rig_settle(rig);
    int64_t id = 1;
    assert_null(job_index_from(rig->server->by_id, &id));
}

RIG_TEST(a_child_is_stored_for_its_last_parent_alone)
{
    submit_with(rig, "Hold_Types", "u", NULL);
    submit_with(rig, "Hold_Types", "u", NULL);
    const struct job *child = submit_with(rig, "depend", "afterany:1:2", NULL);
    begin_on(rig, SCHEMA(delete_request), "1");
    assert_int_equal(rows_in_flight(rig, TABLE_JOB) + rows_in_flight(rig, TABLE_OBJECT), 1);
    rig_settle(rig);
    assert_taken(depends_format(rig->server, child, false), "afterany:2.head@head");
    begin_on(rig, SCHEMA(delete_request), "2");
    assert_int_equal(rows_in_flight(rig, TABLE_JOB), 2);
    assert_int_equal(child->state, JOB_QUEUED);
}

enum {
    GRAPH_SIZE = 12
};

static bool reaches(const unsigned *parents, int from, int to)
{
    bool found = from == to;
    for (int id = 1; !found && id <= GRAPH_SIZE; id++)
        found = parents[from] >> id & 1 && reaches(parents, id, to);
    return found;
}

static void assert_dependents(struct rig *rig, const unsigned *parents, int id)
{
    unsigned shown = 0, expected = 0;
    dependency_list dependents = dependents_list(depends_of(job_find(rig->server, id)), SIZE_MAX);
    vec_each(dependent, &dependents)
        shown |= 1U << dependent->job;
    for (int child = 1; child <= GRAPH_SIZE; child++)
        expected |= (parents[child] >> id & 1) << child;
    assert_int_equal(shown, expected);
    assert_int_equal(dependents.count, __builtin_popcount(expected));
    vec_free(&dependents);
}

RIG_TEST(qalter_keeps_both_ends_of_each_edge_and_refuses_just_the_cycles)
{
    unsigned parents[GRAPH_SIZE + 1] = {0};
    for (int id = 1; id <= GRAPH_SIZE; id++)
        submit_with(rig, "Hold_Types", "u", NULL);
    for (int round = 0; round < 1000; round++) {
        int child = 1 + (int)random_below(GRAPH_SIZE),
            first = 1 + (int)random_below(GRAPH_SIZE - 1);
        int second = first + 1 + (int)random_below(GRAPH_SIZE - first);
        AUTO_FREE char *id = xasprintf("%d", child);
        AUTO_FREE char *text = xasprintf("afterok:%d,after:%d", first, second);
        struct writer *out = rig_begin(&rig->user, SCHEMA(alter_request)->op);
        put_list(out, KEY(named_jobs, ids));
        put_str(out, NULL, id);
        put_end(out);
        put_map(out, KEY(alter_request, attributes));
        put_str(out, "depend", text);
        put_end(out);
        rig_send_and_settle(rig, &rig->user);
        bool cycle = reaches(parents, first, child) || reaches(parents, second, child);
        assert_int_equal(as_list(READ(control_reply, rig_reply(&rig->user)).failures).size, cycle);
        if (!cycle)
            parents[child] = 1U << first | 1U << second;
        for (int parent = 1; parent <= GRAPH_SIZE; parent++)
            assert_dependents(rig, parents, parent);
    }
}

static size_t count_heard(const struct wire_end *end, const struct schema *schema)
{
    size_t count = 0;
    vec_each(message, &end->inbox)
        count += text_equal((*message)->op, schema->op);
    return count;
}

static void force_subjob(struct rig *rig, int index)
{
    AUTO_FREE char *id = xasprintf("1[%d]", index);
    struct writer *out = rig_begin(&rig->user, SCHEMA(force_run_request)->op);
    put_list(out, KEY(named_jobs, ids));
    put_str(out, NULL, id);
    put_end(out);
    PUT_FIELDS(out, force_run_request, {.nodes = "n1"});
    rig_send_and_settle(rig, &rig->user);
}

static void start_subjobs(struct rig *rig, int count)
{
    for (int index = 1; index <= count; index++) {
        force_subjob(rig, index);
        rig_report(rig, SCHEMA(started_report), (struct run_key){1, index, 1});
    }
}

static void requeue_subjobs(struct rig *rig, int count)
{
    start_subjobs(rig, count);
    rig_control(rig, SCHEMA(rerun_request), job_find(rig->server, 1));
    for (int index = 1; index <= count; index++)
        rig_report(rig, SCHEMA(ended_report), (struct run_key){1, index, 1});
    assert_int_equal(job_find(rig->server, 1)->waiting_runs, count);
}

RIG_TEST(a_start_sends_no_other_requeued_subjob_again)
{
    rig_submit(rig, "1", "1-200");
    requeue_subjobs(rig, 100);
    rig_clear(&rig->scheduler);
    force_subjob(rig, 1);
    assert_int_equal(count_heard(&rig->scheduler, SCHEMA(candidate_change)), 1);
}

RIG_TEST(only_as_many_requeued_subjobs_are_sent_as_may_start)
{
    const struct job *job = submit_with(rig, "max_run_subjobs", "2", "1-100");
    requeue_subjobs(rig, 100);
    for (int index = 1; index <= 100; index++)
        assert_int_equal(job_run(job, index)->offered, index <= 2);
}

RIG_TEST(many_running_subjobs_are_deleted_over_several_commits)
{
    rig_submit(rig, "1", "1-1200");
    start_subjobs(rig, 1000);
    rig_clear(&rig->agent);
    begin_on(rig, SCHEMA(delete_request), "1[1-900]");
    assert_in_range(rows_in_flight(rig, TABLE_SUBJOB), 1, MOST_IN_A_BATCH);
    rig_settle(rig);
    assert_int_equal(count_heard(&rig->agent, SCHEMA(kill_order)), 900);
}

RIG_TEST(a_subjob_that_goes_does_not_store_a_long_list_again)
{
    AUTO_BUF struct buf indices = {0};
    for (int i = 1; i <= MANY; i++)
        buf_printf(&indices, "%s%d", i > 1 ? "," : "", i * i);
    rig_submit(rig, "1", buf_text(&indices));
    begin_on(rig, SCHEMA(delete_request), "1[400]");
    assert_int_equal(rows_in_flight(rig, TABLE_SUBJOB), 0);
    assert_in_range(rig->in_flight->tables[TABLE_JOB].items[0].blobs[2].size, 1, 1000);
}

RIG_TEST(a_new_scheduler_gets_no_sync_before_its_last_job)
{
    for (int i = 0; i < MANY; i++)
        rig_submit(rig, "1", NULL);
    server_disconnect(rig->server, rig->scheduler.peer);
    rig_clear(&rig->scheduler);
    rig->scheduler.peer = server_connect(rig->server, PEER_SCHEDULER, NULL, &rig->scheduler);
    begin_on(rig, SCHEMA(hold_request), "1");
    assert_in_range(count_heard(&rig->scheduler, SCHEMA(candidate_change)), 1, MANY - 2);
    assert_null(HEARD(&rig->scheduler, sync_message));
    rig_settle(rig);
    assert_int_equal(count_heard(&rig->scheduler, SCHEMA(candidate_change)), MANY - 1);
    assert_non_null(HEARD(&rig->scheduler, sync_message));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_take_turns_and_each_has_an_order),
        cmocka_unit_test(a_tree_is_deleted_over_several_commits_which_store_why),
        cmocka_unit_test(a_child_is_stored_for_its_last_parent_alone),
        cmocka_unit_test(qalter_keeps_both_ends_of_each_edge_and_refuses_just_the_cycles),
        cmocka_unit_test(a_start_sends_no_other_requeued_subjob_again),
        cmocka_unit_test(only_as_many_requeued_subjobs_are_sent_as_may_start),
        cmocka_unit_test(many_running_subjobs_are_deleted_over_several_commits),
        cmocka_unit_test(a_subjob_that_goes_does_not_store_a_long_list_again),
        cmocka_unit_test(a_new_scheduler_gets_no_sync_before_its_last_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
