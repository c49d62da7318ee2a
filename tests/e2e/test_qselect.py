"""qselect's criteria and messages."""

import time

from job_tools import TRUE


def test_each_criterion(cluster):
    cluster.qmgr("create resource weight type=float")
    cluster.qmgr("create queue other queue_type=e,enabled=true")
    done = cluster.qsub(*TRUE)
    running = cluster.qsub("-l", "ncpus=2,mem=1gb,walltime=1:00:00", "--", "/bin/sleep", "600")
    held = cluster.qsub("-h", "-N", "held", "-A", "lab", "-P", "1e3", "-p", "5", "-rn", *TRUE)
    waiting = cluster.qsub("-a", "206001021504", "-l", "weight=1.5,walltime=10:00:00", *TRUE)
    a_set = cluster.qsub("-q", "other", "-l", "select=1:ncpus=1||2:ncpus=1", *TRUE)
    array = cluster.qsub("-J", "1-2%1", "--", "/bin/sleep", "600")
    first, second = (array.replace("[]", f"[{index}]") for index in (1, 2))
    cluster.wait_finished(done)
    cluster.wait_state(running, "R")
    cluster.wait_state(first, "R")
    live = [running, held, waiting, a_set, array]
    cases = {
        "": live,
        "-x": [done, *live],
        "-H": [done],
        "-x -s F": [done],
        "-s QH": [held, a_set],
        "-q workq -s W": [waiting],
        f"-q other@{cluster.server}": [a_set],
        f"-u nobody,{cluster.manager}": live,
        "-u nobody": [],
        "-N held": [held],
        "-N nosuch": [],
        "-A lab": [held],
        "-P 1e3": [held],
        "-p .gt.0": [held],
        "-p 5 -N other": [],
        "-r n": [held],
        "-h u": [held],
        "-h n -s HW": [waiting],
        "-c .ne.u": [],
        "-c u -s R": [running],
        "-l NCPUS.gt.1": [running],
        "-l mem.eq.1024mb,ncpus.le.2": [running],
        "-l walltime.ge.2:00:00": [waiting],
        "-l weight.lt.10": [waiting],
        "-a 206001021504": [waiting],
        "-ta.gt.205901010000": [waiting],
        "-tc.lt.200001010000": [],
        f"-tq.ge.{time.gmtime().tm_year - 1}01010000": live,
        "-J": [array],
        "-JT": [first, second],
        "-T -s R": [running, first],
        "-W job_set": [a_set],
    }
    for arguments, expected in cases.items():
        printed = cluster.run("qselect", *arguments.split()).stdout
        assert printed == "".join(f"{job}\n" for job in expected), arguments


def test_refusals(cluster):
    illegal = ["-s Z", "-h x", "-p high", "-r maybe", "-a 99", "-t z01010000", "-W other"]
    cases = {
        text: (2, f"qselect: illegal {text[:2]} value: '{text[3:]}' should be ") for text in illegal
    }
    cases |= {
        "-l ncpus=1": (2, "qselect: illegal -l value: 'ncpus=1' should be a list such as"),
        "stray": (2, "qselect: unexpected argument stray"),
        "-q nosuch": (170, "qselect: Unknown queue destination\n"),
        "-l foo.eq.1": (187, "qselect: Unknown resource Resource_List.foo\n"),
        "-l mem.gt.lots": (166, "qselect: Illegal attribute or resource value Resource_List.mem"),
    }
    for arguments, (status, complaint) in cases.items():
        result = cluster.run("qselect", *arguments.split(), check=False)
        assert (result.returncode, result.stdout) == (status, ""), arguments
        assert result.stderr.startswith(complaint)
