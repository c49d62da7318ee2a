#include "common/base/intern.h"
#include "common/proto/protocol.h"
#include "server/limits/limits.h"
#include "server/model/config.h"
#include "server/model/job_index.h"
#include "server/model/reservation.h"
#include "server/store/journal.h"
#include "tests/unit/server/rig.h"

static void set(struct rig *rig, const char *name, const char *value)
{
    struct object *settings = object_find(rig->server, KIND_SERVER, SINGLE_NAME);
    props_set(&settings->attributes, name, value);
    object_changed(rig->server, settings);
    rig_settle(rig);
}

RIG_TEST(a_start_beyond_a_run_limit_or_a_consumable_is_dropped)
{
    struct job *first = rig_submit(rig, "1", NULL), *second = rig_submit(rig, "1", NULL);
    rig_propose(rig, first->id, first->revision, 1);
    set(rig, "max_run", "[u:PBS_GENERIC=1]");
    rig_propose(rig, second->id, second->revision, 1);
    set(rig, "max_run", NULL);
    set(rig, "resources_available.ncpus", "1");
    rig_propose(rig, second->id, second->revision, 1);
    assert_int_equal(second->state, JOB_QUEUED);
    rig_report(rig, SCHEMA(ended_report), first_run(first));
    rig_propose(rig, second->id, second->revision, 1);
    assert_int_equal(second->state, JOB_RUNNING);
}

/* The cpus that the server counts as queued, read from its refusal of a job that asks for more. */
static int64_t counted_cpus(struct rig *rig)
{
    AUTO_PROPS props huge = {0};
    struct limit_breach breach;
    props_set(&huge, "ncpus", "1000000");
    struct job stranger = {.owner.user = "root"};
    assert_false(limits_admit(rig->server, &stranger,
                              &(struct shape){.queue = "workq", .resources = huge}, &breach));
    return breach.used;
}

static int64_t recounted_cpus(const struct server *server)
{
    int64_t total = 0;
    each_job(job, server) {
        int64_t most = 0;
        vec_each(member, &job->members) {
            int64_t cpus = value_amount(TYPE_LONG, props_get(&member->shape->resources, "ncpus"));
            most = member->state == MEMBER_IN_PLAY && cpus > most ? cpus : most;
        }
        int64_t count = job->array ? rangeset_size(&job->array->remaining) +
                                         (int64_t)(job->active_runs + job->waiting_runs)
                                   : 1;
        total += job->finished ? 0 : most * count;
    }
    return total;
}

static void act_at_random(struct rig *rig)
{
    static const char *const selects[] = {"1", "1:ncpus=3|1", "1|1:ncpus=2"};
    static const struct schema *const requests[] = {SCHEMA(hold_request), SCHEMA(release_request),
                                                    SCHEMA(delete_request), SCHEMA(rerun_request)};
    static const struct schema *const reports[] = {SCHEMA(started_report), SCHEMA(failed_report),
                                                   SCHEMA(ended_report)};
    struct server *server = rig->server;
    const struct job *job =
        job_find(server, server->journal->counters.next_job - 1 - random_below(6));
    const struct run *run = server->active_runs;
    int64_t choice = random_below(8);
    if (choice == 0)
        rig_submit(rig, selects[random_below(3)], random_below(3) ? NULL : "1-3");
    else if (choice == 1 && job)
        rig_control(rig, requests[random_below(4)], job);
    else if (choice <= 4 && job)
        rig_propose(rig, job->id, job->revision, 1 + (int)random_below(2));
    else if (run)
        rig_report(rig, reports[random_below(3)], run_key_of(run));
}

RIG_TEST(what_is_counted_as_queued_never_drifts)
{
    set(rig, "max_queued_res.ncpus", "[u:PBS_GENERIC=99999]");
    for (int step = 0; step < 3000; step++) {
        act_at_random(rig);
        assert_int_equal(counted_cpus(rig), recounted_cpus(rig->server));
    }
    assert_non_null(strchr(buf_text(&rig->accounting), 'E'));
}

static void reserve(struct rig *rig)
{
    BEGIN_MESSAGE(&rig->user.out, reserve_request,
                  {.start = server_now(rig->server) + 100, .duration = 50});
    rig_send_and_settle(rig, &rig->user);
}

