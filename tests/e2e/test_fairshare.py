"""The order of jobs: the formula, fairshare, and an operator's hand."""

import time

import pytest

from harness import wait_until
from job_tools import SLEEP


def tree(cluster):
    """{path: (due, usage, factor)}"""
    rows = [line.split() for line in cluster.run("pbsfs").stdout.splitlines() if "%" in line]
    return {row[0]: (row[2], int(row[3]), float(row[5])) for row in rows}


@pytest.fixture
def unused(cluster):
    """The shared cluster, without the usage of earlier tests."""
    cluster.qmgr("set sched fairshare_entity=project")
    return cluster


def first_to_start(cluster, *submissions):
    """Each submission needs the whole node. Gives the place of the one that gets it."""
    cluster.qmgr("set server scheduling=false")
    jobs = [cluster.qsub("-l", "ncpus=8", *options, *SLEEP) for options in submissions]
    cluster.qmgr("set server scheduling=true")
    wait_until(lambda: any(cluster.job(job)["job_state"] == "R" for job in jobs), "a start")
    states = [cluster.job(job)["job_state"] for job in jobs]
    cluster.clear_jobs()
    return states.index("R")


def test_the_tree_divides_the_cluster(unused, alice):
    unused.qmgr("set sched fairshare_shares='physics=6,physics/a=2,physics/b=1,bio=3'")
    unused.run("pbsfs", "-s", "a", "600")
    unused.run("pbsfs", "-s", "stranger", "400")
    assert tree(unused) == {
        "bio": ("30.0%", 0, 1),
        "physics": ("60.0%", 600, 0.5),
        "physics/a": ("40.0%", 600, 0.3536),
        "physics/b": ("20.0%", 0, 0.5),
        "unknown": ("10.0%", 400, 0.0625),
        "unknown/stranger": ("10.0%", 400, 0.0625),
    }
    assert "physics/b" not in unused.run("pbsfs", "-g", "a", user=alice).stdout
    assert unused.run("pbsfs", "-s", "a", "0", user=alice, check=False).returncode == 159
    for shares in ["a", "a=0", "x/a=1", "a=1,b=1,b/a=1"]:
        assert unused.qmgr(f"set sched fairshare_shares='{shares}'", check=False).returncode == 166


def test_usage_grows_survives_a_crash_and_decays(unused):
    job = unused.qsub("-P", "busy", "-l", "ncpus=8", *SLEEP)
    wait_until(lambda: tree(unused).get("busy", (0, 0))[1] >= 8, "a second's usage")
    unused.run("qdel", job)
    unused.wait_finished(job)
    before = tree(unused)
    unused.kill("server")
    unused.up()
    assert tree(unused) == before
    unused.qmgr("set sched fairshare_half_life=1")
    wait_until(lambda: tree(unused).get("busy", (0, 0))[1] < before["busy"][1], "decay")


@pytest.mark.parametrize("entity", ["Account_Name", "egroup:euser", "queue"])
def test_fairshare_charges_the_price_to_any_entity(cluster, entity):
    cluster.qmgr(
        "set server charge_formula = '1000000 * ncpus'",
        "set server job_sort_formula = fairshare_factor",
        f"set sched fairshare_entity = '{entity}', fairshare_usage_res = charge_formula",
    )
    job = cluster.qsub("-A", "grant7", *SLEEP)
    cluster.wait_state(job, "R")
    fields = cluster.accounting(job, until="S")[-1].fields
    names = {"Account_Name": "grant7", "queue": "workq"}
    name = names.get(entity, f"{fields['group']}:{fields['user']}")
    wait_until(lambda: tree(cluster).get(name, (0, 0))[1] >= 900000, "a second at that price")
    cluster.clear_jobs()
    if entity == "Account_Name":
        assert first_to_start(cluster, ["-A", "grant7"], ["-A", "other"]) == 1
    for usage in ["ncpus", "ncpus*cput", "arch*walltime", "nothing*walltime"]:
        assert cluster.qmgr(f"set sched fairshare_usage_res='{usage}'", check=False).returncode


def test_a_job_that_asks_for_no_cpu_is_charged_for_one(unused):
    unused.qsub("-P", "sly", "-l", "select=1:ncpus=0", *SLEEP)
    wait_until(lambda: tree(unused).get("sly", (0, 0))[1] > 0, "a charge")


def test_the_formula_orders_jobs(unused):
    unused.qmgr("set server job_sort_formula='-walltime'")
    assert first_to_start(unused, ["-lwalltime=600"], ["-lwalltime=60"]) == 1
    unused.qmgr("set server job_sort_formula='100 * fairshare_factor'")
    unused.run("pbsfs", "-s", "greedy", "100000")
    assert first_to_start(unused, ["-Pgreedy"], ["-Pmodest"]) == 1


def test_an_operator_moves_a_job_to_the_front(cluster, alice):
    cluster.qmgr("create queue urgent queue_type=e,enabled=t,started=t,priority=100")
    assert first_to_start(cluster, ["-qurgent"], [], ["-Wfront=true"]) == 2
    job = cluster.qsub("-h", *SLEEP, user=alice)
    refused = cluster.run("qalter", "-W", "front=true", job, user=alice, check=False)
    assert "insufficient permission" in refused.stderr
    cluster.run("qalter", "-W", "front=true", job)
    assert cluster.job(job)["front"] == "True"


def test_a_parked_job_gains_no_eligible_time(cluster):
    def submit(*options):
        return cluster.qsub("-l", "ncpus=8", *options, *SLEEP)

    def let_time_pass():
        now = int(time.time())
        wait_until(lambda: time.time() >= now + 1.1, "the next second")

    cluster.qmgr("set server job_sort_formula=eligible_time,scheduling=false")
    parent = submit("-h")
    on_hold, late = submit("-h"), submit("-a", "209001021500")
    submit("-W", f"depend=afterany:{parent}")
    capped = submit("-J", "1-2%0")
    let_time_pass()
    honest = submit()
    cluster.run("qhold", "-h", "o", honest)
    let_time_pass()
    cluster.run("qrls", on_hold)
    cluster.kill("server")
    cluster.up()
    cluster.run("qalter", "-a", "200001021500", late)
    cluster.run("qdel", parent)
    cluster.run("qalter", "-W", "max_run_subjobs=2", capped)
    cluster.run("qrls", "-h", "o", honest)
    cluster.qmgr("set server scheduling=true")
    running = wait_until(lambda: cluster.run("qselect", "-s", "RB").stdout, "a start")
    assert running.split() == [honest]
