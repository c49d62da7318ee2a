"""Nodes that fall silent: pbsnodes --dead, fence_command and node_lease."""

import os
import signal

from harness import is_alive, needs_root, soak, wait_gone, wait_until
from job_tools import record_types, submit_sh, written

# Each run notes its process, and whether an earlier one is still alive.
ONE_AT_A_TIME = "flock -n lock sh -c 'echo $$ >> runs; exec sleep 600' || echo twice >> runs"


def runs(cluster, count):
    """Waits for that many runs of ONE_AT_A_TIME, and gives their processes."""
    wait_until(lambda: len(written(cluster, "runs").split()) >= count, f"run {count}")
    return [int(pid) for pid in written(cluster, "runs").split()]


def start(cluster, *options):
    job = submit_sh(cluster, ONE_AT_A_TIME, *options)
    return job, cluster.wait_nodes(job)[0], runs(cluster, 1)[0]


def wait_down(cluster, job, node):
    wait_until(lambda: f"node {node} is down" in cluster.job(job)["comment"], f"{node} to be down")


def set_lease(cluster, node, seconds):
    cluster.qmgr(f"set server node_lease = {seconds}")
    wait_until((cluster.home / "mom_priv" / node / "lease").exists, "the node's lease")


def wait_renewed(cluster, node):
    """By then the server has heard that the lease holds."""
    file = cluster.home / "mom_priv" / node / "lease"
    for _ in range(2):
        before = file.stat().st_mtime_ns
        wait_until(lambda old=before: file.stat().st_mtime_ns != old, "a renewal")


def test_a_dead_nodes_jobs_are_requeued_or_ended(cluster):
    again = submit_sh(cluster, "echo $$ >> runs; exec sleep 600")
    once = submit_sh(cluster, "exec sleep 600", "-r", "n")
    for job in again, once:
        cluster.wait_state(job, "R")
    (old,) = runs(cluster, 1)
    wait_until(lambda: "session_id" in cluster.job(once), "the start to be confirmed")
    cluster.kill("mom:n1")
    wait_down(cluster, again, "n1")

    cluster.run("pbsnodes", "--dead", "n1")
    assert cluster.job(again)["job_state"] == "Q"
    ended = cluster.job(once)
    assert (ended["job_state"], ended["Exit_status"]) == ("F", -4)
    assert f"node n1 was declared dead by {cluster.manager}@" in ended["comment"]

    cluster.up()
    assert is_alive(runs(cluster, 2)[1])
    wait_gone(old)
    cluster.run("qdel", again)
    assert record_types(cluster, again, "E") == "QSRSDE"
    lost = cluster.run("qacct", "--exit=node", "--format=csv").stdout.splitlines()[1:]
    ids = [row.split(",")[0].strip('"') for row in lost]
    assert (ids.count(again), ids.count(once)) == (1, 1)


@needs_root
def test_refusals(cluster, alice):
    for command, user, phrase in [
        (["pbsnodes", "--dead", "n1"], None, "its agent is connected"),
        (["pbsnodes", "--dead", "nosuch"], None, "Unknown node"),
        (["pbsnodes", "--dead", "n1"], alice, "Unauthorized"),
        (["pbsnodes", "--dead", "-a"], None, "--dead cannot be used with"),
        (["pbsnodes", "--dead", "-o", "n1"], None, "--dead cannot be used with"),
        (["qmgr", "-c", "set server fence_command = /bin/true"], None, "only root"),
        (["qmgr", "-c", "set server fence_command = true"], "root", "an absolute path"),
        (["qmgr", "-c", "set server node_lease = 0"], None, "from 2 seconds"),
    ]:
        result = cluster.run(*command, user=user, check=False)
        assert result.returncode != 0
        assert phrase in result.stderr
    cluster.qmgr("set server fence_command = /bin/false")
    assert "only root" in cluster.qmgr("unset server fence_command", user=None, check=False).stderr


def test_only_a_fence_that_succeeds_frees_the_jobs(cluster):
    fence = cluster.workdir / "fence"
    calls = cluster.workdir / "calls"
    fence.write_text(f'#!/bin/sh\necho "$@" >> {calls}\n[ $(wc -l < {calls}) = 2 ]\n')
    fence.chmod(0o755)
    cluster.qmgr(f"set server fence_command = {fence}", "set server fence_delay = 2")
    job, _, _ = start(cluster)
    cluster.kill("mom:n1")
    cluster.wait_state(job, "Q")
    assert calls.read_text() == "n1\nn1\n"
    assert "could not fence node n1: the command exited with 1" in cluster.log("server")


