"""server_dyn_res: resources whose free amount a command reports."""

import shlex

import pytest

from harness import needs_root, wait_gone, wait_until
from job_tools import SLEEP, TRUE, written

SHORT = "Not Running: Insufficient amount of server resource: lic"


@pytest.fixture
def licensed(cluster):
    cluster.qmgr("create resource lic type=long", "set sched server_dyn_res_period=1")
    return cluster


def read_with(cluster, text, mode=0o755):
    script = cluster.workdir / "free.sh"
    draft = cluster.workdir / "draft"
    draft.write_text(f"#!/bin/sh\ncd {shlex.quote(str(cluster.workdir))}\n{text}\n")
    draft.chmod(mode)
    draft.rename(script)
    cluster.qmgr(f'set sched server_dyn_res = "lic !{script}"')


def problems(cluster):
    return "\n".join(cluster.request("server.health")["problems"])


def wait_problem(cluster, words):
    wait_until(lambda: words in problems(cluster), f"the problem '{words}'")


def test_a_start_is_subtracted_until_the_command_counts_it(licensed):
    licensed.qmgr("set sched server_dyn_res_grace=1:00:00")
    read_with(licensed, "echo 3")
    jobs = [licensed.qsub("-l", "lic=1", *SLEEP) for _ in range(5)]
    licensed.wait_comment(jobs[3], f"{SHORT} (R: 1 A: 0 T: 3)")
    assert "yet to take 3" in licensed.run("qstat", "--why", jobs[3]).stdout
    licensed.kill("server")
    licensed.up()
    licensed.wait_comment(jobs[3], f"{SHORT} (R: 1 A: 0 T: 3)")
    read_with(licensed, "echo 0")
    licensed.wait_comment(jobs[3], f"{SHORT} (R: 1 A: 0 T: 0)")
    read_with(licensed, "echo 1")
    licensed.wait_state(jobs[3], "R")
    licensed.wait_comment(jobs[4], f"{SHORT} (R: 1 A: 0 T: 1)")
    licensed.qmgr("unset sched server_dyn_res")
    licensed.wait_state(jobs[4], "R")


def test_a_job_that_is_suspended_before_its_checkout_keeps_its_claim(licensed):
    licensed.qmgr("set sched server_dyn_res_grace=1:00:00")
    read_with(licensed, "echo 1")
    first = licensed.qsub("-l", "lic=1", *SLEEP)
    licensed.accounting(first, until="S")
    licensed.run("qsig", "-s", "suspend", first)
    licensed.wait_state(first, "S")
    second = licensed.qsub("-l", "lic=1", *TRUE)
    licensed.wait_comment(second, f"{SHORT} (R: 1 A: 0 T: 1)")
    licensed.run("qdel", "-Wforce", first)
    licensed.wait_finished(second)


def test_a_command_that_fails_gives_0_and_its_cause(licensed):
    read_with(licensed, "echo 9", mode=0o775)
    job = licensed.qsub("-l", "lic=1", *TRUE)
    wait_problem(licensed, "free.sh is writable by its group or by others")
    for text, cause in {"echo 9; exit 3": "exited with 3", "echo many": "printed 'many'"}.items():
        read_with(licensed, text)
        wait_problem(licensed, cause)
    assert "printed 'many'" in licensed.run("qstat", "--why", job).stdout
    wait_until(lambda: "printed 'many'" in licensed.log("server"), "the log")
    licensed.wait_comment(job, f"{SHORT} (R: 1 A: 0 T: 0)")
    read_with(licensed, "echo 9")
    licensed.wait_finished(job)
    assert "lic" not in problems(licensed)


def test_a_command_that_hangs_stops_nothing_and_dies_with_its_children(licensed):
    def child():
        pid = int(written(licensed, "child"))
        (licensed.workdir / "child").unlink()
        return pid

    licensed.qmgr("set sched server_dyn_res_alarm=0")
    read_with(licensed, "sleep 600 & echo $! >> child; wait")
    first = child()
    job = licensed.qsub("-l", "lic=1", *TRUE)
    licensed.wait_finished(licensed.qsub(*TRUE))
    assert "has not answered yet" in licensed.run("qstat", "--why", job).stdout
    assert not (licensed.workdir / "child").exists()
    licensed.kill("server")
    wait_gone(first)
    licensed.up()
    second = child()
    licensed.qmgr("set sched server_dyn_res_alarm=1")
    wait_gone(second)
    wait_problem(licensed, "timed out after 1 s")


def test_entries_are_checked_and_read_back(licensed):
    def printed():
        lines = licensed.qmgr("print server").stdout.splitlines()
        return [line for line in lines if line.startswith("set sched server_dyn_res ")]

    licensed.qmgr("create resource room type=size")
    for value, cause in {
        "lic echo 1": "RESOURCE !COMMAND",
        "nosuch !echo 1": "nosuch",
        "ncpus !echo 1": "not an amount of the site's",
    }.items():
        assert cause in licensed.qmgr(f'set sched server_dyn_res = "{value}"', check=False).stderr
    licensed.qmgr(
        r"""set sched server_dyn_res = $'lic !echo "a,2" | cut -d\x27,\x27 -f2'""",
        'set sched server_dyn_res += "room !echo 2gb"',
    )
    lines = printed()
    licensed.qmgr("unset sched server_dyn_res", *lines)
    assert len(lines) == 2 and printed() == lines
    assert licensed.wait_finished(licensed.qsub("-l", "lic=2,room=1gb", *TRUE))["Exit_status"] == 0
    assert "server_dyn_res" in licensed.qmgr("delete resource room", check=False).stderr
    licensed.qmgr("set sched server_dyn_res -= room")
    assert printed() == lines[:1]


@needs_root
def test_a_manager_may_not_make_the_server_run_a_command(licensed, alice):
    licensed.qmgr(f"set server managers={alice}@*")
    refused = licensed.qmgr('set sched server_dyn_res = "lic !echo 1"', user=alice, check=False)
    assert "only root" in refused.stderr
