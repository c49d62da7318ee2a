"""qsub -I."""

import signal
import termios

import pytest

from harness import TIMEOUT, is_alive, wait_gone, wait_until
from job_tools import written
from terminal import Terminal


def test_a_shell_on_a_real_terminal(cluster):
    with Terminal(cluster, "-d", cluster.workdir, "-W", "block=true", size=(31, 97)) as terminal:
        terminal.ready()
        assert terminal.ask("$(stty size) $TERM $PBS_ENVIRONMENT") == "31 97 vt220 PBS_INTERACTIVE"
        assert terminal.ask("$(stat -c %U $(tty))") == cluster.manager
        job = cluster.job(terminal.job)
        assert (job["interactive"], job["Rerunable"]) == ("True", "False")
        for command in (["qrerun", "-W", "force"], ["qalter", "-r", "y"], ["qmsg", "hello"]):
            assert cluster.run(*command, terminal.job, check=False).returncode != 0

        terminal.resize(50, 132)
        wait_until(lambda: terminal.ask("$(stty size)") == "50 132", "the new size")
        terminal.type("sh -c 'echo $$ > pid; exec sleep 600'\r")
        pid = int(written(cluster, "pid"))
        terminal.type("\x03")
        wait_gone(pid)
        assert terminal.ask("$?") == "130"

        cluster.kill("server")
        cluster.kill("mom:n1")
        terminal.type("typed=meanwhile\r")
        cluster.up()
        assert terminal.ask("$typed") == "meanwhile"

        terminal.type("exit 7\r")
        assert terminal.completed() == 7
        assert termios.tcgetattr(terminal.inside) == terminal.modes
    assert cluster.job(terminal.job)["Exit_status"] == 7
    assert [path.name for path in cluster.workdir.iterdir()] == ["pid"]


def test_a_set_runs_a_command_that_ends_at_once(cluster):
    request = ["-l", "select=ncpus=99||ncpus=1", "-l", "nfilter=ncpus > 1"]
    command = ["sh", "-c", "stty size; echo member $PBS_JOB_SET_MEMBER; seq 30000; exit 3"]
    with Terminal(cluster, *request, "--", *command) as terminal:
        terminal.ready().expect("24 80\r\nmember 2\r\n")
        terminal.expect("\r\n29999\r\n30000\r\n")
        assert terminal.completed() == 0
    assert cluster.job(terminal.job)["Exit_status"] == 3


def test_only_the_directives_of_a_script_count(cluster):
    (cluster.workdir / "job.sh").write_text("#PBS -N named -l walltime=1\nexit 3\n")
    with Terminal(cluster, "job.sh") as terminal:
        terminal.expect("=>> PBS: job killed: walltime \\d+ exceeded limit 1")
        terminal.completed()
    job = cluster.job(terminal.job)
    assert (job["Job_Name"], job["Exit_status"]) == ("named", -29)


@pytest.mark.parametrize("end", ["hang-up", "kill", "qdel"])
def test_the_end_of_either_side_ends_the_other(cluster, end):
    with Terminal(cluster) as terminal:
        shell = int(terminal.ready().ask("$$"))
        if end == "hang-up":
            terminal.hang_up()
        elif end == "kill":
            terminal.process.kill()
        else:
            cluster.run("qdel", terminal.job)
            terminal.completed()
        terminal.process.wait(TIMEOUT)
        assert "terminated by" in cluster.wait_finished(terminal.job)["comment"]
        assert not is_alive(shell)


def test_while_the_job_waits(cluster):
    with Terminal(cluster, "-h") as terminal:
        for answer in "ny":
            assert cluster.job(terminal.job)["job_state"] == "H"
            terminal.process.send_signal(signal.SIGINT)
            terminal.expect(r"Do you wish to terminate the job and exit \(y\|\[n\]\)\? ")
            terminal.type(f"{answer}\r")
        terminal.expect(f"Job {terminal.job} is being deleted")
        cluster.wait_finished(terminal.job)
    with Terminal(cluster, "-d", "/nonexistent") as terminal:
        terminal.expect("qsub: Job held: cannot enter the folder /nonexistent")
        cluster.run("qdel", terminal.job)
        terminal.expect(f"qsub: job {terminal.job} apparently deleted")
        assert terminal.process.wait(TIMEOUT) == 1


def test_refusals(cluster):
    cases = [([], "must be a terminal for\n\tinteractive job submission"), (["-J1-2"], "array")]
    for options, text in cases:
        result = cluster.run("qsub", "-I", *options, check=False)
        assert result.returncode == 1 and text in result.stderr
