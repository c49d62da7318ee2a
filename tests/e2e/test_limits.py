"""Limits on users, groups and projects, and the consumables of the server and the queues."""

from harness import wait_until
from job_tools import SLEEP, TRUE, submit_sh, written


def refusal(cluster, *command, **how):
    result = cluster.run(*command, check=False, **how)
    return result.returncode, result.stderr


def entries(cluster, name):
    lines = cluster.qmgr(f"list server {name}").stdout.splitlines()
    return [line.split(" = ")[1] for line in lines if " = " in line]


def test_limits_are_edited_listed_and_printed(cluster):
    cluster.qmgr("set server max_run='[u:PBS_GENERIC=2],[u:bob=1]'")
    cluster.qmgr("set server max_run+='[g:staff=5], [o:PBS_ALL=10], [u:PBS_GENERIC=3]'")
    cluster.qmgr("set server max_run-=[u:bob]", "set server max_run_res.mem=[p:x=1.5GB]")
    expected = ["[g:staff=5]", "[o:PBS_ALL=10]", "[u:PBS_GENERIC=3]"]
    assert entries(cluster, "max_run") == expected
    assert entries(cluster, "max_run_res") == ["[p:x=1536mb]"]

    printed = [line for line in cluster.qmgr("p s").stdout.splitlines() if " max_run " in line]
    cluster.qmgr("unset server max_run", *printed)
    assert entries(cluster, "max_run") == expected

    cluster.qmgr("unset server max_run")
    as_openpbs_prints = "".join(f"set server max_run = {entry}\n" for entry in expected)
    (cluster.workdir / "saved").write_text(as_openpbs_prints)
    cluster.quiver("import", "saved")
    assert entries(cluster, "max_run") == expected

    for setting, status, phrase in [
        ("max_run=5", 4, "Syntax error"),
        ("max_run='[x:a=1]'", 4, "Syntax error"),
        ("max_run='[u:PBS_ALL=1]'", 4, "Syntax error"),
        ("max_run='[o:bob=1]'", 4, "Syntax error"),
        ("max_run='[u:bob=x]'", 166, "Illegal attribute or resource value max_run"),
        ("max_run_res.arch='[u:bob=1]'", 166, "arch is not an amount"),
        ("max_user_run=1", 37, "Cannot mix old and new style"),
        ("max_user_run_soft=1", 37, "Cannot mix old and new style"),
        ("max_run_res_soft.arch='[u:bob=1]'", 166, "arch is not an amount"),
        ("job_sort_formula=ncpu", 187, "did you mean ncpus?"),
        ("job_sort_formula=2@ncpus", 166, "\n  2@ncpus\n   ^\n"),
    ]:
        result = cluster.qmgr(f"set server {setting}", check=False)
        assert (result.returncode, phrase in result.stderr) == (status, True), result.stderr


def test_queued_limits_refuse_in_the_words_of_pbs(cluster):
    me = cluster.manager
    cluster.qsub("-h", *TRUE)
    for place, name, entry, status, phrase in [
        ("queue workq", "max_queued", "u:PBS_GENERIC", 38, "would exceed queue generic's per-user"),
        ("queue workq", "max_queued", f"u:{me}", 38, f"Maximum number of jobs for user {me} al"),
        ("queue workq", "max_queued", "o:PBS_ALL", 38, "Maximum number of jobs already in queue"),
        ("server", "max_queued", "g:PBS_GENERIC", 38, "would exceed complex's per-group limit"),
        ("server", "max_queued", "p:PBS_GENERIC", 38, "would exceed complex's per-project limit"),
        ("server", "max_queued_res.ncpus", "u:PBS_GENERIC", 39, "would exceed per-user limit on"),
        ("queue workq", "max_queued_res.ncpus", f"u:{me}", 39, f"would exceed user {me}'s limit"),
        ("server", "queued_jobs_threshold", "u:PBS_GENERIC", 38, "would exceed complex's per-user"),
    ]:
        cluster.qmgr(f"set {place} {name}=[{entry}=1]")
        code, text = refusal(cluster, "qsub", "-h", *TRUE)
        assert (code, text.startswith(f"qsub: {phrase}")) == (status, True), text
        assert "may have 1 " in text
        cluster.qmgr(f"unset {place} {name}")


def test_queued_limits_count_each_user_and_each_subjob(cluster, alice, bob):
    cluster.qmgr(f"set server max_queued='[u:PBS_GENERIC=3],[u:{bob}=4]'")
    assert refusal(cluster, "qsub", "-h", "-J", "1-4", *TRUE, user=alice)[0] == 38
    cluster.qsub("-h", "-J", "1-4", *TRUE, user=bob)
    array = cluster.qsub("-h", "-J", "1-3", *TRUE, user=alice)
    cluster.kill("server")
    cluster.up()
    assert refusal(cluster, "qsub", "-h", *TRUE, user=alice)[0] == 38
    cluster.run("qdel", array.replace("[]", "[2]"), user=alice)
    cluster.qsub("-h", *TRUE, user=alice)


