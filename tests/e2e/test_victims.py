"""What preemption does to its victims, and what is kept for the job that preempts."""

import signal

import pytest

from harness import wait_until
from job_tools import (
    SLEEP,
    UNTIL_GO,
    add_queue,
    process_state,
    record_types,
    release,
    subjob,
    submit_sh,
    written,
)
from terminal import Terminal

WHOLE = ("-l", "select=1:ncpus=8")
# It outlives TERM until the test makes the file `go`.
STUBBORN = f"trap 'echo >termed' TERM; echo $$ >pid; {UNTIL_GO}"


def preempt_by(cluster, order):
    add_queue(cluster, "urgent", "Priority=200")
    cluster.qmgr(
        "set queue workq kill_delay=50", f"set sched preemptive_sched=true,preempt_order={order}"
    )


def start_victim(cluster, *options):
    victim = submit_sh(cluster, STUBBORN, *(options or WHOLE))
    return victim, int(written(cluster, "pid"))


def urgent(cluster, *options):
    return cluster.qsub("-q", "urgent", *(options or WHOLE), *SLEEP)


def record(cluster, job, letter):
    return next(each for each in cluster.accounting(job, until=letter) if each.type == letter)


def why(cluster, job):
    return " ".join(cluster.run("qstat", "--why", job).stdout.split())


def test_a_suspended_job_resumes_before_newer_work(cluster):
    preempt_by(cluster, "S")
    cluster.qmgr("set server restrict_res_to_release_on_suspend=ncpus")
    victim, pid = start_victim(cluster, "-l", "select=1:ncpus=8:mem=1gb")
    job = urgent(cluster, "-l", "select=1:ncpus=4")
    assert f"preempted job {victim} by suspension" in cluster.wait_state(job, "R")["comment"]
    assert process_state(pid) in "TD"
    shown = cluster.job(victim)
    assert (shown["job_state"], shown["substate"]) == ("S", 45)
    assert f"preempted by suspension for job {job}" in shown["comment"]
    assert shown["resources_released"] == "(n1:ncpus=8)"
    assert shown["resource_released_list"] == {"ncpus": 8} and "ptime" in shown
    assert job in why(cluster, victim) and "other jobs use its nodes" in why(cluster, victim)
    fields = record(cluster, victim, "z").fields
    assert fields["preempted_for"] == job and "resources_used.walltime" in fields

    cluster.run("qhold", victim)
    assert f"for job {job}" in cluster.job(victim)["comment"]

    newer = cluster.qsub(*SLEEP)
    cluster.run("qsig", "-s", "resume", victim)
    wait_until(lambda: "comment" in cluster.job(newer), "a pass")
    assert f"kept for suspended job {victim.partition('.')[0]} to resume" in why(cluster, newer)
    cluster.run("qdel", job)
    assert "ptime" not in cluster.wait_state(victim, "R")
    assert cluster.job(newer)["job_state"] == "Q"
    release(cluster)
    assert record_types(cluster, victim, until="E") == "QSzrE"


def test_what_is_freed_is_kept_across_a_crash(make_cluster):
    cluster = make_cluster(["n1:ncpus=8"])
    preempt_by(cluster, "R")
    victim, _ = start_victim(cluster)
    job = urgent(cluster)
    written(cluster, "termed")
    shown = cluster.job(job)
    assert shown["job_state"] == "Q" and victim in shown["comment"] and "exec_host" not in shown
    assert f"cannot start yet: It waits for job {victim}" in why(cluster, job)
    assert cluster.nodes()["n1"]["resources_assigned"]["ncpus"] == 8
    # Only what was stored can start it.
    cluster.qmgr("set server scheduling=false")
    cluster.kill("server")
    release(cluster)
    cluster.up()
    cluster.wait_state(job, "R")
    assert f"preempted by requeuing for job {job}" in cluster.job(victim)["comment"]
    fields = record(cluster, victim, "R").fields
    assert (fields["Exit_status"], fields["preempted_for"]) == ("-11", job)


