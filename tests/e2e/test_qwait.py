"""qwait."""

import os
import select
import signal

from harness import TIMEOUT, wait_until
from job_tools import SLEEP, TRUE, UNTIL_GO, held, release, subjob, submit_sh


def qwait(cluster, *arguments, **how):
    return cluster.run("qwait", *arguments, check=False, **how)


def waiting(cluster, *arguments):
    """Starts qwait, and returns when it waits for events."""
    process = cluster.spawn("qwait", *arguments)
    wait_until(lambda: is_blocked_reading(process), "qwait to wait")
    return process


def is_blocked_reading(process):
    assert process.poll() is None, process.communicate()
    with open(f"/proc/{process.pid}/wchan") as place:
        return "unix_stream" in place.read()


def ending(process):
    out, err = process.communicate(timeout=TIMEOUT)
    return process.returncode, out, err


def test_it_exits_as_the_jobs_did(cluster):
    good, bad, deleted = cluster.qsub(*TRUE), submit_sh(cluster, "exit 7"), held(cluster)
    process = waiting(cluster, deleted)
    cluster.run("qdel", deleted)
    assert ending(process) == (3, "", f"qwait: {deleted}: deleted\n")
    result = qwait(cluster, good, bad)
    assert (result.returncode, result.stderr) == (1, f"qwait: {bad}: exit status 7\n")
    for ids, status in [([good], 0), ([bad], 7), ([bad, bad], 7), ([good, deleted], 1)]:
        assert qwait(cluster, *ids).returncode == status


def test_any_and_timeout_and_interruption_leave_jobs_alone(cluster):
    stays, goes = held(cluster), held(cluster)
    for timeout in "0", "1s":
        assert qwait(cluster, "--timeout", timeout, stays).returncode == 124
    process = waiting(cluster, stays)
    process.send_signal(signal.SIGTERM)
    assert ending(process)[0] == -signal.SIGTERM
    process = waiting(cluster, "--any", stays, goes)
    cluster.run("qrls", goes)
    assert ending(process) == (0, f"{goes}\n", "")
    assert cluster.job(stays)["job_state"] == "H"


def test_refusals(cluster):
    job, array = held(cluster), held(cluster, "-J", "1-2")
    for arguments, status, complaint in [
        ([], 2, "usage"),
        (["--timeout", "soon", job], 2, "'soon' should be like"),
        (["x7"], 2, "illegally formed"),
        ([job, "999999"], 153, "Unknown Job Id 999999."),
        ([subjob(array, 3)], 153, "Unknown Job Id"),
    ]:
        result = qwait(cluster, *arguments)
        assert result.returncode == status and complaint in result.stderr


def test_subjobs(cluster):
    array = cluster.qsub("-h", "-J", "1-9", *SLEEP)
    one, several = waiting(cluster, subjob(array, 2)), waiting(cluster, subjob(array, "1-3"))
    cluster.run("qdel", subjob(array, "1-3"))
    assert (ending(one)[0], ending(several)[0]) == (3, 1)
    assert qwait(cluster, "--timeout", "0", array).returncode == 124


def test_progress_on_a_terminal(cluster):
    script = f"case $PBS_ARRAY_INDEX in 1) exit 1;; 2) {UNTIL_GO}; exit 1;; 3) sleep 600;; esac"
    array = submit_sh(cluster, script, "-J", "1-4")
    cluster.wait_finished(subjob(array, 1))
    outside, inside = os.openpty()
    process = cluster.spawn("qwait", array, stderr=inside)

    def expect(text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([outside], [], [], TIMEOUT)[0], shown
            shown += os.read(outside, 4096)

    expect(f"{array}: 2 of 4 ended, 1 failed, 2 running")
    release(cluster)
    expect(f"{array}: 3 of 4 ended, 2 failed, 1 running")
    cluster.run("qdel", subjob(array, 3))
    assert ending(process)[0] == 1
    os.close(outside)
    os.close(inside)


def test_without_history(cluster):
    cluster.qmgr("set server job_history_enable=false")
    job = submit_sh(cluster, "exit 5", "-h")
    array = submit_sh(cluster, "exit 6", "-h", "-J", "1-2%1")
    processes = waiting(cluster, job), waiting(cluster, subjob(array, 2))
    cluster.run("qrls", job, array)
    assert [ending(process)[0] for process in processes] == [5, 6]
    assert qwait(cluster, job).returncode == 5
    qwait(cluster, array)
    assert qwait(cluster, array).stderr == f"qwait: {array}: a subjob failed\n"
    cluster.qmgr("set server job_history_enable=true")


def test_it_outlasts_the_server(make_cluster):
    cluster = make_cluster()
    job = submit_sh(cluster, f"{UNTIL_GO}; exit 9")
    cluster.wait_state(job, "R")
    process = waiting(cluster, job)
    cluster.kill("server")
    release(cluster)
    cluster.up()
    assert ending(process)[0] == 9


def test_without_history_another_user_learns_that_an_array_was_deleted(cluster, alice):
    cluster.qmgr("set server job_history_enable=false")
    array = held(cluster, "-J", "1-2")
    process = cluster.spawn("qwait", array, user=alice)
    wait_until(lambda: is_blocked_reading(process), "qwait to wait")
    cluster.run("qdel", array)
    assert ending(process) == (3, "", f"qwait: {array}: deleted\n")
    cluster.qmgr("set server job_history_enable=true")
