"""The calendar, and what is planned on it."""

from harness import wait_until
from job_tools import SLEEP

CONFLICT = "Not Running: Job would conflict with reservation or top job"


def start(cluster, *options, **how):
    job = cluster.qsub(*options, *SLEEP, **how)
    cluster.wait_state(job, "R")
    return job


def estimate(cluster, job):
    return wait_until(lambda: cluster.job(job).get("estimated"), f"an estimate for {job}")


def test_small_jobs_fill_the_gap_and_never_delay_a_large_one(cluster):
    first = start(cluster, "-l", "ncpus=1,walltime=1:00:00")
    large = cluster.qsub("-l", "ncpus=8,walltime=10:00", *SLEEP)
    planned = estimate(cluster, large)
    assert planned["exec_vnode"] == "(n1:ncpus=8)"
    row = next(row for row in cluster.run("qstat", "-T").stdout.splitlines() if large in row)
    assert not row.rstrip().endswith("--")

    blocked = [cluster.qsub(*options, *SLEEP) for options in (["-lwalltime=5:00:00"], [])]
    short = start(cluster, "-l", "walltime=5:00")
    for job in blocked:
        cluster.wait_comment(job, CONFLICT)
    assert estimate(cluster, large) == planned
    cluster.run("qdel", first, short)
    assert "estimated" not in cluster.wait_state(large, "R")


def test_a_job_over_a_run_limit_holds_no_place_and_delays_no_one(cluster, alice, bob):
    cluster.qmgr("set server max_run=[u:PBS_GENERIC=1]")
    start(cluster, "-l", "walltime=1:00:00", user=alice)
    limited = cluster.qsub("-l", "ncpus=8,walltime=60", *SLEEP, user=alice)
    start(cluster, "-l", "walltime=5:00:00", user=bob)
    assert "estimated" not in cluster.job(limited)
    assert f"user {alice} may have 1 job running" in cluster.run("qstat", "--why", limited).stdout


def test_a_run_limit_sets_aside_only_the_members_that_break_it(cluster):
    cluster.qmgr("set queue workq max_run_res.ncpus=[u:PBS_GENERIC=5]")
    jobs = [start(cluster, "-l", "select=1-8x2") for _ in range(2)]
    assert [cluster.job(job)["Resource_List"]["ncpus"] for job in jobs] == [4, 1]


def test_licences_are_counted_at_the_server_and_the_queue(cluster):
    cluster.qmgr("create resource seats type=long,flag=q", "set server resources_available.seats=3")
    holder = start(cluster, "-l", "seats=2")
    job = cluster.qsub("-l", "seats=2", *SLEEP)
    lack = "Not Running: Insufficient amount of {} resource: seats (R: 2 A: 1 T: 3)"
    cluster.wait_comment(job, lack.format("server"))
    cluster.qmgr("set queue workq resources_available.seats=3", "unset server resources_available")
    cluster.wait_comment(job, lack.format("queue"))
    cluster.run("qdel", holder)
    cluster.wait_state(job, "R")


def test_earliest_finish_waits_for_the_faster_member(cluster):
    blocker = start(cluster, "-l", "ncpus=4,walltime=10:00")
    members = ["-Lncpus=1,walltime=8:00:00", "-Lncpus=8,walltime=1:00:00"]
    job = cluster.qsub("-W", "job_set_pick=earliest_finish", *members, *SLEEP)
    assert estimate(cluster, job)["exec_vnode"] == "(n1:ncpus=8)"
    cluster.run("qdel", blocker)
    assert cluster.wait_state(job, "R")["job_set_member"] == 2


def test_least_delay_runs_a_long_array_narrow_and_a_lone_job_wide(cluster):
    members = [
        "-Wjob_set_pick=least_delay",
        "-Lncpus=8,walltime=1:00:00",
        "-Lncpus=4,walltime=1:40:00",
    ]
    assert cluster.wait_finished(cluster.qsub(*members, "--", "true"))["job_set_member"] == 1
    array = cluster.qsub("-J", "1-50", *members, *SLEEP)
    assert cluster.wait_state(array.replace("[]", "[1]"), "R")["job_set_member"] == 2
    refused = cluster.run("qsub", *members, "-Lncpus=2", *SLEEP, check=False)
    assert "least_delay needs a walltime" in refused.stderr


def test_earliest_finish_needs_walltimes_of_a_new_list_too(cluster):
    job = cluster.qsub("-h", "-Lncpus=1", "-Lncpus=2", *SLEEP)
    change = ["-W", "job_set_pick=earliest_finish", "-Lncpus=3", "-Lncpus=4"]
    assert "needs a walltime" in cluster.run("qalter", *change, job, check=False).stderr


def test_node_sort_key_chooses_among_nodes(make_cluster):
    cluster = make_cluster(["small:ncpus=2", "large:ncpus=8"])
    for key, node in [("ncpus HIGH", "large"), ("ncpus LOW", "small")]:
        cluster.qmgr(f"set sched node_sort_key='{key}'")
        assert cluster.wait_nodes(cluster.qsub(*SLEEP)) == [node]
    assert cluster.qmgr("set sched node_sort_key=ncpus", check=False).returncode == 166


def test_a_member_that_joins_later_waits_behind_the_jobs_submitted_meanwhile(cluster):
    first = start(cluster, "-l", "ncpus=8")
    joined = cluster.qsub("-l", "ncpus=99", *SLEEP)
    meanwhile = cluster.qsub("-l", "ncpus=8", *SLEEP)
    cluster.qsub("-W", f"job_set={joined}", "-l", "ncpus=8", *SLEEP)
    later = cluster.qsub("-l", "ncpus=8", *SLEEP)
    for ending, following in [(first, meanwhile), (meanwhile, joined), (joined, later)]:
        cluster.run("qdel", ending)
        cluster.wait_state(following, "R")


def test_a_listing_renews_the_comments_of_a_long_queue(cluster):
    start(cluster, "-l", "ncpus=8")
    jobs = [cluster.qsub("-l", f"walltime={60 + n}", *SLEEP) for n in range(300)]
    lack = "Not Running: Insufficient amount of resource: ncpus (R: 1 A: 0 T: 8)"
    cluster.wait_comment(jobs[0], lack)
    cluster.qmgr("set queue workq started=False")
    stopped = "Not Running: Queue not started."
    cluster.wait_comment(jobs[20], stopped)
    wait_until(lambda: cluster.run("qstat", "-s").stdout.count(stopped) == 300, "all comments")