@pytest.mark.parametrize("command", [["qdel"], ["qhold"], ["qalter", "-l", "select=1:ncpus=9"]])
def test_a_job_that_changes_gives_up_its_place(cluster, command):
    preempt_by(cluster, "R")
    victim, _ = start_victim(cluster)
    job = urgent(cluster)
    written(cluster, "termed")
    cluster.run(*command, job)
    release(cluster)
    assert cluster.wait_finished(victim)["run_count"] == 2
    assert "run_count" not in cluster.job(job)


def test_a_job_that_is_altered_meanwhile_still_names_its_victim(cluster):
    preempt_by(cluster, "R")
    victim, _ = start_victim(cluster)
    job = urgent(cluster)
    written(cluster, "termed")
    cluster.run("qalter", "-N", "other", job)
    release(cluster)
    assert f"it preempted job {victim} by requeuing" in cluster.wait_state(job, "R")["comment"]


def test_a_job_names_only_those_that_were_stopped_for_it(cluster):
    preempt_by(cluster, "S")
    for victim in [cluster.qsub(*SLEEP) for _ in range(8)]:
        cluster.wait_state(victim, "R")
    first = cluster.wait_state(urgent(cluster, "-l", "ncpus=5"), "R")["comment"]
    assert first.count("by suspension") == 3 and first.endswith(" and 2 more")
    second = cluster.wait_state(urgent(cluster, "-l", "ncpus=1"), "R")["comment"]
    assert second.count("by suspension") == 1 and "more" not in second


@pytest.mark.parametrize("withdrawn", [False, True])
def test_newer_work_keeps_off_the_nodes_that_a_victim_leaves_first(make_cluster, withdrawn):
    cluster = make_cluster(["a:ncpus=1", "b:ncpus=1"])
    preempt_by(cluster, "R")
    victim, _ = start_victim(cluster, "-l", "select=1:vnode=a+1:vnode=b,walltime=1:00:00")
    newer = cluster.qsub("-l", "select=1:vnode=b,walltime=5:00:00", *SLEEP)
    job = urgent(cluster, "-l", "select=1:vnode=a,walltime=10:00")
    wait_until(lambda: "jobs" not in cluster.nodes()["b"], "the victim to leave b")
    if withdrawn:
        # Nothing bounds the wait any more.
        cluster.run("qdel", job)
        cluster.wait_state(newer, "R")
        release(cluster)
        return
    assert "does not have 1 ncpus free" in why(cluster, newer)
    release(cluster)
    cluster.wait_state(job, "R")
    wait_until(lambda: "top job" in cluster.job(newer).get("comment", ""), "its comment")
    assert cluster.job(victim)["job_state"] == "Q"


def test_an_interactive_job_says_that_it_was_preempted(cluster):
    preempt_by(cluster, "RD")
    with Terminal(cluster, *WHOLE) as terminal:
        terminal.ready().ask("up")
        urgent(cluster)
        terminal.expect(f"qsub: job {terminal.job} was preempted by Scheduler@")
        assert terminal.completed() == 0


def test_the_owner_of_a_deleted_subjob_gets_mail_if_it_asks(cluster):
    mailer, sent = cluster.workdir / "mailer", cluster.workdir / "sent"
    sent.touch()
    sent.chmod(0o666)
    mailer.write_text(f"#!/bin/sh\ncat >>{sent}\n")
    mailer.chmod(0o755)
    cluster.qmgr(f"set server mailer={mailer}")
    preempt_by(cluster, "D")
    array = cluster.qsub("-J", "1-2", "-m", "aj", *WHOLE, *SLEEP)
    cluster.wait_state(subjob(array, 1), "R")
    job = urgent(cluster)
    wait_until(lambda: f"preempted by deletion for job {job}" in sent.read_text(), "the mail")
    assert f"PBS Job Id: {subjob(array, 1)}" in sent.read_text()


