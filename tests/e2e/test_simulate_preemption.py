"""quiver simulate with preemption, on traces small enough to work out by hand."""

import random

import pytest

from test_simulate import FOUR_CPUS, job, run, simulate

ON = ["--set", "preemptive_sched=true", "--set", "q2:Priority=150"]

# The express job comes 40 s into the first, and takes its cpus for 30 s.
EXPRESS = job(0, 100, 4) + job(40, 30, 2, queue=2)


def figures(trace, *args):
    [replay] = simulate(trace, *FOUR_CPUS, *args)["runs"]
    counts = [replay[method] for method in ("suspended", "requeued", "deleted")]
    assert replay["preemptions"] == sum(counts)
    turnaround = round(replay["all"]["turnaround"] * replay["all"]["jobs"])
    return counts, replay["lost_cpu_seconds"], turnaround


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("preemptive_sched=false", ([0, 0, 0], 0, 100 + 90)),
        ("preempt_order=SCR", ([1, 0, 0], 0, 130 + 30)),
        ("preempt_order=R", ([0, 1, 0], 160, 170 + 30)),
        ("preempt_order=D", ([0, 0, 1], 160, 30)),
        ("preempt_order=C 50 S", ([1, 0, 0], 0, 130 + 40)),
        ("restrict_res_to_release_on_suspend=mem", ([0, 1, 0], 160, 170 + 30)),
        ("q2:resources_default.preempt_targets=queue=q1", ([1, 0, 0], 0, 130 + 30)),
        ("q2:resources_default.preempt_targets=NONE", ([0, 0, 0], 0, 100 + 90)),
    ],
)
def test_each_setting(setting, expected):
    assert figures(EXPRESS, *ON, "--set", setting) == expected


def test_a_suspended_job_resumes_before_newer_work():
    assert figures(EXPRESS + job(50, 10, 2), *ON) == ([1, 0, 0], 0, 130 + 30 + 90)


def test_an_owner_who_is_over_their_share_gives_way():
    trace = job(0, 1000, 4, user=1) + job(500, 10, 4, user=2)
    levels = ["--set", "preempt_prio=normal_jobs,fairshare", "--set", "fairshare_shares=u1=1,u2=1"]
    assert figures(trace, "--set", "preemptive_sched=true", *levels)[0] == [1, 0, 0]


def test_a_scavenger_is_requeued():
    assert figures(EXPRESS, "--set", "q1:preemptible=true") == ([0, 1, 0], 160, 170 + 30)


# Jobs of 3 or 4 cpus stay rigid, since twice that fits no node.
FLEXIBLE = ["--flexible", "100", "--sizes", "1,2"]


def test_a_preemptible_member_uses_the_gap_before_a_slot():
    """The last job's walltime reaches into the second's slot, but its run does not."""
    trace = job(0, 100, 3) + job(1, 100, 4) + job(2, 30, 1, 500)
    assert figures(trace, *FLEXIBLE) == ([0, 0, 0], 0, 100 + 199 + 228)
    assert figures(trace, *FLEXIBLE, "--scavenge") == ([0, 0, 0], 0, 100 + 199 + 30)


def test_a_preempted_member_loses_its_work_and_any_other_may_follow():
    """It is stopped 10 s before the slot. At 200 s the member of 2 cpus starts, for 90 s."""
    trace = job(0, 100, 3) + job(1, 100, 4) + job(2, 150, 1, 500)
    args = [*FLEXIBLE, "--scavenge", "--pick", "earliest_finish"]
    assert figures(trace, *args) == ([0, 1, 0], 88, 100 + 199 + 288)


@pytest.mark.parametrize(("limit", "requeues"), [(None, 3), (0, 1), (2, 2), (4, 4)])
def test_a_set_scavenges_until_its_retry_limit(limit, requeues):
    trace = job(0, 4000, 3) + job(1, 100, 4) + job(2, 1000, 1, 5000)
    trace += "".join(job(at, 10, 1) for at in range(100, 2400, 200))
    setting = [] if limit is None else ["--set", f"retry_limit={limit}"]
    assert figures(trace, *FLEXIBLE, "--scavenge", *setting)[0] == [0, requeues, 0]


def test_a_scavenging_set_that_gets_no_slot_does_not_hold_up_the_pass():
    dice = random.Random(1)
    trace = "".join(
        job(at * 5, dice.randint(1, 60), dice.randint(1, 4), dice.randint(60, 600))
        for at in range(200)
    )
    args = ["--node", "n:ncpus=16", "--flexible", "50", "--pick", "least_delay", "--scavenge"]
    args += ["--set", "backfill_depth=1"]
    [replay] = simulate(trace, *args)["runs"]
    assert replay["all"]["jobs"] == 200
    assert replay["requeued"] > 0


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--scavenge"], "needs flexible jobs"),
        ([*FLEXIBLE, "--set", "retry_limit=1"], "only with --scavenge"),
        ([*FLEXIBLE, "--scavenge", "--set", "q1:retry_limit=1"], "only the server's"),
        ([*FLEXIBLE, "--scavenge", "--set", "q1:preemptible=true"], "q1 cannot be one"),
    ],
)
def test_scavenge_refuses_what_it_would_ignore(args, cause):
    done = run("-", *FOUR_CPUS, *args, input=EXPRESS)
    assert done.returncode and cause in done.stderr


def test_the_table_has_the_work_that_was_lost():
    trace = job(0, 9000, 4) + job(3600, 1800, 4, queue=2)
    table = run("-", *FOUR_CPUS, *ON, "--set", "preempt_order=R", input=trace, check=True).stdout
    assert "Preemptions: 1 (0 suspended, 1 requeued, 0 deleted)\n" in table
    assert "Work lost to preemption: 4.00 cpu hours, 25.0% of all cpu time\n" in table


@pytest.mark.parametrize("order", ["S", "R", "R 50 S"])
def test_every_job_of_a_busy_trace_ends(order):
    dice = random.Random(order)
    trace = "".join(
        job(at * 8, *(dice.randint(1, most) for most in (60, 4)), 70, at % 3, 1 + (at % 4 == 0))
        for at in range(300)
    )
    soft = [
        "max_run_soft=[u:PBS_GENERIC=1]",
        "preempt_prio=express_queue,normal_jobs,server_softlimits",
    ]
    settings = [word for text in [*soft, f"preempt_order={order}"] for word in ("--set", text)]
    [replay] = simulate(trace, "--node", "2*n:ncpus=4", *ON, *settings, "--flexible", "30")["runs"]
    assert replay["all"]["jobs"] == 300
    assert replay["preemptions"] > 20


def test_bad_targets_are_refused():
    done = run("-", "--set", "resources_default.preempt_targets=q1", input=EXPRESS)
    assert done.returncode == 1
    assert "'q1' is not queue=NAME" in done.stderr
