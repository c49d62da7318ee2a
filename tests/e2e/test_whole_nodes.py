"""A job with place=excl or exclhost gets, and is charged for, all that its nodes have."""

import csv
import os
import time

import pytest

from harness import needs_root, wait_until
from job_tools import SLEEP, TRUE, UNTIL_GO, add_queue, release, submit_sh, written

EXCL = ("-l", "select=1,place=excl")


@pytest.fixture
def trio(cluster):
    """n1 has 8 cpus and is tried first. Then come b and a, with 4 each."""
    cluster.up("--node=a:ncpus=4:mem=64mb:ngpus=2", "--node=b:ncpus=4:mem=1gb:ngpus=1")
    yield cluster
    cluster.clear_jobs()
    cluster.qmgr("delete node a,b")


def amounts(job):
    return [job["Resource_List"].get(name) for name in ("ncpus", "mem", "ngpus")]


@needs_root
def test_it_has_every_cpu_of_a_real_node(make_cluster):
    cluster = make_cluster(["n"])
    submit_sh(cluster, f"echo $$ $NCPUS $OMP_NUM_THREADS > seen; {UNTIL_GO}", *EXCL)
    pid, ncpus, threads = map(int, written(cluster, "seen").split())
    assert os.sched_getaffinity(pid) == os.sched_getaffinity(0)
    assert ncpus == threads == len(os.sched_getaffinity(0))


def test_it_gets_and_is_charged_for_all_of_each_node(trio):
    select = "select=2:vnode=a:mem=1mb+vnode=b:mpiprocs=2,place=excl,walltime=600"
    show = "echo $NCPUS $OMP_NUM_THREADS $PBS_GPUS"
    hog = "dd if=/dev/zero of=/dev/null bs=24M count=1"
    text = f"{hog} && echo $(pbsdsh -s sh -c '{show}' | tr '\n' ';') > seen; {UNTIL_GO}"
    job = submit_sh(trio, text, "-v", "PATH", "-l", select)
    assert amounts(trio.wait_state(job, "R")) == [8, "1088mb", 3]
    assert written(trio, "seen") == "2 2 0,1;2 2 0,1;4 2 0;4 2 0;"
    trio.run("qalter", "-l", "walltime=500", job)
    trio.kill("server")
    trio.up()
    running = trio.job(job)
    assert amounts(running) == [8, "1088mb", 3]
    assert running["exec_host"] == "a/0*2+a/1*2+b/0*4"
    assert "vnode=a" in running["schedselect"]
    assert trio.nodes()["a"]["resources_assigned"]["ngpus"] == 2

    trio.qmgr("set server scheduling=false")
    trio.run("qrerun", job)
    assert amounts(trio.wait_state(job, "Q")) == [3, "2mb", None]
    release(trio)
    trio.qmgr("set server scheduling=true")
    for record in trio.accounting(job, until="E"):
        if record.type in "SRE":
            charged = [record.fields[f"Resource_List.{name}"] for name in ("ncpus", "ngpus")]
            assert charged == ["8", "3"]
    runs = csv.DictReader(trio.run("qacct", "--format", "csv", "--since", "1d").stdout.splitlines())
    assert [run["ncpus"] for run in runs if run["id"] == job] == ["8", "8"]


def test_exclhost_pays_for_the_whole_host(trio):
    trio.qmgr("set node b resources_available.host=a")
    job = trio.qsub("-n", "-l", "select=vnode=a", *TRUE)
    assert amounts(trio.wait_finished(job)) == [8, "1088mb", 3]


def test_fairshare_counts_the_whole_node(trio):
    trio.qmgr("set node n1 resources_available.ncpus=1000")

    def usage():
        shares = trio.request("fairshare.status")["shares"]
        return sum(share["usage"] for share in shares if share["name"] == trio.manager)

    before, began = usage(), time.time()
    trio.qsub("-l", "select=vnode=n1,place=excl", *SLEEP)
    wait_until(lambda: usage() > before + 1, "some use to be counted")
    assert usage() - before > 10 * (time.time() - began + 1)
    trio.clear_jobs()
    trio.request("fairshare.set", name=trio.manager, usage=before)


