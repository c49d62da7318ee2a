#include "server/core.h"
#include "server/jobs/delete.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/job_index.h"
#include "server/store/journal.h"
#include "server/store/outbox.h"
#include "server/store/record.h"
#include "tests/unit/server/rig.h"

static int64_t assigned_cpus(const struct rig *rig)
{
    return vnode_assigned(vnode_find(rig->server, "n1"),
                          resource_find(&rig->server->config.resources, "ncpus"));
}

TEST(a_run_moves_only_along_its_table)
{
    /* A row for each state. The columns: order, confirm, suspend, resume, requeue, end, keep. */
    static const char *const expected[RUN_STATE_COUNT] = {
        [RUN_WAITING] = "O....EP",   [RUN_ORDERED] = ".R..W..", [RUN_RUNNING] = "..S.WE.",
        [RUN_SUSPENDED] = "...RWE.", [RUN_ENDED] = ".......",   [RUN_PREEMPTING] = "O...W..",
    };
    for (enum run_state from = 0; from < RUN_STATE_COUNT; from++) {
        for (enum run_transition event = 0; event < RUN_TRANSITION_COUNT; event++) {
            enum run_state next = from;
            assert_int_equal(run_next_state(from, event, &next) ? "WORSEP"[next] : '.',
                             expected[from][event]);
        }
    }
}

RIG_TEST(an_id_is_given_only_after_its_commit)
{
    rig_begin_submit(rig, "1", NULL);
    rig_send(rig, &rig->user);
    assert_non_null(rig->in_flight);
    assert_non_null(rig_heard(&rig->scheduler, SCHEMA(candidate_change)->op));
    assert_null(rig_reply(&rig->user));
    rig_settle(rig);
    assert_string_equal(READ(submit_reply, rig_reply(&rig->user)).id, "1.head");
}

RIG_TEST(nothing_is_delivered_after_a_hang_up)
{
    struct job *job = rig_submit(rig, "1", NULL);
    struct wire_end hasty = {0};
    hasty.peer = server_connect(rig->server, PEER_CLIENT, &rig->user.peer->identity, &hasty);
    for (int asked = 0; asked < 2; asked++) {
        BEGIN_MESSAGE(&hasty.out, wait_request, {.job.id = "1"});
        rig_send(rig, &hasty);
    }
    assert_true(hasty.peer->hanging_up);
    rig_control(rig, SCHEMA(delete_request), job);
    assert_null(rig_reply(&hasty));
    server_disconnect(rig->server, hasty.peer);
    writer_free(&hasty.out);
}

RIG_TEST(an_end_is_acknowledged_only_after_its_commit)
{
    struct job *job = rig_submit(rig, "1", NULL);
    rig_propose(rig, job->id, job->revision, 1);
    writer_clear(&rig->agent.out);
    BEGIN_MESSAGE(&rig->agent.out, ended_report, {.key = first_run(job)});
    rig_send(rig, &rig->agent);
    assert_null(HEARD(&rig->agent, forget_order));
    rig_settle(rig);
    assert_non_null(HEARD(&rig->agent, forget_order));
    assert_string_equal(buf_text(&rig->accounting), "QSE");
}

RIG_TEST(a_start_pins_its_member_and_its_confirmation_deletes_the_rest)
{
    struct job *job = rig_submit(rig, "1|1:ncpus=2|1:ncpus=3", NULL);
    rig_propose(rig, job->id, job->revision, 2);
    rig_propose(rig, job->id, job->revision, 1);
    assert_int_equal(assigned_cpus(rig), 2);
    assert_int_equal(job_members_in_play(job), 3);
    rig_report(rig, SCHEMA(started_report), first_run(job));
    rig_report(rig, SCHEMA(started_report), first_run(job));
    assert_int_equal(job->winner, 2);
    assert_int_equal(job_members_in_play(job), 1);
    assert_string_equal(buf_text(&rig->accounting), "QmmmSmm");
}

RIG_TEST(only_a_failed_start_unpins)
{
    struct job *job = rig_submit(rig, "1|1:ncpus=2", NULL);
    rig_propose(rig, job->id, job->revision, 1);
    rig_reconnect_agent(rig, "first boot");
    assert_int_equal(READ(start_order, HEARD(&rig->agent, start_order)).key.run, 1);
    rig_report(rig, SCHEMA(failed_report), first_run(job));
    assert_int_equal(job->state, JOB_QUEUED);
    rig_propose(rig, job->id, job->revision, 2);
    assert_int_equal(READ(start_order, HEARD(&rig->agent, start_order)).key.run, 2);
    assert_int_equal(assigned_cpus(rig), 2);
}

RIG_TEST(an_order_from_before_a_reboot_may_have_run)
{
    struct job *job = rig_submit(rig, "1|1:ncpus=2", NULL);
    rig_propose(rig, job->id, job->revision, 2);
    rig_reconnect_agent(rig, "second boot");
    assert_null(HEARD(&rig->agent, start_order));
    assert_int_equal(job->state, JOB_QUEUED);
    assert_int_equal(job->winner, 2);
    assert_string_equal(buf_text(&rig->accounting), "QmmSmR");
}

