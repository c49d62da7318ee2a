"""Sort keys, the threshold, round_robin, and who gets a slot."""

import pytest

from harness import wait_until
from hook_tools import install
from job_tools import SLEEP, TRUE, add_queue, all_members

UNDER = "Not Running: Job is under job_sort_formula threshold value"


def order_of_starts(cluster, *submissions):
    """The jobs run one at a time. Gives their places among the submissions."""
    cluster.qmgr("set server scheduling=false", "set server max_run=[o:PBS_ALL=1]")
    jobs = [cluster.qsub(*options, *TRUE) for options in submissions]
    cluster.qmgr("set server scheduling=true")
    for job in jobs:
        cluster.accounting(job, until="E")
    starts = [record.id for record in cluster.accounting() if record.type == "S"]
    return [jobs.index(job) for job in starts if job in jobs]


def why(cluster, job):
    return " ".join(cluster.run("qstat", "--why", job).stdout.split())


def test_sort_keys_come_after_the_formula(cluster):
    cluster.qmgr(
        "set server job_sort_formula='ceil(ncpus / 4)'",
        "set sched job_sort_key='walltime LOW'",
        "set sched job_sort_key+='job_priority HIGH ALL'",
    )
    asks = [["-lwalltime=200"], ["-lwalltime=100"], ["-lwalltime=100", "-p5"], ["-lncpus=5"]]
    assert order_of_starts(cluster, *asks) == [3, 2, 1, 0]
    printed = cluster.qmgr("print sched").stdout
    cluster.qmgr("unset sched job_sort_key")
    cluster.run("qmgr", input=printed)
    assert "walltime LOW,job_priority HIGH ALL" in cluster.qmgr("list sched").stdout


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("ncpus", "KEY HIGH|LOW"),
        ("ncpus HIGH prime", "there is no prime time"),
        ("ncpsu HIGH", "Unknown resource"),
        ("arch LOW", "arch is not an amount"),
    ],
)
def test_a_bad_key_is_refused(cluster, key, cause):
    assert cause in cluster.qmgr(f"set sched job_sort_key='{key}'", check=False).stderr


@pytest.mark.parametrize(
    "setting",
    ["sched job_sort_key='fair_share_perc HIGH'", "server job_sort_formula=fairshare_perc"],
)
def test_shares_alone_can_order_jobs(cluster, setting):
    cluster.qmgr("set sched fairshare_entity=project,fairshare_shares='a=1,b=3'", f"set {setting}")
    assert order_of_starts(cluster, ["-Pa"], ["-Pb"]) == [1, 0]


def test_a_formula_from_pbs_counts_kb_and_one_that_counts_bytes_says_so(cluster):
    formula = "mem/1048576/8 + ncpus + ngpus*32 + 4*log(max(fairshare_factor, 1e-7))"
    assert not cluster.qmgr(f"set server job_sort_formula='{formula}'").stderr
    assert order_of_starts(cluster, ["-lncpus=1,mem=1gb"], ["-lncpus=2,mem=100mb"]) == [1, 0]
    assert "in bytes" in cluster.qmgr("set server job_sort_formula='mem/1024 + 2*ncpus'").stderr


def test_a_walltime_formula_has_powers_and_durations(cluster):
    job = cluster.qsub("-h", "-lncpus=4", "-Wwalltime_formula=10m + 1h / ncpus ** 0.5", *TRUE)
    assert cluster.job(job)["Resource_List"]["walltime"] == "00:40:00"
    refusal = cluster.run("qsub", "-Wwalltime_formula=9**9**9", *TRUE, check=False)
    assert "a power gives no finite number" in refusal.stderr


def test_a_job_under_the_threshold_waits_until_it_is_lifted(cluster):
    cluster.qmgr(
        "set server job_sort_formula=job_priority", "set sched job_sort_formula_threshold=2"
    )
    altered, freed = (cluster.qsub("-p2", *SLEEP) for _ in range(2))
    cluster.wait_state(cluster.qsub("-p3", *SLEEP), "R")
    cluster.wait_comment(altered, UNDER)
    assert "estimated" not in cluster.job(altered)
    assert "score is 2, and it cannot start until" in why(cluster, altered)
    cluster.run("qalter", "-p3", altered)
    cluster.wait_state(altered, "R")
    cluster.wait_comment(freed, UNDER)
    cluster.qmgr("set server job_sort_formula=eligible_time")
    cluster.wait_state(freed, "R")


def test_a_set_starts_the_member_that_is_above_the_threshold(cluster):
    cluster.qmgr("set server job_sort_formula=ncpus", "set sched job_sort_formula_threshold=1.5")
    job = cluster.qsub("-L", "ncpus=1", "-L", "ncpus=2", *SLEEP)
    assert cluster.wait_state(job, "R")["Resource_List"]["ncpus"] == 2
    assert UNDER in all_members(cluster, job)[0]["comment"]


def test_queues_take_turns(cluster):
    add_queue(cluster, "other")
    asks = [["-qworkq"]] * 3 + [["-qother"]] * 2
    assert order_of_starts(cluster, *asks) == [0, 1, 2, 3, 4]
    cluster.qmgr("set sched round_robin=true")
    assert order_of_starts(cluster, *asks) == [0, 3, 1, 4, 2]


@pytest.mark.parametrize("how", ["depth", "ineligible"])
def test_a_job_without_a_slot_is_passed_and_starts_when_it_fits(cluster, how):
    add_queue(cluster, "wide")
    first = cluster.qsub("-lwalltime=1:00:00", *SLEEP)
    cluster.wait_state(first, "R")
    large = cluster.qsub("-qwide", "-lncpus=8,walltime=10:00", *SLEEP)
    small = cluster.qsub("-lwalltime=5:00:00", *SLEEP)
    wait_until(lambda: "top job" in cluster.job(small).get("comment", ""), "a conflict")
    if how == "depth":
        cluster.qmgr("set queue wide backfill_depth=0")
    else:
        cluster.run("qalter", "-Wtopjob_ineligible=true", large)
    cluster.wait_state(small, "R")
    assert "others may get there first" in why(cluster, large)
    cluster.run("qdel", first, small)
    cluster.wait_state(large, "R")


def test_only_a_manager_or_a_hook_makes_a_job_ineligible(cluster, alice):
    refusal = cluster.run("qsub", "-Wtopjob_ineligible=true", *TRUE, user=alice, check=False)
    assert refusal.returncode and "topjob_ineligible" in refusal.stderr
    install(cluster, "slotless", "queuejob", "j.topjob_ineligible = True")
    assert cluster.job(cluster.qsub("-h", *TRUE, user=alice))["topjob_ineligible"] == "True"