def test_run_limits_count_whole_nodes(trio):
    trio.qmgr("set server max_run_res.ncpus=[u:PBS_GENERIC=5]")
    first, second = (trio.qsub(*EXCL, *SLEEP) for _ in range(2))
    assert trio.wait_nodes(first) == ["b"]
    trio.wait_comment(
        second,
        "Not Running: Server per-user limit reached on resource ncpus, as it takes whole nodes",
    )
    assert "and has 4; this asks for 4" in trio.run("qstat", "--why", second).stdout
    trio.run("qdel", first)
    trio.wait_state(second, "R")

    trio.qmgr("set server max_run_res.ncpus=[u:PBS_GENERIC=3]")
    assert "can never run" in trio.run("qsub", *EXCL, *TRUE).stderr


def test_queued_limits_count_the_smallest_whole_nodes(trio):
    trio.qmgr("set server max_queued_res.ncpus=[u:PBS_GENERIC=7]")
    first = trio.qsub("-h", *EXCL, *TRUE)
    assert "has 4; this asks for 4" in trio.run("qsub", *EXCL, *TRUE, check=False).stderr
    trio.qmgr("set node a resources_available.ncpus=2")
    trio.run("qdel", first)
    trio.qsub("-h", "-lncpus=7", *TRUE)


def test_resources_max_counts_whole_nodes(trio):
    add_queue(trio, "tiny", "resources_max.ncpus=2")
    add_queue(trio, "small", "resources_max.ncpus=4")
    add_queue(trio, "sorter", "route_destinations='tiny,small'", kind="route")
    refusal = trio.run("qsub", "-q", "tiny", *EXCL, *TRUE, check=False).stderr
    assert "takes whole nodes, and so at least ncpus=4" in refusal
    job = trio.wait_finished(trio.qsub("-q", "sorter", *EXCL, *TRUE))
    assert (job["queue"], job["exec_host"]) == ("small", "b/0*4")


def test_an_exclusive_reservation_holds_whole_nodes(trio, alice):
    def reserve(node):
        when = ("-R", time.strftime("%H%M.%S", time.localtime(time.time() + 2)), "-D", "600")
        select = f"select=vnode={node},place=excl"
        return trio.run("pbs_rsub", "-I", "60", *when, "-l", select, user=alice, check=False)

    trio.qmgr("set server max_run_res.ncpus=[u:PBS_GENERIC=5]")
    assert "may have 5 ncpus" in reserve("n1").stderr
    name = reserve("b").stdout.partition(".")[0]
    try:
        job = trio.wait_finished(trio.qsub("-q", name, *EXCL, *TRUE, user=alice))
        assert amounts(job) == [4, "1gb", 1]
    finally:
        trio.run("pbs_rdel", name)


def test_a_reservation_follows_the_sharing_of_its_nodes(trio, alice):
    def reserve(node, user=None):
        when = ("-R", time.strftime("%H%M.%S", time.localtime(time.time() + 2)), "-D", "600")
        select = f"select=vnode={node}"
        return trio.run("pbs_rsub", "-I", "60", *when, "-l", select, user=user, check=False)

    trio.qmgr("set node a,b sharing=force_excl", "set queue workq resources_max.ncpus=2")
    assert "ncpus=4 is above the maximum of 2 in queue workq" in reserve("a", alice).stderr
    name = reserve("b").stdout.partition(".")[0]
    try:
        assert amounts(trio.wait_finished(trio.qsub("-q", name, *TRUE))) == [4, "1gb", 1]
    finally:
        trio.run("pbs_rdel", name)


def test_it_leaves_a_suspended_job_what_that_keeps(trio):
    first = submit_sh(trio, f"echo > begun; {UNTIL_GO}", "-l", "select=vnode=a:ngpus=1:mem=60mb")
    written(trio, "begun")
    trio.accounting(first, until="S")
    trio.run("qsig", "-s", "suspend", first)
    job = trio.wait_finished(trio.qsub("-l", "select=vnode=a,place=excl", *TRUE))
    assert (job["exec_vnode"], job["Exit_status"]) == ("(a:ncpus=4:ngpus=1)", 0)