def test_nobody_is_stopped_for_a_job_that_a_hook_rejects(cluster):
    preempt_by(cluster, "D")
    victim, _ = start_victim(cluster)
    (cluster.workdir / "no.py").write_text("import pbs\npbs.event().reject('not today')\n")
    cluster.qmgr("create hook no event=runjob", "import hook no application/x-python default no.py")
    job = urgent(cluster)
    wait_until(lambda: "not today" in cluster.job(job).get("comment", ""), "the rejection")
    assert "preempted" not in cluster.job(victim)["comment"]
    cluster.qmgr("delete hook no")
    written(cluster, "termed")
    release(cluster)
    cluster.wait_state(job, "R")
    assert f"preempted by deletion for job {job}" in cluster.job(victim)["comment"]
    assert record(cluster, victim, "D").fields["requestor"].startswith("Scheduler@")


def test_a_subjob_is_stopped_on_all_its_nodes(make_cluster):
    cluster = make_cluster(["a:ncpus=1", "b:ncpus=1"])
    preempt_by(cluster, "S")
    task = "pbsdsh -n 1 -- /bin/sh -c 'echo $$ >$0; exec sleep 600' $PWD/pid"
    array = submit_sh(cluster, task, "-J", "1-2", "-l", "select=2", "-v", "PATH")
    pid = int(written(cluster, "pid"))
    job = urgent(cluster, "-l", "select=1:vnode=a")
    cluster.wait_state(job, "R")
    assert process_state(pid) in "TD"
    assert cluster.job(subjob(array, 1))["substate"] == 45
    cluster.run("qdel", job)
    wait_until(lambda: process_state(pid) == "S", "the task to go on")
    assert cluster.job(subjob(array, 2))["job_state"] == "Q"


def test_only_consumables_can_be_released(cluster):
    for name, cause in [("nosuch", "Unknown resource"), ("walltime", "jobs do not use up")]:
        setting = f"set server restrict_res_to_release_on_suspend={name}"
        assert cause in cluster.run("qmgr", "-c", setting, check=False).stderr


def test_a_job_that_gave_up_its_gpu_goes_on_only_with_the_same_one(make_cluster):
    cluster = make_cluster(["n1:ncpus=8:ngpus=2"])
    cluster.qmgr("set server restrict_res_to_release_on_suspend=ngpus")
    first, pid = start_victim(cluster, "-l", "select=1:ngpus=1")
    cluster.accounting(first, until="S")
    cluster.run("qsig", "-s", "suspend", first)
    wait_until(lambda: not any(cluster.home.glob("**/.gpus/*")), "the GPU to be given up")
    second = submit_sh(cluster, "echo $PBS_GPUS >gpus; exec sleep 600", "-l", "select=1:ngpus=1")
    assert written(cluster, "gpus") == "0"
    cluster.run("qsig", "-s", "resume", first)
    # Its shepherd answers this after the order to resume.
    cluster.run("qpeek", first)
    assert process_state(pid) in "TD"
    cluster.run("qdel", second)
    release(cluster)
    assert cluster.wait_finished(first)["Exit_status"] == 0


def test_a_licence_that_is_not_released_stays_with_a_suspended_job(cluster):
    cluster.qmgr(
        "create resource lic type=long,flag=q",
        "set server resources_available.lic=1,restrict_res_to_release_on_suspend=ncpus",
    )
    first, _ = start_victim(cluster, "-l", "lic=1")
    cluster.accounting(first, until="S")
    cluster.run("qsig", "-s", "suspend", first)
    second = cluster.qsub("-l", "lic=1", *SLEEP)
    wait_until(lambda: "resource: lic" in cluster.job(second).get("comment", ""), "its comment")
    cluster.run("qsig", "-s", "resume", first)
    release(cluster)
    cluster.wait_state(second, "R")


def test_a_victim_that_ignores_term_gets_the_present_kill_delay(cluster):
    preempt_by(cluster, "D")
    cluster.qmgr("set queue workq kill_delay=100000")
    victim, _ = start_victim(cluster)
    try:
        cluster.qmgr("set queue workq kill_delay=1")
        cluster.wait_state(urgent(cluster), "R")
        assert cluster.job(victim)["Exit_status"] == 256 + signal.SIGKILL
    finally:
        release(cluster)