def test_a_lease_ends_jobs_without_their_agent_before_they_run_elsewhere(make_cluster):
    cluster = make_cluster(["a:ncpus=1", "b:ncpus=1"])
    job, node, old = start(cluster)
    set_lease(cluster, node, 3)
    wait_renewed(cluster, node)
    cluster.kill(f"mom:{node}")
    assert is_alive(runs(cluster, 2)[1])
    assert not is_alive(old)
    assert cluster.wait_nodes(job) != [node]


@soak
def test_a_lease_that_is_renewed_or_unset_ends_nothing(cluster):
    job, _, old = start(cluster)
    set_lease(cluster, "n1", 3)
    for _ in range(6):
        wait_renewed(cluster, "n1")
    cluster.qmgr("unset server node_lease")
    wait_until(lambda: not (cluster.home / "mom_priv/n1/lease").exists(), "the lease to go")
    assert is_alive(old)
    assert cluster.job(job)["run_count"] == 1


@soak
def test_a_lease_outlives_a_shorter_setting_and_a_restart(make_cluster):
    cluster = make_cluster(["a:ncpus=1", "b:ncpus=1"])
    _, node, _ = start(cluster)
    set_lease(cluster, node, 16)
    wait_renewed(cluster, node)
    os.kill(agent := cluster.pid(f"mom:{node}"), signal.SIGSTOP)
    try:
        cluster.qmgr("set server node_lease = 2")
        cluster.kill("server")
        with cluster.spawn("quiver", "up", "--dir", cluster.home, user=cluster.owner) as up:
            assert is_alive(runs(cluster, 2)[1])
            os.kill(agent, signal.SIGCONT)
            assert up.wait() == 0
    finally:
        os.kill(agent, signal.SIGCONT)


@soak
def test_a_frozen_agent_does_not_carry_out_the_orders_that_waited(cluster):
    os.kill(agent := cluster.pid("mom:n1"), signal.SIGSTOP)
    try:
        job = submit_sh(cluster, "touch ran", "-r", "n")
        cluster.wait_state(job, "R")
        wait_down(cluster, job, "n1")
        cluster.run("pbsnodes", "--dead", "n1")
    finally:
        os.kill(agent, signal.SIGCONT)
    cluster.wait_finished(submit_sh(cluster, "true"))
    assert not (cluster.workdir / "ran").exists()


def test_a_partition_changes_nothing_until_it_heals_or_the_node_is_dead(site):
    head = site.head
    kept, deleted = (
        submit_sh(head, f"echo $$ > {name}; exec sleep 600", "-l", "select=1:host=c1")
        for name in ("kept", "deleted")
    )
    across = submit_sh(head, ONE_AT_A_TIME, "-l", "select=1:host=head:ncpus=0+1:host=c2")
    pids = {name: int(written(head, name)) for name in ("kept", "deleted", "runs")}
    site.cut(site.c1)
    site.cut(site.c2)
    wait_down(head, kept, "c1")
    wait_down(head, across, "c2")
    head.run("qdel", deleted)
    assert [head.job(job)["job_state"] for job in (kept, across)] == ["R", "R"]
    assert all(map(is_alive, pids.values()))

    head.run("pbsnodes", "--dead", "c2")
    head.wait_state(across, "Q")
    assert not is_alive(pids["runs"])

    site.heal(site.c1)
    site.heal(site.c2)
    head.wait_finished(deleted)
    assert not is_alive(pids["deleted"])
    assert is_alive(pids["kept"])
    assert head.job(kept)["run_count"] == 1
    assert is_alive(runs(head, 2)[1])


@soak
def test_a_node_that_is_cut_off_gives_up_its_job_in_time(site):
    job, node, old = start(site.head)
    host = getattr(site, node)
    site.head.qmgr("set server node_lease = 4")
    wait_until((host.home / "mom_priv" / node / "lease").exists, "the node's lease")
    wait_renewed(host, node)
    site.cut(host)
    new = runs(site.head, 2)[1]
    assert not is_alive(old)
    site.heal(host)
    site.wait_connected()
    assert is_alive(new)
    site.head.run("qdel", job)
    assert record_types(site.head, job, "E") == "QSRSDE"
