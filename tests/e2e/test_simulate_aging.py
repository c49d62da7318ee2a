"""`quiver simulate` with soft walltimes and eligible time."""

from test_simulate import FOUR_CPUS, end_record, job, total_wait


def test_a_soft_walltime_lets_a_job_backfill():
    trace = job(0, 100, 2) + job(10, 100, 4) + job(20, 50, 2, walltime=500, queue=2)
    assert total_wait(trace, *FOUR_CPUS) == 90 + 180
    assert total_wait(trace, *FOUR_CPUS, "--set", "q2:resources_default.soft_walltime=60") == 90


def test_a_log_has_the_soft_walltimes_of_its_jobs():
    def record(number, queued, runtime, cpus, more):
        return end_record(number, queued, 1000, 1000 + runtime, f"select=1:ncpus={cpus}", more)

    ahead = record(1, 0, 100, 2, "Resource_List.walltime=100") + record(2, 10, 100, 4, "")
    assert total_wait(ahead + record(3, 20, 50, 2, ""), *FOUR_CPUS) == 90 + 180
    soft = record(3, 20, 50, 2, "Resource_List.soft_walltime=60")
    assert total_wait(ahead + soft, *FOUR_CPUS) == 90


def test_a_job_does_not_age_while_its_owner_is_at_a_limit():
    trace = job(0, 100, 4) + job(1, 50, 4) + job(2, 10, 4, user=2)
    policy = [*FOUR_CPUS, "--set", "job_sort_formula=eligible_time", "--set", "max_user_run=1"]
    assert total_wait(trace, *policy) == 99 + 148
    assert total_wait(trace, *policy, "--set", "eligible_time_enable=true") == 109 + 98