RIG_TEST(a_reservation_starts_its_queue_and_takes_its_jobs_with_it)
{
    reserve(rig);
    assert_null(
        READ(reservation_change, rig_heard(&rig->scheduler, SCHEMA(reservation_change)->op)).nodes);
    struct writer *out = BEGIN_MESSAGE(&rig->scheduler.out, placed_report, {.name = "R1"});
    put_strings(out, KEY(placed_report, nodes), &(strings){.items = (char *[]){"n1"}, .count = 1});
    rig_send_and_settle(rig, &rig->scheduler);

    set(rig, "default_queue", "R1");
    struct job *job = rig_submit(rig, "1", NULL);
    struct run_key key = first_run(job);
    rig_pass_time(rig, 99);
    rig_propose(rig, job->id, job->revision, 1);
    assert_int_equal(job->state, JOB_QUEUED);
    rig_pass_time(rig, 1);
    rig_propose(rig, job->id, job->revision, 1);
    rig_report(rig, SCHEMA(started_report), key);

    rig_pass_time(rig, 50);
    assert_non_null(HEARD(&rig->agent, kill_order));
    assert_non_null(queue_find(rig->server, "R1"));
    rig_report(rig, SCHEMA(ended_report), key);
    rig_pass_time(rig, 1);
    assert_null(queue_find(rig->server, "R1"));
    assert_null(reservation_find(rig->server, "R1"));
    assert_string_equal(buf_text(&rig->accounting), "UYQBSFDE");
}

RIG_TEST(a_reservation_counts_no_queued_job_again)
{
    set(rig, "max_queued_res.ncpus", "[u:PBS_GENERIC=99999]");
    struct job *job = rig_submit(rig, "1:ncpus=3", NULL);
    /* Counting the job again would notice this. */
    job->members.items->state = MEMBER_WITHDRAWN;
    reserve(rig);
    job->members.items->state = MEMBER_IN_PLAY;
    assert_non_null(queue_find(rig->server, "R2"));
    assert_int_equal(counted_cpus(rig), 3);
}

RIG_TEST(a_new_run_limit_of_a_queue_counts_what_runs_there)
{
    struct job *first = rig_submit(rig, "1", NULL), *second = rig_submit(rig, "1", NULL);
    struct object *queue = object_find(rig->server, KIND_QUEUE, FIRST_QUEUE);
    rig_propose(rig, first->id, first->revision, 1);
    for (int limit = 1; limit <= 2; limit++) {
        props_set(&queue->attributes, "max_running", limit == 1 ? "1" : "2");
        object_changed(rig->server, queue);
        rig_propose(rig, second->id, second->revision, 1);
        assert_int_equal(second->state, limit == 1 ? JOB_QUEUED : JOB_RUNNING);
    }
}

/* Whether a second cpu may be used in R1, while one is in workq. */
static bool second_cpu_fits(struct rig *rig)
{
    struct shape shape = {.queue = reservation_find(rig->server, "R1")->name};
    struct job job = {.owner.user = "root"};
    props_set(&shape.resources, "ncpus", "1");
    bool fits = limits_allow_run(rig->server, &job, &shape);
    props_free(&shape.resources);
    return fits;
}

RIG_TEST(a_job_in_a_reservation_overbooks_no_pool_of_the_server_or_its_home)
{
    struct object *home = object_find(rig->server, KIND_QUEUE, FIRST_QUEUE);
    reserve(rig);
    struct job *overstayer = rig_submit(rig, "1", NULL);
    rig_propose(rig, overstayer->id, overstayer->revision, 1);
    intern_assign(&reservation_find(rig->server, "R1")->home, FIRST_QUEUE);
    set(rig, "resources_available.ncpus", "1");
    assert_false(second_cpu_fits(rig));
    set(rig, "resources_available.ncpus", "2");
    assert_true(second_cpu_fits(rig));
    props_set(&home->attributes, "resources_available.ncpus", "1");
    object_changed(rig->server, home);
    assert_false(second_cpu_fits(rig));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_beyond_a_run_limit_or_a_consumable_is_dropped),
        cmocka_unit_test(what_is_counted_as_queued_never_drifts),
        cmocka_unit_test(a_reservation_starts_its_queue_and_takes_its_jobs_with_it),
        cmocka_unit_test(a_reservation_counts_no_queued_job_again),
        cmocka_unit_test(a_new_run_limit_of_a_queue_counts_what_runs_there),
        cmocka_unit_test(a_job_in_a_reservation_overbooks_no_pool_of_the_server_or_its_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
