"""Preemptible queues, whose jobs use what is idle and give way to all others."""

import time

import pytest

from harness import wait_until
from job_tools import SLEEP, add_queue, record_types, release, subjob, submit_sh, written

# It outlives its TERM until the test lets it go.
STUBBORN = "trap 'echo >termed' TERM; echo >up; until [ -e go ]; do sleep 0.05; done"


@pytest.fixture(autouse=True)
def idle_queue(cluster):
    add_queue(cluster, "idle", "preemptible=true", "Priority=200")
    yield
    for line in cluster.run("pbs_rstat", "-B").stdout.splitlines():
        cluster.run("pbs_rdel", line.split()[-1], check=False)
    wait_until(lambda: not cluster.run("pbs_rstat").stdout, "the reservations to go")


def start(cluster, *options, **how):
    job = cluster.qsub(*options, *SLEEP, **how)
    cluster.wait_state(job, "R")
    return job


def scavenge(cluster, *options, **how):
    return start(cluster, "-q", "idle", *options, **how)


def state(cluster, job):
    return cluster.job(job)["job_state"]


def reserve(cluster, seconds_ahead, *options, **how):
    when = time.strftime("%Y%m%d%H%M.%S", time.localtime(time.time() + seconds_ahead))
    result = cluster.run("pbs_rsub", "-R", when, "-D", "600", *options, **how)
    return result.stdout.split()[0]


def test_a_job_takes_what_is_idle_and_then_the_place_of_the_latest_scavenger(cluster):
    first, second = (scavenge(cluster, "-l", "ncpus=3") for _ in range(2))
    start(cluster, "-l", "ncpus=2")
    assert (state(cluster, first), state(cluster, second)) == ("R", "R")
    job = start(cluster, "-l", "ncpus=2")
    assert state(cluster, first) == "R"
    assert f"preempted by requeuing for job {job}" in cluster.wait_state(second, "Q")["comment"]
    assert "Queue idle is preemptible" in cluster.run("qstat", "--why", second).stdout
    assert "estimated" not in cluster.job(second)
    cluster.run("qdel", job)
    cluster.wait_state(second, "R")


def test_a_scavenger_that_cannot_be_rerun_is_deleted(cluster):
    scavenger = scavenge(cluster, "-r", "n", "-l", "ncpus=1")
    start(cluster, "-l", "select=1:ncpus=1,place=excl")
    cluster.wait_finished(scavenger)
    assert "D" in record_types(cluster, scavenger, until="E")


def test_a_scavenger_uses_what_is_kept_for_a_top_job_and_leaves_ahead_of_it(cluster):
    first = start(cluster, "-l", "ncpus=1,walltime=1:00:00")
    large = cluster.qsub("-l", "ncpus=8,walltime=10:00", *SLEEP)
    planned = wait_until(lambda: cluster.job(large).get("estimated"), "an estimate")
    scavenger = scavenge(cluster, "-l", "ncpus=7")
    assert cluster.job(large)["estimated"] == planned

    cluster.qmgr("set queue idle kill_delay=3600")
    cluster.wait_state(scavenger, "Q")
    wait_until(lambda: "would conflict" in cluster.job(scavenger)["comment"], "its comment")
    assert (state(cluster, first), state(cluster, large)) == ("R", "Q")
    cluster.run("qdel", scavenger)
    cluster.kill("server")
    cluster.up()
    cluster.run("qdel", first)
    assert f"it preempted job {scavenger} by" in cluster.wait_state(large, "R")["comment"]


def test_a_scavenger_and_a_job_that_qrun_puts_on_its_node_name_each_other(cluster):
    scavenger = scavenge(cluster, "-l", "ncpus=8")
    job = cluster.qsub("-h", *SLEEP)
    cluster.run("qrun", "-H", "n1", job)
    assert f"by requeuing for job {job}" in cluster.wait_state(scavenger, "Q")["comment"]
    assert f"it preempted job {scavenger} by" in cluster.job(job)["comment"]


def suspend(cluster, job):
    cluster.accounting(job, until="S")
    cluster.run("qsig", "-s", "suspend", job)


def test_a_scavenger_that_is_to_resume_stops_no_other(cluster):
    first = scavenge(cluster, "-l", "ncpus=8")
    suspend(cluster, first)
    second = scavenge(cluster, "-l", "ncpus=4")
    cluster.run("qsig", "-s", "resume", first)
    third = start(cluster)
    assert (state(cluster, first), state(cluster, second)) == ("S", "R")
    cluster.run("qdel", second, third)
    assert cluster.wait_state(first, "R")["run_count"] == 1


@pytest.mark.parametrize(("ncpus", "max_run"), [(8, 2), (1, 1)])
def test_a_scavenger_gives_way_to_a_job_that_is_to_resume(cluster, ncpus, max_run):
    cluster.qmgr(f"set server max_run=[o:PBS_ALL={max_run}]")
    job = start(cluster, "-l", f"ncpus={ncpus}")
    suspend(cluster, job)
    scavenger = scavenge(cluster)
    cluster.run("qsig", "-s", "resume", job)
    cluster.wait_state(job, "R")
    assert f"by requeuing for job {job}" in cluster.job(scavenger)["comment"]


def test_time_alone_clears_the_way_for_a_reservation(cluster):
    scavenger = scavenge(cluster, "-l", "ncpus=8")
    cluster.qmgr("set queue idle kill_delay=3600")
    reservation = reserve(cluster, 3602, "-I", "60", "-l", "select=1:ncpus=1")
    assert f"for reservation {reservation}" in cluster.wait_state(scavenger, "Q")["comment"]


