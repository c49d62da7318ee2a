"""-W signal=, and PBS_WALLTIME. A qalter of the walltime makes the signal due."""

import pytest

from harness import wait_until
from job_tools import TRUE, UNTIL_GO, held, output_of, release, submit_sh, written

OPTIONS = ("-l", "walltime=2:00:00", "-W", "signal=USR1@1:00:00")
HANDLER = """import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: os.system("echo >>warned"))
os.system("echo >ready")
while not os.path.exists("go"): time.sleep(0.02)"""
TRAP = "trap 'echo >>warned' USR1"


def submit(cluster, script):
    job = cluster.qsub("-d", cluster.workdir, *OPTIONS, input=script)
    written(cluster, "ready")
    return job


def wait_warned(cluster, count):
    path = cluster.workdir / "warned"
    wait_until(lambda: path.exists() and len(path.read_text()) >= count, f"warning {count}")


@pytest.mark.parametrize(
    "script",
    [
        f"{TRAP}; ({UNTIL_GO}) & echo >ready; wait $!; wait $!",
        f"#!/bin/sh\n{TRAP}; ({UNTIL_GO}) & echo >ready; wait $!; wait $!",
        f"#!/bin/bash\nset -e\n/usr/bin/python3 - <<'END'\n{HANDLER}\nEND\ntrue",
    ],
    ids=["sourced", "program", "wrapped"],
)
def test_it_reaches_the_handler_and_kills_nothing(cluster, script):
    job = submit(cluster, script + "\n")
    assert not (cluster.workdir / "warned").exists()
    cluster.run("qalter", "-l", "walltime=59:00", job)
    wait_warned(cluster, 1)
    release(cluster)
    assert cluster.wait_finished(job)["Exit_status"] == 0


def test_it_comes_once_for_each_end_and_waits_for_a_suspension(cluster):
    job = submit(cluster, f"{TRAP}; echo >ready; {UNTIL_GO}; echo $PBS_WALLTIME\n")
    cluster.run("qalter", "-l", "walltime=59:00", job)
    wait_warned(cluster, 1)
    for walltime in "58:00", "3:00:00":
        cluster.run("qalter", "-l", f"walltime={walltime}", job)
    cluster.run("qsig", "-s", "suspend", job)
    cluster.run("qalter", "-l", "walltime=57:00", job)
    cluster.run("qsig", "-s", "resume", job)
    wait_warned(cluster, 2)
    release(cluster)
    assert output_of(cluster, job) == "7200\n"
    assert (cluster.workdir / "warned").read_text() == "\n\n"


def test_it_comes_by_itself_and_ends_a_job_without_a_handler(cluster):
    job = cluster.qsub("-lwalltime=1:00:01", "-Wsignal=SIGUSR2@1:00:00", "--", "/bin/sleep", "600")
    assert cluster.wait_finished(job)["Exit_status"] == 256 + 12


def test_a_job_without_a_walltime_inherits_no_variable(cluster):
    job = submit_sh(cluster, "echo ${PBS_WALLTIME-none}", "-V", env={"PBS_WALLTIME": "5"})
    assert output_of(cluster, job) == "none\n"


def test_a_signal_that_could_never_help_is_refused(cluster):
    job = held(cluster, *OPTIONS)
    commands = [
        (("qsub", "-lwalltime=100", f"-Wsignal={bad}", *TRUE), "such as USR1@5:00")
        for bad in ("USR1", "USR9@10", "KILL@10", "USR1@0", "USR1@soon", "@10", "40@10")
    ]
    for command, cause in [
        *commands,
        (("qsub", "-Wsignal=USR1@10", *TRUE), "needs a walltime"),
        (("qsub", "-Lwalltime=20", "-Lwalltime=10", "-Wsignal=USR1@10", *TRUE), "(member 2)"),
        (("qalter", "-lwalltime=1:00:00", job), "needs a walltime of more than 01:00:00"),
        (("qalter", "-Wsignal=USR1@3:00:00", job), "needs a walltime"),
    ]:
        result = cluster.run(*command, check=False)
        assert result.returncode and cause in result.stderr
    cluster.run("qalter", "-lwalltime=10", "-Wsignal=", job)