RIG_TEST(a_proposal_that_is_stale_or_too_large_starts_nothing)
{
    struct job *job = rig_submit(rig, "1:ncpus=5|1", NULL);
    int64_t before = job->revision;
    rig_propose(rig, job->id, before, 1);
    rig_control(rig, SCHEMA(hold_request), job);
    rig_propose(rig, job->id, job->revision, 2);
    rig_control(rig, SCHEMA(release_request), job);
    rig_propose(rig, job->id, before, 2);
    assert_null(HEARD(&rig->agent, start_order));
    assert_int_equal(assigned_cpus(rig), 0);
}

static void assert_record_round_trips(struct server *server, const struct job *job)
{
    AUTO_WRITER struct writer scratch = {0};
    row_list rows = {0};
    struct error err;
    vec_push(&rows, job_row(job, &scratch));
    struct job *copy = job_decode(server, job->id, blob_bytes(rows.items[0].blobs[2]), &err);
    assert_non_null(copy);
    vec_push(&rows, job_row(copy, &scratch));
    assert_int_equal(rows.items[0].blobs[2].size, rows.items[1].blobs[2].size);
    assert_memory_equal(rows.items[0].blobs[2].data, rows.items[1].blobs[2].data,
                        rows.items[0].blobs[2].size);
    job_free(server, copy);
    rows_free(&rows);
}

static void check_invariants(struct rig *rig)
{
    int64_t booked = 0, live = 0, counted = 0;
    for (const struct run *run = rig->server->active_runs; run; run = run->next)
        booked += value_amount(TYPE_LONG, props_get(&run->shape->resources, "ncpus"));
    assert_int_equal(booked, assigned_cpus(rig));
    assert_in_range(booked, 0, 4);
    each_job(job, rig->server) {
        live++;
        assert_int_equal(job->state, job_due_state(job, server_now(rig->server)));
        assert_true(job->array || job->active_runs <= 1);
        assert_true(!job->winner || job_members_in_play(job) == 1);
        assert_record_round_trips(rig->server, job);
    }
    for (size_t state = 0; state < JOB_STATE_COUNT; state++)
        counted += queue_find(rig->server, "workq")->counts[state];
    assert_int_equal(counted, live);
}

static void take_random_step(struct rig *rig)
{
    static const struct schema *const controls[] = {SCHEMA(hold_request), SCHEMA(release_request),
                                                    SCHEMA(release_request), SCHEMA(delete_request),
                                                    SCHEMA(rerun_request)};
    static const struct schema *const reports[] = {SCHEMA(started_report), SCHEMA(ended_report),
                                                   SCHEMA(failed_report)};
    int64_t key = rig->server->journal->counters.next_job - 1 - random_below(6);
    struct job *job = job_index_from(rig->server->by_id, &key);
    const struct run *run = rig->server->active_runs;
    int64_t dice = random_below(16);
    if (!job || dice == 0)
        rig_submit(rig, random_below(2) ? "1:ncpus=3|1:ncpus=2|1" : "1",
                   random_below(3) ? NULL : "1-3");
    else if (dice < 5)
        rig_control(rig, controls[random_below(COUNT_OF(controls))], job);
    else if (dice < 11 || !run)
        rig_propose(rig, job->id, job->revision, 1 + (int)random_below(3));
    else if (dice < 15)
        rig_report(rig, reports[random_below(COUNT_OF(reports))], run_key_of(run));
    else
        rig_reconnect_agent(rig, random_below(2) ? "first boot" : "second boot");
}

RIG_TEST(random_events_keep_the_books_straight)
{
    for (int step = 0; step < 2000; step++) {
        take_random_step(rig);
        check_invariants(rig);
    }
    assert_non_null(strchr(buf_text(&rig->accounting), 'R'));
    assert_non_null(strchr(buf_text(&rig->accounting), 'E'));
}

RIG_TEST(a_subjob_that_is_deleted_as_it_starts_names_who_did_it)
{
    struct job *job = rig_submit(rig, "1", "1-2");
    run_order(rig->server, job, 1, job->members.items,
              (struct vnode *[]){vnode_find(rig->server, "n1")}, 0);
    subjob_delete(rig->server, job, 1, "ann@head", false);
    run_fail(rig->server, job_run(job, 1), FAILURE_KILLED, "it was stopped first");
    assert_int_equal(job_run(job, 1)->state, RUN_ENDED);
    assert_true(text_equal(job_run(job, 1)->deleted_by, "ann@head"));
    rig_settle(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_moves_only_along_its_table),
        cmocka_unit_test(an_id_is_given_only_after_its_commit),
        cmocka_unit_test(nothing_is_delivered_after_a_hang_up),
        cmocka_unit_test(an_end_is_acknowledged_only_after_its_commit),
        cmocka_unit_test(a_start_pins_its_member_and_its_confirmation_deletes_the_rest),
        cmocka_unit_test(only_a_failed_start_unpins),
        cmocka_unit_test(an_order_from_before_a_reboot_may_have_run),
        cmocka_unit_test(a_proposal_that_is_stale_or_too_large_starts_nothing),
        cmocka_unit_test(random_events_keep_the_books_straight),
        cmocka_unit_test(a_subjob_that_is_deleted_as_it_starts_names_who_did_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