def test_a_scavenger_uses_the_idle_part_of_a_reservation_until_its_job_comes(cluster):
    queue = reserve(cluster, 0, "-I", "60", "-l", "select=1:ncpus=8").partition(".")[0]
    start(cluster, "-q", queue, "-l", "ncpus=4")
    scavenger = scavenge(cluster, "-l", "ncpus=4")
    start(cluster, "-q", queue, "-l", "ncpus=1")
    assert state(cluster, scavenger) == "Q"


def test_what_a_scavenger_leaves_is_kept_across_a_restart(cluster):
    cluster.qmgr("set queue idle kill_delay=600")
    scavenger = submit_sh(cluster, STUBBORN, "-q", "idle", "-l", "ncpus=4")
    written(cluster, "up")
    job = cluster.qsub("-l", "ncpus=8", *SLEEP)
    written(cluster, "termed")
    other = cluster.qsub("-q", "idle", *SLEEP)
    cluster.kill("server")
    cluster.up()
    release(cluster)
    cluster.wait_state(job, "R")
    assert (state(cluster, scavenger), state(cluster, other)) == ("Q", "Q")


def test_a_backfilled_job_that_a_slow_scavenger_could_make_late_sees_it_go_first(cluster):
    cluster.qmgr("set queue idle kill_delay=1800")
    start(cluster, "-l", "ncpus=2,walltime=1:00:00")
    cluster.qsub("-l", "ncpus=8,walltime=10:00", *SLEEP)
    submit_sh(cluster, STUBBORN, "-q", "idle", "-l", "ncpus=6")
    written(cluster, "up")
    job = cluster.qsub("-l", "ncpus=2,walltime=45:00", *SLEEP)
    written(cluster, "termed")
    assert "once the scavengers in its way" in cluster.run("qstat", "--why", job).stdout
    release(cluster)
    cluster.wait_state(job, "R")


def test_scavengers_give_back_licences_and_their_share_of_a_run_limit(cluster):
    cluster.qmgr(
        "create resource seats type=long,flag=q",
        "set server resources_available.seats=1,max_run=[u:PBS_GENERIC=3]",
    )
    seated = scavenge(cluster, "-l", "seats=1")
    early, late = scavenge(cluster), scavenge(cluster)
    start(cluster, "-l", "seats=1,walltime=1:00:00")
    assert [state(cluster, job) for job in (seated, early, late)] == ["Q", "R", "R"]

    waiting = cluster.qsub("-l", "ncpus=8,walltime=10", *SLEEP)
    cluster.wait_comment(
        waiting, "Not Running: Insufficient amount of resource: ncpus (R: 8 A: 7 T: 8)"
    )
    start(cluster, "-l", "walltime=10:00")
    assert [state(cluster, job) for job in (early, late)] == ["R", "Q"]


def test_a_set_starts_as_the_first_member_that_can(cluster):
    for members in (["-Lqueue=idle", "-Lqueue=workq"], ["-Lqueue=workq", "-Lqueue=idle"]):
        job = start(cluster, *members, "-l", "walltime=1:00:00")
        assert cluster.job(job)["job_set_member"] == 1
    cluster.qsub("-l", "ncpus=8,walltime=10:00", *SLEEP)
    job = start(cluster, "-Lqueue=workq", "-Lqueue=idle", "-l", "walltime=5:00:00")
    assert cluster.job(job)["queue"] == "idle"


def test_only_the_subjobs_in_the_way_are_requeued(cluster):
    array = cluster.qsub("-q", "idle", "-J", "0-3", "-l", "ncpus=2", *SLEEP)
    subjobs = [subjob(array, index) for index in range(4)]
    for job in subjobs:
        cluster.wait_state(job, "R")
    start(cluster, "-l", "ncpus=3")
    assert [state(cluster, job) for job in subjobs] == ["R", "R", "Q", "Q"]


def test_the_setting_holds_for_jobs_that_already_run_or_wait(cluster):
    running = scavenge(cluster, "-l", "ncpus=8")
    cluster.qmgr("unset queue idle preemptible")
    job = cluster.qsub(*SLEEP)
    wait_until(lambda: "Insufficient" in cluster.job(job).get("comment", ""), "its comment")
    cluster.qmgr("set queue idle preemptible=true")
    cluster.wait_state(job, "R")
    assert state(cluster, running) == "Q"

    cluster.run("qdel", job)
    cluster.wait_state(running, "R")
    moved = cluster.qsub("-q", "idle", *SLEEP)
    cluster.run("qmove", "workq", moved)
    cluster.wait_state(moved, "R")


@pytest.mark.parametrize("where", [[], ["-H", "n1"]])
def test_qrun_displaces_scavengers(cluster, where):
    scavenger = scavenge(cluster, "-l", "ncpus=8")
    cluster.qmgr("set server scheduling=false")
    job = cluster.qsub(*SLEEP)
    cluster.run("qrun", *where, job)
    cluster.wait_state(job, "R")
    cluster.wait_state(scavenger, "Q")


def test_what_cannot_be_preemptible_is_refused(cluster, alice):
    def refusal(*command, **how):
        result = cluster.run(*command, check=False, **how)
        assert result.returncode
        return result.stderr

    add_queue(cluster, "router", kind="route")
    assert "routing queue" in refusal("qmgr", "-c", "set queue router preemptible=true")
    assert "routing queue" in refusal("qmgr", "-c", "set queue idle queue_type=route")
    queue = reserve(cluster, 7200, "-I", "60", "-l", "ncpus=1", user=alice).partition(".")[0]
    assert "reservation" in refusal("qmgr", "-c", f"set queue {queue} preemptible=true")
    assert queue in refusal("qmgr", "-c", "set queue workq preemptible=true")
    cluster.qmgr("set server default_queue=idle")
    assert "preemptible" in refusal("pbs_rsub", "-R", "209001021500", "-D", "60", user=alice)