def test_a_set_counts_as_the_maximum_of_its_members(cluster, alice):
    cluster.qmgr(
        "create queue other queue_type=e,enabled=t",
        "set server max_queued=[u:PBS_GENERIC=2],max_queued_res.ncpus=[u:PBS_GENERIC=8]",
        "set queue other max_queued_res.ncpus=[u:PBS_GENERIC=3]",
    )
    members = ["-L", "ncpus=6", "-L", "ncpus=4", "-L", "ncpus=2,queue=other"]
    first = cluster.qsub("-h", *members, *TRUE, user=alice)
    assert refusal(cluster, "qsub", "-h", "-l", "ncpus=3", *TRUE, user=alice)[0] == 39
    assert refusal(cluster, "qsub", "-q", "other", "-l", "ncpus=2", *TRUE, user=alice)[0] == 39
    second = cluster.qsub("-h", "-l", "ncpus=2", *TRUE, user=alice)
    assert refusal(cluster, "qalter", "-l", "ncpus=3", second, user=alice)[0] == 39
    cluster.qsub("-W", f"job_set={first}", "-l", "ncpus=5", *TRUE, user=alice)

    cluster.run("qdel", "--member", "1", first, user=alice)
    cluster.run("qalter", "-l", "ncpus=3", second, user=alice)
    cluster.qmgr("set server max_queued_res.ncpus=[u:PBS_GENERIC=1]")
    cluster.run("qalter", "-l", "ncpus=2", second, user=alice)


def test_a_job_cannot_be_altered_into_a_full_project(cluster, alice):
    cluster.qmgr("set server max_queued=[p:full=1]")
    cluster.qsub("-h", "-P", "full", *TRUE, user=alice)
    job = cluster.qsub("-h", *TRUE, user=alice)
    assert refusal(cluster, "qalter", "-P", "full", job, user=alice)[0] == 38


def test_a_routing_queue_keeps_jobs_until_there_is_room(cluster):
    cluster.qmgr(
        "create queue front queue_type=r,route_destinations=workq,enabled=t,started=t",
        "set queue workq max_queued=[u:PBS_GENERIC=1],started=false",
    )
    jobs = [cluster.qsub("-q", "front", *TRUE) for _ in range(3)]
    assert [cluster.job(job)["queue"] for job in jobs] == ["workq", "front", "front"]
    cluster.run("qdel", jobs[0])
    wait_until(lambda: cluster.job(jobs[1])["queue"] == "workq", "the second job to be routed")
    assert cluster.job(jobs[2])["queue"] == "front"


def test_shrinking_to_fit_is_no_way_around_a_limit_on_walltime(cluster):
    cluster.qmgr("set server max_run_res.walltime=[u:PBS_GENERIC=1500]")
    first, second = (cluster.qsub("-lmin_walltime=10,max_walltime=1000", *SLEEP) for _ in range(2))
    cluster.wait_state(first, "R")
    cluster.wait_comment(second, "Not Running: Server per-user limit reached on resource walltime")
    cluster.run("qdel", first)
    cluster.wait_state(second, "R")


def test_a_run_limit_says_which_and_lifts(cluster):
    me = cluster.manager
    cluster.qmgr("set server max_run=[o:PBS_ALL=1]")
    running = cluster.qsub(*SLEEP)
    cluster.wait_state(running, "R")
    waiting = cluster.qsub(*SLEEP)
    cluster.wait_comment(waiting, "Not Running: Server job limit has been reached.")
    cluster.qmgr("set server scheduling=false", "unset server max_run")
    for place, setting, comment in [
        ("server", "max_run=[u:PBS_GENERIC=1]", "User has reached server running job limit."),
        ("server", f"max_run=[u:{me}=1]", f"Server job limit reached for user {me}"),
        ("server", "max_run=[p:PBS_GENERIC=1]", "Project has reached server running limit."),
        ("server", "max_user_run=1", "User has reached server running job limit."),
        ("queue workq", "max_running=1", "Queue workq job limit has been reached."),
        (
            "queue workq",
            "max_run_res.ncpus=[u:PBS_GENERIC=1]",
            "Queue workq per-user limit reached on resource ncpus",
        ),
        (
            "server",
            "max_run_res.ncpus=[o:PBS_ALL=1]",
            "would exceed overall limit on resource ncpus in complex",
        ),
    ]:
        cluster.qmgr(f"set {place} {setting}")
        assert cluster.job(waiting)["comment"] == f"Not Running: {comment}"
        cluster.qmgr(f"unset {place} {setting.partition('=')[0]}")
    cluster.qmgr("set server max_run=[o:PBS_ALL=1],scheduling=true")
    cluster.run("qdel", running)
    cluster.wait_state(waiting, "R")


def test_a_job_without_cpus_counts_as_one_and_gives_way(cluster):
    cluster.qmgr("set server max_run_res.ncpus=[u:PBS_GENERIC=1]")
    submit_sh(cluster, "nice >seen; exec sleep 600", "-lncpus=0")
    assert written(cluster, "seen") == "19"
    second = cluster.qsub("-lncpus=0", *SLEEP)
    assert "may have 1 ncpus" in cluster.run("qstat", "--why", second).stdout
