"""soft_walltime: who may set it, and what the scheduler makes of it."""

from harness import wait_until
from hook_tools import install
from job_tools import SLEEP, TRUE, held


def soft_of(cluster, job):
    return cluster.job(job)["Resource_List"].get("soft_walltime")


def test_only_a_manager_a_hook_or_a_default_sets_it(cluster, alice, bob):
    cluster.qmgr(f"set server operators+={bob}@*")
    job = held(cluster, "-lwalltime=1:00:00", user=alice)
    for user, command in [
        (alice, ["qsub", "-lsoft_walltime=10", *TRUE]),
        (alice, ["qalter", "-lsoft_walltime=10", job]),
        (bob, ["qalter", "-lsoft_walltime=10", job]),
    ]:
        refused = cluster.run(*command, user=user, check=False)
        assert "insufficient permission  Resource_List.soft_walltime" in refused.stderr
    cluster.run("qalter", "-lsoft_walltime=60", job)
    assert soft_of(cluster, job) == "00:01:00"

    cluster.qmgr("set queue workq resources_default.soft_walltime=00:30:00")
    for request, expected in [
        ("walltime=1:00:00", "00:30:00"),
        ("ncpus=1", "00:30:00"),
        ("walltime=10:00", None),
        ("min_walltime=1:00:00", None),
    ]:
        assert soft_of(cluster, held(cluster, "-l", request, user=alice)) == expected
    install(cluster, "guess", "queuejob", "j.Resource_List['soft_walltime'] = pbs.duration(90)")
    assert soft_of(cluster, held(cluster, user=alice)) == "00:01:30"


def test_it_lies_within_the_walltime_of_a_job_that_does_not_shrink(cluster):
    job = held(cluster, "-lwalltime=60,soft_walltime=60")
    shrinks = "soft_walltime is not supported with Shrink to Fit jobs"
    for command, status, text in [
        (["qsub", "-lwalltime=60,soft_walltime=61", *TRUE], 166, "Illegal attribute or resource"),
        (["qsub", "-lsoft_walltime=0", *TRUE], 166, "Illegal attribute or resource"),
        (["qalter", "-lwalltime=59", job], 166, "soft_walltime"),
        (["qmgr", "-c", "set server resources_default.soft_walltime=0"], 166, "soft_walltime"),
        (["qsub", "-lmin_walltime=60,soft_walltime=10", *TRUE], 76, shrinks),
        (["qalter", "-lmin_walltime=10", job], 76, shrinks),
    ]:
        refused = cluster.run(*command, check=False)
        assert (refused.returncode, text in refused.stderr) == (status, True), command


def test_a_job_outlives_it_and_its_estimate_grows(cluster):
    job = cluster.qsub("-lsoft_walltime=1,walltime=1:00:00", *SLEEP)
    cluster.wait_state(job, "R")

    def estimate():
        return cluster.job(job)["estimated"]["soft_walltime"]

    wait_until(lambda: estimate() > "00:00:01", "the estimate to grow")
    assert cluster.job(job)["job_state"] == "R"
    assert cluster.run("qalter", "-lsoft_walltime=2:00:00", job, check=False).returncode == 166
    cluster.run("qalter", "-lsoft_walltime=30:00", job)
    assert estimate() == "00:30:00"
    cluster.run("qalter", "-lsoft_walltime=", job)
    assert "estimated" not in cluster.job(job)
