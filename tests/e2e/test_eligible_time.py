"""eligible_time_enable: what ages a job, and what does not."""

import time

from harness import wait_until
from hook_tools import install, notes
from job_tools import SLEEP, TRUE, add_queue, held


def seconds(cluster, job):
    hours, minutes, rest = map(int, cluster.job(job)["eligible_time"].split(":"))
    return 3600 * hours + 60 * minutes + rest


def accrue_type(cluster, job):
    return int(cluster.job(job)["accrue_type"])


def let_time_pass(count):
    end = int(time.time()) + count + 0.1
    wait_until(lambda: time.time() >= end, "the clock")


def test_what_accrues_is_as_in_pbs(cluster):
    add_queue(cluster, "stopped", "started=false")
    add_queue(cluster, "full", "max_run='[o:PBS_ALL=0]'")
    add_queue(cluster, "limited", "max_run='[u:PBS_GENERIC=0]'")
    add_queue(cluster, "soft", "max_user_run_soft=0")
    cluster.qmgr("set server eligible_time_enable=true")
    running = cluster.qsub("-qsoft", *SLEEP)
    cluster.wait_state(running, "R")
    assert accrue_type(cluster, running) == 3
    for options, expected in [
        (["-h"], 1),
        (["-a", "209001021500"], 1),
        ([f"-Wdepend=afterok:{running}"], 1),
        (["-qlimited"], 1),
        (["-qsoft", "-lncpus=99"], 1),
        (["-lncpus=99"], 2),
        (["-qstopped"], 2),
        (["-qfull"], 2),
        (["-WHold_Types=o"], 2),
        (["-WHold_Types=s"], 2),
    ]:
        assert accrue_type(cluster, cluster.qsub(*options, *TRUE)) == expected, options
    cluster.run("qsig", "-s", "suspend", running)
    cluster.wait_state(running, "S")
    assert accrue_type(cluster, running) == 2


def test_a_new_soft_limit_counts_beside_a_preemptible_queue(cluster):
    add_queue(cluster, "spare", "preemptible=true")
    cluster.qmgr("set server eligible_time_enable=true")
    cluster.wait_state(cluster.qsub(*SLEEP), "R")
    job = cluster.qsub("-lncpus=99", *TRUE)
    cluster.qmgr("set server max_user_run_soft=0")
    assert accrue_type(cluster, job) == 1
    cluster.qmgr("unset server max_user_run_soft")
    assert accrue_type(cluster, job) == 2


def test_an_operator_sets_it_and_records_and_hooks_have_it(cluster, alice):
    job = held(cluster, user=alice)
    assert "eligible_time" not in cluster.job(job)
    off = cluster.run("qalter", "-Weligible_time=60", job, check=False)
    assert off.returncode == 34
    assert "Cannot set attribute when eligible_time_enable is OFF" in off.stderr

    cluster.qmgr("set server eligible_time_enable=true")
    install(cluster, "look", "runjob", "note(int(j.eligible_time) // 3600)")
    assert cluster.run("qalter", "-Weligible_time=60", job, user=alice, check=False).returncode
    assert cluster.run("qalter", "-Weligible_time=soon", job, check=False).returncode
    cluster.run("qalter", "-Weligible_time=05:00:00", job)
    shown = cluster.run("qstat", "-f", job, user=alice).stdout
    assert "eligible_time = 05:00:00" in shown and "accrue_type" not in shown

    cluster.run("qrls", job)
    kept = cluster.wait_finished(job)["eligible_time"]
    records = {record.type: record.fields for record in cluster.accounting(job, until="E")}
    assert kept.startswith("05:") and notes(cluster, 1) == [5]
    assert records["S"]["eligible_time"] == records["E"]["eligible_time"] == kept


def test_a_flood_earns_no_age_even_across_a_crash(make_cluster):
    cluster = make_cluster()
    cluster.qmgr(
        "set server eligible_time_enable=true,job_sort_formula=eligible_time,"
        "max_run='[p:flood=1]',resources_available.ncpus=1"
    )
    first = cluster.qsub("-Pflood", *SLEEP)
    cluster.wait_state(first, "R")
    flood = cluster.qsub("-Pflood", *SLEEP)
    modest = cluster.qsub(*SLEEP)
    wait_until(lambda: seconds(cluster, modest) >= 2, "the other job to age")
    cluster.kill("server")
    cluster.up()
    let_time_pass(1)
    assert (seconds(cluster, flood), accrue_type(cluster, flood)) == (0, 1)

    cluster.run("qdel", first)
    cluster.wait_state(modest, "R")
    wait_until(lambda: seconds(cluster, flood) > 0, "the flood to age once it is within its limit")
