"""qattach."""

import os
import signal
import termios

import pytest

from harness import TIMEOUT, is_alive, needs_root, wait_gone, wait_until
from job_tools import UNTIL_GO, cgroups_of, held, output_of, release, subjob, submit_sh, written
from terminal import Terminal

# Neither it nor the daemon that it starts minds a hang-up or TERM.
STUBBORN = "trap '' HUP TERM; (setsid sleep 600 & echo $! >daemon); echo $$ >top; exec sleep 600"


def running(cluster, *options, **how):
    job = submit_sh(cluster, f"echo $$ >job; {UNTIL_GO}", *options, **how)
    written(cluster, "job")
    return job


def attach(cluster, job, line, *options, **how):
    return cluster.run("qattach", job, *options, "--", "sh", "-c", line, check=False, **how)


def refusal(cluster, job, *options, **how):
    result = attach(cluster, job, "touch ran", *options, **how)
    assert (result.returncode, result.stdout) == (255, "")
    assert not (cluster.workdir / "ran").exists()
    return result.stderr


def stubborn(cluster, job):
    caller = cluster.spawn("qattach", job, "--", "sh", "-c", STUBBORN)
    return caller, [int(written(cluster, name)) for name in ("top", "daemon")]


def test_a_command_has_the_jobs_variables_and_the_callers_streams(cluster):
    job = running(cluster, "-v", "WORD=job")
    text = "echo $PBS_JOBID $WORD $MINE $PWD >&2; cat; exit 7"
    data = os.urandom(1 << 20)
    result = attach(cluster, job, text, input=data, text=False, env={"MINE": "x", "WORD": "y"})
    assert result.stderr.decode() == f"{job} job {cluster.workdir}\n"
    assert (result.returncode, result.stdout) == (7, data)
    assert attach(cluster, job, "kill 0").returncode == 128 + signal.SIGTERM
    assert cluster.run("qattach", job, input="echo $WORD").stdout == "job\n"
    assert cluster.run("qattach", job, "--", "printf", "[%s]", "a b", "").stdout == "[a b][]"
    missing = cluster.run("qattach", job, "--", "nosuch", check=False)
    assert missing.returncode == 254 and "cannot execute nosuch" in missing.stderr
    left = int(attach(cluster, job, "setsid sleep 600 & echo $!").stdout)
    assert not is_alive(left)
    release(cluster)
    assert cluster.wait_finished(job)["Exit_status"] == 0


def test_a_terminal(cluster):
    job = running(cluster, "-v", "WORD=job,TERM=dumb,PATH=/job/bin:/usr/bin:/bin")
    with Terminal(cluster, job, program="qattach", size=(31, 97)) as terminal:
        assert terminal.ask("$(stty size) $TERM $WORD ${PATH%%:*}") == "31 97 vt220 job /job/bin"
        terminal.resize(50, 132)
        wait_until(lambda: terminal.ask("$(stty size)") == "50 132", "the new size")
        terminal.type("sh -c 'echo $$ > pid; exec sleep 600'\r")
        pid = int(written(cluster, "pid"))
        terminal.type("\x03")
        wait_gone(pid)

        cluster.kill("server")
        cluster.kill("mom:n1")
        terminal.type("typed=meanwhile\r")
        cluster.up()
        assert terminal.ask("$typed") == "meanwhile"
        terminal.type("exit 7\r")
        assert terminal.process.wait(TIMEOUT) == 7
        assert termios.tcgetattr(terminal.inside) == terminal.modes
    with Terminal(cluster, job, program="qattach") as terminal:
        shell = int(terminal.ask("$$"))
        terminal.hang_up()
        wait_gone(shell)
    wait_until(lambda: attach(cluster, job, "ls -A $TMPDIR").stdout == "", "an empty TMPDIR")
    assert cluster.job(job)["job_state"] == "R"


def test_a_lost_caller_leaves_nothing(cluster):
    job = running(cluster)
    caller, pids = stubborn(cluster, job)
    with caller:
        assert cgroups_of(pids[0]) == cgroups_of(int(written(cluster, "job")))
        caller.kill()
    wait_until(lambda: not any(map(is_alive, pids)), "their end", timeout=30)
    text = "trap 'exit 9' INT; echo ready; while :; do sleep 0.05; done"
    with cluster.spawn("qattach", job, "--", "sh", "-c", text) as caller:
        caller.stdout.readline()
        caller.send_signal(signal.SIGINT)
        assert caller.wait(TIMEOUT) == 9
    assert cluster.job(job)["job_state"] == "R"


@pytest.mark.parametrize("end", ["own", "qdel"])
def test_it_ends_with_the_job_and_leaves_no_mark_on_it(cluster, end):
    cluster.qmgr("set queue workq kill_delay=600")
    job = running(cluster)
    caller, pids = stubborn(cluster, job)
    with caller:
        if end == "own":
            release(cluster)
        else:
            cluster.run("qdel", job)
        assert (caller.wait(TIMEOUT), caller.stderr.read()) == (255, "qattach: the job has ended\n")
    assert "killed" not in cluster.wait_finished(job)["comment"]
    assert "PBS" not in output_of(cluster, job, "Error_Path")
    assert not any(map(is_alive, pids))


def test_refusals(cluster):
    assert "is waiting to start" in refusal(cluster, held(cluster))
    assert "Unknown Job Id 999999" in refusal(cluster, "999999")
    array = running(cluster, "-J", "1-2%1")
    first = subjob(array, 1)
    cluster.wait_state(first, "R")
    assert attach(cluster, first, "echo $PBS_ARRAY_INDEX", "--host", "n1").stdout == "1\n"
    assert "Name one of its subjobs" in refusal(cluster, array)
    assert f"{array} is an array" in refusal(cluster, array.partition("[")[0])
    assert "is waiting to start" in refusal(cluster, subjob(array, 2))
    assert "n9 is not one of the job's hosts" in refusal(cluster, first, "--host", "n9")
    cluster.run("qsig", "-s", "suspend", first)
    assert "is suspended" in refusal(cluster, first)
    cluster.run("qdel", first)
    cluster.wait_state(subjob(array, 2), "R")
    assert "Job has finished" in refusal(cluster, first)
    mistake = cluster.run("qattach", first, "ls", check=False)
    assert mistake.returncode == 2 and "put -- before a command" in mistake.stderr


@needs_root
def test_only_the_owner_enters_and_from_any_host(site, alice, bob):
    job = running(site.head, "-lselect=1:vnode=c1+1:vnode=c2", user=alice)
    text = "echo $USER $(hostname)"
    assert attach(site.login, job, text, user=alice).stdout == f"{alice} c1\n"
    assert attach(site.login, job, text, "--host=c2", user=alice).stdout == f"{alice} c2\n"
    for host, user in (site.login, bob), (site.c1, "root"), (site.head, "root"):
        assert "only its owner may" in refusal(host, job, user=user)
