"""Whom the scheduler preempts. The cluster has one node, with 8 cpus."""

import pytest

from harness import wait_until

SLEEP = ["--", "/bin/sleep", "300"]


@pytest.fixture
def site(cluster):
    cluster.qmgr(
        "create queue urgent queue_type=execution,enabled=true,started=true,Priority=150",
        "create queue low queue_type=execution,enabled=true,started=true",
        "set sched preemptive_sched = true",
    )
    return cluster


def submit(site, ncpus, *options):
    return site.qsub("-l", f"select=1:ncpus={ncpus}", *options, *SLEEP)


def start(site, ncpus, *options):
    job = submit(site, ncpus, *options)
    site.wait_state(job, "R")
    return job


def states(site, *jobs):
    return "".join(site.job(job)["job_state"] for job in jobs)


def why(site, job):
    return " ".join(site.run("qstat", "--why", job).stdout.split())


@pytest.mark.parametrize(
    ("directive", "cause"),
    [
        ("set sched preempt_prio = starving_jobs", "a list of different levels"),
        ("set sched preempt_order = 'SR 50'", "falling percentages"),
        ("set sched preempt_sort = oldest", "min_time_since_start"),
        ("set queue low resources_default.preempt_targets = low", "is not queue=NAME"),
    ],
)
def test_bad_settings_are_refused(site, directive, cause):
    assert cause in site.qmgr(directive, check=False).stderr


def test_qsub_checks_the_targets(site):
    done = site.run("qsub", "-l", "preempt_targets=Resource_List.unheard=1", *SLEEP, check=False)
    assert "preempt_targets: unheard" in done.stderr


def test_the_latest_gives_way_unless_the_targets_name_another(site):
    site.qmgr("set sched preempt_order = D")
    oldest, older, latest = start(site, 2, "-q", "low"), start(site, 3), start(site, 3)
    start(site, 2, "-q", "urgent")
    assert states(site, oldest, older, latest) == "RRF"
    site.qmgr('set queue urgent resources_default.preempt_targets = "queue=low,queue=gone"')
    start(site, 3, "-q", "urgent")
    assert states(site, oldest, older) == "FR"
    waiting = submit(site, 1, "-q", "urgent")
    assert "among its preempt_targets" in why(site, waiting)
    site.run("qalter", "-l", "preempt_targets=Resource_List.ncpus=3", waiting)
    site.wait_state(waiting, "R")
    assert states(site, older) == "F"


def test_a_set_preempts_only_if_no_member_can_start(site):
    victim = start(site, 6)
    members = ["-l", "select=1:ncpus=4||1:ncpus=2"]
    first = site.qsub("-q", "urgent", *members, *SLEEP)
    wait_until(lambda: site.nodes()["n1"]["resources_assigned"].get("ncpus") == 8, "the small one")
    assert states(site, victim) == "R"
    site.qsub("-q", "urgent", *members, *SLEEP)
    site.wait_state(victim, "S")
    site.run("qdel", first)


def test_an_owner_loses_only_what_is_over_the_soft_limit(site):
    site.qmgr(
        "set sched preempt_prio = 'express_queue, normal_jobs, queue_softlimits'",
        "set queue low max_run_soft = [u:PBS_GENERIC=1]",
    )
    first, second = start(site, 4, "-q", "low"), start(site, 4, "-q", "low")
    start(site, 4)
    waiting = submit(site, 4)
    assert "no job that could be stopped is of a lower level" in why(site, waiting)
    assert states(site, first, second, waiting) == "RSQ"


def test_qrun_outranks_an_express_job(site):
    express = start(site, 8, "-q", "urgent")
    forced = submit(site, 8)
    site.run("qrun", forced)
    site.wait_state(forced, "R")
    assert states(site, express) == "S"


def test_why_names_the_victims_of_a_held_job(site):
    victim = start(site, 8)
    held = submit(site, 8, "-q", "urgent", "-h")
    assert f"by preempting job {victim.split('.')[0]} (by suspension)" in why(site, held)
