"""The example hooks, and `quiver hook try`."""

from harness import wait_until
from hook_tools import REJECTED, install, install_example, refusal
from job_tools import held, selects, submit_sh


def test_whole_nodes_runs_on_whichever_kind_is_free(make_cluster):
    cluster = make_cluster(["big:ncpus=48", "s1:ncpus=24", "s2:ncpus=24", "huge:ncpus=64"])
    install_example(cluster, "whole_nodes", "queuejob")
    jobs = [submit_sh(cluster, "sleep 600", "-l", "select=1:ncpus=48") for _ in range(3)]
    assert [sorted(cluster.wait_nodes(job)) for job in jobs] == [["big"], ["s1", "s2"], ["huge"]]
    waiting = held(cluster, "-l", "select=1:ncpus=48")
    assert selects(cluster, waiting) == ["1:ncpus=48", "2:ncpus=24", "1:ncpus=64"]
    assert selects(cluster, held(cluster, "-l", "select=1:ncpus=4")) == ["1:ncpus=4"]


def test_require_walltime(cluster):
    install_example(cluster, "require_walltime", "queuejob,modifyjob")
    assert "a walltime is required" in refusal(cluster)
    assert "(member 2)" in refusal(cluster, "-L", "walltime=60", "-L", "ncpus=2")
    job = held(cluster, "-l", "walltime=60")
    cluster.run("qalter", "-N", "other", job)
    assert cluster.run("qalter", "-l", "walltime=", job, check=False).returncode == REJECTED


def test_node_health_takes_a_node_offline_and_back(cluster):
    flag = cluster.workdir / "healthy"
    config = {"free": {"/": "1b"}, "commands": [["test", "-e", str(flag)]]}
    install_example(cluster, "node_health", "exechost_periodic,execjob_begin", config, freq=1)
    listed = wait_until(lambda: cluster.run("pbsnodes", "-l").stdout, "the node to go offline")
    assert "offline" in listed and "health check: " in listed
    job = submit_sh(cluster, "true")
    flag.touch()
    assert cluster.wait_finished(job)["Exit_status"] == 0


TRIED = """\
import pbs
job = pbs.event().job
pbs.logmsg(pbs.LOG_DEBUG, f"{pbs.event().requestor} in {pbs.server().default_queue}")
if job.Job_Name == "no": pbs.event().reject(open(pbs.hook_config_filename).read())
if job.Job_Name == "bad": 1 / 0
if job.Job_Name == "lost": job.queue = "nosuch"
job.project = "p"
job.Resource_List["walltime"] = 60
job.add_member(select="2:ncpus=1")
"""


def test_try_shows_the_outcome_and_submits_nothing(cluster):
    install(cluster, "installed", "queuejob", "e.reject()")
    (cluster.workdir / "tried.py").write_text(TRIED)
    (cluster.workdir / "why").write_text("because")

    def attempt(*options):
        command = ["quiver", "hook", "try", "--config", "why", "tried.py", "--", *options]
        result = cluster.run(*command, input="#PBS -l select=1:ncpus=2\ntrue\n", check=False)
        return result.returncode, result.stdout

    logged = f"log: {cluster.manager} in workq\n"
    assert attempt() == (
        0,
        f"{logged * 2}project: (unset) -> p\n"
        "member 1:\n"
        "  Resource_List.walltime: (unset) -> 60\n"
        "member 2, added as a copy of member 1:\n"
        "  Resource_List.walltime: (unset) -> 60\n"
        "  Resource_List.select: 1:ncpus=2 -> 2:ncpus=1\n"
        "accepted; nothing was submitted. The job would be:\n"
        "  queue=workq select=1:ncpus=2 walltime=00:01:00\n"
        "  queue=workq select=2:ncpus=1 walltime=00:01:00\n",
    )
    assert attempt("-N", "no") == (REJECTED, f"{logged}rejected: because\n")
    status, output = attempt("-N", "bad")
    assert status == REJECTED and "line 5" in output and "ZeroDivisionError" in output
    assert "the server would refuse the job: Unknown queue" in attempt("-N", "lost")[1]
    assert "refused before any hook: Unknown resource" in attempt("-l", "nosuch=1")[1]
    assert cluster.run("qselect", "-x").stdout == ""
