"""What a suspended job keeps, and what it needs in order to go on."""

import time

from harness import wait_until
from job_tools import SLEEP


def suspended(cluster, *options):
    job = cluster.qsub(*options, *SLEEP)
    wait_until(lambda: "session_id" in cluster.job(job), "the start")
    cluster.run("qsig", "-s", "suspend", job)
    return job


def obstacle(cluster, job):
    cluster.run("qsig", "-s", "resume", job)
    assert cluster.job(job)["substate"] == 45
    return " ".join(cluster.run("qstat", "--why", job).stdout.split())


def test_its_memory_stays_booked(cluster):
    first = suspended(cluster, "-l", "select=1:ncpus=8:mem=12gb")
    second = cluster.qsub("-l", "select=1:ncpus=1:mem=12gb", *SLEEP)
    small = cluster.qsub("-l", "select=1:ncpus=8:mem=1gb,walltime=600", *SLEEP)
    cluster.wait_state(small, "R")
    assert cluster.job(second)["job_state"] == "Q"
    assert cluster.nodes()["n1"]["resources_assigned"]["mem"] == f"{13 << 20}kb"
    cluster.run("qdel", first, small)
    cluster.wait_state(second, "R")


def test_a_resume_respects_exclhost(make_cluster):
    cluster = make_cluster(["a:ncpus=2", "b:ncpus=2"])
    cluster.qmgr("set node a,b resources_available.host=box")
    for own, others in [("exclhost", "shared"), ("shared", "exclhost")]:
        job = suspended(cluster, "-l", "select=1:vnode=a", "-l", f"place={own}")
        other = cluster.qsub("-l", "select=1:vnode=b", "-l", f"place={others}", *SLEEP)
        cluster.wait_state(other, "R")
        assert "other jobs" in obstacle(cluster, job)
        cluster.run("qdel", other)
        cluster.wait_state(job, "R")
        cluster.clear_jobs()


def test_a_resume_respects_reservations(cluster):
    job = suspended(cluster, "-l", "select=1:ncpus=4,walltime=1:00:00")

    def reserve(seconds, *options):
        start = time.strftime("%Y%m%d%H%M", time.localtime(time.time() + seconds))
        made = cluster.run("pbs_rsub", "-I", "60", "-R", start, "-D", "600", *options).stdout
        assert made.endswith(" CONFIRMED\n")
        return made.split()[0]

    harmless = [reserve(7200, "-l", "select=1:ncpus=8"), reserve(600, "-l", "select=1:ncpus=4")]
    try:
        for options in [("-l", "select=1:ncpus=1"), ("--hosts", "n1")]:
            reservation = reserve(660, *options)
            try:
                assert "reservation" in obstacle(cluster, job)
                cluster.run("qsig", "-s", "suspend", job)
            finally:
                cluster.run("pbs_rdel", reservation)
        assert cluster.job(job)["substate"] == 43
        cluster.run("qsig", "-s", "resume", job)
        cluster.wait_state(job, "R")
    finally:
        cluster.run("pbs_rdel", *harmless)
