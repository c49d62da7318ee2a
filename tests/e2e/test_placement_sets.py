"""Placement sets, and a node's `sharing`."""

import pytest

from harness import wait_until
from hook_tools import install
from job_tools import SLEEP, TRUE, add_queue

SWITCHES = {"a": "s1,row", "b": "s1,row", "c": "s1,row", "d": "s2,row", "e": "s2,row", "f": None}


def scattered(cluster, count, *options, place="scatter"):
    return cluster.qsub("-l", f"select={count}:ncpus=2,place={place}", *options, *SLEEP)


def end(cluster, *jobs):
    cluster.run("qdel", *jobs)
    for job in jobs:
        cluster.wait_finished(job)


def refusal(cluster, directive):
    result = cluster.qmgr(directive, check=False)
    assert result.returncode
    return result.stderr


def test_jobs_keep_to_the_smallest_set_that_has_room(make_cluster):
    cluster = make_cluster([f"{name}:ncpus=2" for name in SWITCHES])
    cluster.qmgr("create resource switch type=string_array,flag=h")
    cluster.qmgr(
        *(f"set node {node} resources_available.switch='{s}'" for node, s in SWITCHES.items() if s)
    )
    assert "nosuch" in refusal(cluster, "set server node_group_key=nosuch")
    assert "not a string" in refusal(cluster, "set queue workq node_group_key=ncpus")
    cluster.qmgr(
        "set server node_group_enable=true,node_group_key=switch",
        "set sched only_explicit_psets=true,do_not_span_psets=true",
    )
    assert "node_group_key" in refusal(cluster, "delete resource switch")
    cluster.kill("server")
    cluster.up()
    wait_until(lambda: all(n["state"] == "free" for n in cluster.nodes().values()), "the nodes")

    jobs = [scattered(cluster, 1), scattered(cluster, 2), scattered(cluster, 2)]
    placed = [set(cluster.wait_nodes(job)) for job in jobs]
    assert placed[0] < set("de") and placed[1] < set("abc") and "f" not in placed[2]
    end(cluster, jobs.pop())

    waiting = scattered(cluster, 3)
    cluster.wait_comment(waiting, "Not Running: Placement set switch=s1 has too few free resources")
    assert "one placement set" in cluster.run("qstat", "--why", waiting).stdout
    # A job leaves its nodes one by one, and the row would have room first.
    cluster.qmgr("set server scheduling=false")
    end(cluster, jobs.pop())
    cluster.qmgr("set server scheduling=true")
    assert sorted(cluster.wait_nodes(waiting)) == list("abc")
    end(cluster, waiting, *jobs)

    wide = scattered(cluster, 6)
    cluster.wait_comment(
        wide, "Can Never Run: can't fit in the largest placement set, and can't span psets"
    )
    cluster.qmgr("unset sched do_not_span_psets")
    assert sorted(cluster.wait_nodes(wide)) == list("abcdef")
    end(cluster, wide)

    add_queue(cluster, "own", "node_group_key=host")
    assert len(set(cluster.wait_nodes(cluster.qsub("-q", "own", "-l", "select=2", *SLEEP)))) == 1


def state_of(cluster):
    return cluster.nodes()["n1"]["state"]


@pytest.mark.parametrize(
    ("sharing", "place", "whole"),
    [
        ("default_excl", "free", True),
        ("default_exclhost", "shared", False),
        ("ignore_excl", "excl", False),
        ("force_excl", "shared", True),
    ],
)
def test_the_node_and_the_job_decide_what_it_has_to_itself(cluster, sharing, place, whole):
    cluster.qmgr(f"set node n1 sharing={sharing}")
    job = cluster.qsub("-l", f"select=1:ncpus=1,place={place},walltime=600", *SLEEP)
    cluster.wait_state(job, "R")
    cluster.run("qalter", "-l", "walltime=500", job)
    running = cluster.job(job)
    assert running["Resource_List"]["ncpus"] == (8 if whole else 1)
    assert running["schedselect"] == "1:ncpus=1"
    assert state_of(cluster) == ("job-exclusive" if whole else "free")
    end(cluster, job)


def test_sharing_changes_under_running_jobs(cluster):
    assert "force_excl" in refusal(cluster, "set node n1 sharing=sometimes")
    first = cluster.qsub(*SLEEP)
    cluster.wait_state(first, "R")
    install(
        cluster,
        "h",
        "exechost_periodic",
        "for v in e.vnode_list.values(): v.sharing = pbs.ND_FORCE_EXCL",
        freq=1,
    )
    wait_until(lambda: state_of(cluster) == "job-exclusive", "the hook to set sharing")
    cluster.qmgr("delete hook h")
    second = cluster.qsub(*SLEEP)
    cluster.wait_comment(second, "Not Running: No available resources on nodes")
    assert "by their `sharing`" in cluster.run("qstat", "--why", second).stdout
    cluster.qmgr("unset node n1 sharing")
    assert cluster.wait_state(second, "R")["Resource_List"]["ncpus"] == 1
    end(cluster, first, second)
    assert state_of(cluster) == "free"


def test_limits_and_accounting_count_only_the_nodes_that_a_job_has_whole(make_cluster):
    cluster = make_cluster(["a:ncpus=4", "b:ncpus=6"])
    cluster.qmgr("set node a sharing=force_excl", "set server max_run_res.ncpus=[o:PBS_ALL=4]")
    job = cluster.qsub("-l", "select=1:vnode=a+1:vnode=b", *TRUE)
    wait_until(lambda: "whole nodes" in cluster.job(job).get("comment", ""), "its comment")
    cluster.qmgr("set server max_run_res.ncpus=[o:PBS_ALL=5]")
    assert cluster.wait_finished(job)["exec_host"] == "a/0*4+b/0"
    assert cluster.accounting(job, until="E")[-1].fields["Resource_List.ncpus"] == "5"
    forced = cluster.qsub("-h", *SLEEP)
    cluster.run("qrun", "-H", "a", forced)
    assert cluster.wait_state(forced, "R")["Resource_List"]["ncpus"] == 4
