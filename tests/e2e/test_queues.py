"""Who may manage and use queues, where their jobs go, and what they may ask for."""

import grp
import pwd

from harness import wait_until
from job_tools import TRUE, add_queue, held

UNAUTHORIZED = (159, "Unauthorized Request ")
OUTSIDE_LIMITS = (188, "Job violates queue and/or server resource limits")
DISABLED = (173, "Queue is not enabled")
DENIED = (174, "Access to queue is denied")
NO_ROUTE = (191, "Job rejected by all possible destinations")


def add_route(cluster, name, destinations):
    add_queue(cluster, name, f"route_destinations='{destinations}'", kind="route")


def asked(cluster, *arguments):
    return cluster.job(held(cluster, *arguments))["Resource_List"]


def assert_refused(cluster, refusal, *command, **options):
    status, phrase = refusal
    result = cluster.run(*command, check=False, **options)
    assert result.returncode == status, (command, result.stderr)
    assert f": {phrase}" in result.stderr.splitlines()[0]


def test_users_read_operators_run_and_managers_define(cluster, alice, bob):
    operating = ["set queue workq started=false", "set node n1 state=offline", "s s comment=x"]
    managing = ["create queue mine", f"set server managers+={alice}@*", "create resource r"]
    assert "Execution" in cluster.qmgr("list queue workq", user=alice).stdout
    for command in operating + managing:
        assert_refused(cluster, UNAUTHORIZED, "qmgr", "-c", command, user=alice)

    cluster.qmgr(f"set server operators={alice}@*, managers+={bob}@{cluster.host}")
    cluster.qmgr(*operating, user=alice)
    before = cluster.configuration()
    for command in managing:
        assert cluster.qmgr(command, user=alice, check=False).returncode in (155, 159)
    assert cluster.configuration() == before
    cluster.qmgr(*managing, user=bob)

    cluster.qmgr(f"set server managers-={bob}@{cluster.host}")
    assert_refused(cluster, UNAUTHORIZED, "qmgr", "-c", "delete queue mine", user=bob)


def test_a_role_on_another_host_counts_for_nothing_here(cluster, alice):
    cluster.qmgr(f"set server managers+={alice}@*.elsewhere.invalid")
    assert_refused(cluster, UNAUTHORIZED, "qmgr", "-c", "create queue mine", user=alice)


def test_access_lists(cluster, alice, bob):
    group = grp.getgrgid(pwd.getpwnam(alice).pw_gid).gr_name
    for subject, kind, entries, admitted in [
        ("queue workq", "user", alice, [alice]),
        ("queue workq", "user", f"-{alice},+", [bob]),
        ("queue workq", "user", f"{alice}@*.elsewhere.invalid,{bob}@*", [bob]),
        ("queue workq", "group", group, [alice]),
        ("queue workq", "host", "*.elsewhere.invalid", []),
        ("queue workq", "host", cluster.host, [alice, bob]),
        ("server", "user", bob, [bob]),
    ]:
        cluster.qmgr(f"set {subject} acl_{kind}s='{entries}',acl_{kind}_enable=true")
        for user in [alice, bob]:
            result = cluster.run("qsub", "-h", *TRUE, user=user, check=False)
            assert (result.returncode == 0) == (user in admitted), (entries, user, result.stderr)
        cluster.qmgr(f"set {subject} acl_{kind}_enable=false")
    held(cluster, user=alice)


def test_a_disabled_queue_takes_no_jobs(cluster):
    cluster.qmgr("create queue bare")
    assert_refused(cluster, DISABLED, "qsub", "-q", "bare", *TRUE)
    cluster.run("qdisable", "workq")
    assert_refused(cluster, DISABLED, "qsub", *TRUE)
    cluster.run("qenable", f"workq@{cluster.server}")
    held(cluster)


def test_a_stopped_queue_keeps_its_jobs_waiting(cluster):
    add_queue(cluster, "other")
    cluster.run("qstop", "@default")
    waiting, passing = cluster.qsub(*TRUE), cluster.qsub("-q", "other", *TRUE)
    cluster.run("qstart", "other")
    cluster.wait_finished(passing)
    assert cluster.job(waiting)["job_state"] == "Q"
    cluster.run("qstart", "workq")
    assert cluster.wait_finished(waiting)["Exit_status"] == 0


def test_the_switches_report_each_failure(cluster, alice):
    result = cluster.run("qstop", "workq", user=alice, check=False)
    who = "(only an operator or a manager may change the configuration)"
    assert (result.returncode, result.stderr) == (2, f"qstop: Unauthorized Request {who} workq\n")
    result = cluster.run("qdisable", "nosuch", "workq", check=False)
    assert (result.returncode, result.stderr) == (2, "qdisable: Unknown queue nosuch\n")
    assert_refused(cluster, DISABLED, "qsub", *TRUE)


def test_the_default_queue(cluster):
    add_queue(cluster, "other")
    cluster.qmgr("set server default_queue=other")
    assert cluster.job(held(cluster))["queue"] == "other"
    cluster.qmgr("unset server default_queue")
    assert_refused(cluster, (189, "No default queue specified"), "qsub", *TRUE)


def test_a_queue_with_jobs_keeps_its_place_and_type(cluster):
    add_queue(cluster, "busy")
    job = held(cluster, "-q", "busy")
    assert_refused(cluster, (179, "Cannot delete busy object"), "qmgr", "-c", "delete queue busy")
    retyping = "set queue busy queue_type=route,route_destinations=workq"
    assert cluster.qmgr(retyping, check=False).returncode != 0
    cluster.run("qdel", job)
    cluster.qmgr(retyping, "delete queue busy")


def test_routing_takes_the_first_destination_that_accepts(cluster):
    add_queue(cluster, "small", "resources_max.ncpus=2", "from_route_only=true")
    add_queue(cluster, "big", "resources_max.ncpus=8", "resources_default.walltime=2:00:00")
    add_route(cluster, "inner", "small,big")
    add_route(cluster, "entry", "inner")

    def routed(ncpus):
        return cluster.wait_finished(cluster.qsub("-q", "entry", "-l", f"ncpus={ncpus}", *TRUE))

    assert routed(1)["queue"] == "small"
    large = routed(4)
    assert (large["queue"], large["Resource_List"]["walltime"]) == ("big", "02:00:00")
    assert_refused(cluster, NO_ROUTE, "qsub", "-q", "entry", "-l", "ncpus=16", *TRUE)
    assert_refused(cluster, DENIED, "qsub", "-q", "small", *TRUE)
    cluster.run("qdisable", "small")
    assert routed(1)["queue"] == "big"


def test_routing_follows_access_lists(cluster, alice, bob):
    add_queue(cluster, "private", "acl_user_enable=true", f"acl_users={alice}")
    add_route(cluster, "entry", "private,workq")
    for user, queue in [(alice, "private"), (bob, "workq")]:
        job = cluster.qsub("-q", "entry", *TRUE, user=user)
        assert cluster.wait_finished(job)["queue"] == queue


def test_a_job_waits_in_its_routing_queue_while_held_or_stopped(cluster):
    add_route(cluster, "entry", "workq")
    on_hold = held(cluster, "-q", "entry")
    cluster.run("qstop", "entry")
    stopped = cluster.qsub("-q", "entry", *TRUE)
    assert [cluster.job(job)["queue"] for job in (on_hold, stopped)] == ["entry", "entry"]
    cluster.run("qstart", "entry")
    assert cluster.wait_finished(stopped)["queue"] == "workq"
    cluster.run("qrls", on_hold)
    assert cluster.wait_finished(on_hold)["queue"] == "workq"


def test_a_routing_loop_takes_no_job(cluster):
    add_route(cluster, "ping", "workq")
    add_route(cluster, "pong", "ping")
    cluster.qmgr("set queue ping route_destinations=pong")
    assert_refused(cluster, NO_ROUTE, "qsub", "-q", "ping", *TRUE)


def test_queues_tied_to_overlapping_nodes(make_cluster):
    cluster = make_cluster([f"{name}:ncpus=1" for name in "abcd"])
    add_queue(cluster, "left")
    add_queue(cluster, "right")
    cluster.qmgr("set node a,b queue=left", "set node b,c queue+=right")

    def submit(queue, chunks):
        return cluster.qsub("-q", queue, "-l", f"select={chunks}:ncpus=1", *TRUE)

    def nodes_of(job):
        chunks = cluster.wait_finished(job)["exec_vnode"].split("+")
        return {chunk.strip("(").partition(":")[0] for chunk in chunks}

    assert nodes_of(submit("left", 2)) == {"a", "b"}
    assert nodes_of(submit("right", 2)) == {"b", "c"}
    assert nodes_of(submit("workq", 1)) == {"d"}
    assert_refused(cluster, (179, "Cannot delete busy object"), "qmgr", "-c", "delete queue left")

    too_wide = submit("left", 3)
    wait_until(lambda: "Can Never Run" in cluster.job(too_wide).get("comment", ""), "a comment")
    cluster.qmgr("set node d queue=left")
    assert nodes_of(too_wide) == {"a", "b", "d"}


def test_defaults_come_from_the_queue_and_then_the_server(cluster):
    cluster.qmgr(
        "set server resources_default.walltime=1:00:00,resources_default.mem=1gb",
        "set queue workq resources_default.walltime=10:00",
    )
    plain = asked(cluster)
    assert (plain["walltime"], plain["mem"]) == ("00:10:00", "1gb")
    assert plain["select"] == "1:mem=1gb:ncpus=1"
    assert asked(cluster, "-l", "walltime=5")["walltime"] == "00:00:05"


def test_beside_a_select_a_default_is_the_jobs_total(cluster):
    cluster.qmgr(
        "set queue workq resources_default.mem=1gb,resources_default.ncpus=4",
        "set queue workq resources_default.arch=linux",
    )
    job = cluster.job(held(cluster, "-l", "select=2"))
    assert (job["Resource_List"]["mem"], job["Resource_List"]["ncpus"]) == ("1gb", 2)
    assert "arch" not in job["Resource_List"]
    assert job["schedselect"] == "2:ncpus=1:mem=512mb"
    assert asked(cluster, "-l", "select=2:mem=2gb")["mem"] == "4gb"
    cluster.qmgr("set queue workq resources_min.ngpus=1,resources_default.ngpus=0")
    assert_refused(cluster, OUTSIDE_LIMITS, "qsub", "-l", "select=1:ncpus=1", *TRUE)


def test_default_chunk_fills_each_chunk(cluster):
    cluster.qmgr("set server default_chunk.mem=1gb", "set queue workq default_chunk.ncpus=2")
    resources = asked(cluster, "-l", "select=2+1:ncpus=1:mem=2gb")
    assert (resources["ncpus"], resources["mem"]) == (5, "4gb")
    assert resources["select"] == "2+1:ncpus=1:mem=2gb"


def test_minimum_and_maximum(cluster):
    cluster.qmgr(
        "set queue workq resources_max.walltime=1:00:00,resources_min.walltime=60",
        "set queue workq resources_max.ncpus=4,resources_max.nodect=3",
        "set server resources_max.mem=1gb,resources_max.ncpus=2",
    )
    for request in ["walltime=3601", "walltime=59", "select=3:ncpus=2", "select=4", "mem=1025mb"]:
        assert_refused(cluster, OUTSIDE_LIMITS, "qsub", "-l", request, *TRUE)
    for request in ["walltime=3600", "walltime=60", "select=2:ncpus=2", "mem=1024mb"]:
        held(cluster, "-l", request)
    unasked = asked(cluster)
    assert (unasked["walltime"], unasked["ncpus"]) == ("01:00:00", 1)
    assert "mem" not in unasked


def test_a_job_that_names_no_limit_still_keeps_to_the_maximum(cluster):
    cluster.qmgr("set queue workq resources_max.mem=32mb")
    hog = ["--", "/bin/dd", "if=/dev/urandom", "of=/dev/null", "bs=64M"]
    selects = ["1", "1:mem=0", "1:mem=16mb+2"]
    for job in [cluster.qsub("-l", f"select={select},walltime=20", *hog) for select in selects]:
        assert cluster.wait_finished(job)["Exit_status"] == -27
    cluster.qmgr("set queue workq resources_max.file=1mb")
    assert asked(cluster)["file"] == "1mb"
    cluster.qmgr("set server default_chunk.mem=16mb")
    assert_refused(cluster, OUTSIDE_LIMITS, "qsub", "-l", "mem=0", *TRUE)


def test_qalter_keeps_to_the_bounds_of_the_only_way_in(cluster, alice):
    add_queue(cluster, "inner", "from_route_only=true", "started=false")
    add_queue(cluster, "door", "route_destinations=inner", "resources_max.ncpus=2", kind="route")
    job = cluster.qsub("-q", "door", *TRUE, user=alice)
    cluster.run("qalter", "-L", "ncpus=2", job, user=alice)
    for option in "-l", "-L":
        assert_refused(cluster, OUTSIDE_LIMITS, "qalter", option, "ncpus=3", job, user=alice)
    cluster.run("qalter", "-l", "ncpus=4", job)
    cluster.run("qalter", "-l", "walltime=60", job, user=alice)


def test_qalter_is_checked_again(cluster, alice):
    cluster.qmgr("set queue workq resources_max.walltime=1:00:00,resources_max.ncpus=4")
    cluster.qmgr("set queue workq resources_min.walltime=60")
    job = held(cluster, "-l", "select=1:ncpus=1,walltime=30:00", user=alice)

    def walltime():
        return cluster.job(job)["Resource_List"]["walltime"]

    for request in ["walltime=2:00:00", "walltime=1", "select=5:ncpus=1"]:
        assert_refused(cluster, OUTSIDE_LIMITS, "qalter", "-l", request, job, user=alice)
    assert walltime() == "00:30:00"
    cluster.run("qalter", "-l", "walltime=", job, user=alice)
    assert walltime() == "01:00:00"
    cluster.run("qalter", "-l", "walltime=2:00:00", job)
    assert walltime() == "02:00:00"


def test_qmove_is_checked_again(cluster, alice):
    add_queue(cluster, "tiny", "resources_max.ncpus=1")
    add_queue(cluster, "wide", "resources_min.ncpus=4")
    add_queue(cluster, "private", "acl_user_enable=true", "acl_users=nobody")
    add_queue(cluster, "routed", "from_route_only=true")
    add_queue(cluster, "closed")
    add_queue(cluster, "short", "resources_max.walltime=10:00")
    cluster.run("qdisable", "closed")
    job = held(cluster, "-l", "ncpus=2", user=alice)
    for queue, refusal in [
        ("tiny", OUTSIDE_LIMITS),
        ("wide", OUTSIDE_LIMITS),
        ("private", UNAUTHORIZED),
        ("routed", DENIED),
        ("closed", DISABLED),
    ]:
        assert_refused(cluster, refusal, "qmove", queue, job, user=alice)
    assert cluster.job(job)["queue"] == "workq"
    cluster.run("qmove", "short", job, user=alice)
    assert cluster.job(job)["Resource_List"]["walltime"] == "00:10:00"
    cluster.run("qmove", "closed", job)
    assert cluster.job(job)["queue"] == "closed"


def test_a_resource_may_be_kept_from_users(cluster, alice):
    cluster.qmgr("create resource note flag=r")
    refusal = (155, "Cannot set attribute, read only or insufficient permission ")
    assert_refused(cluster, refusal, "qsub", "-l", "note=x", *TRUE, user=alice)
    assert asked(cluster, "-l", "note=x")["note"] == "x"


def test_quotes_in_a_value_bring_no_other_resource_into_the_select(cluster, alice):
    cluster.qmgr("create resource privileged type=boolean,flag=hr")
    value = """a':privileged=True:host='"b"""
    for resources in {"arch": value}, {"arch": value, "nodes": "1"}, {"nodes": "1:arch=a\\"}:
        members = [{"resources": resources}]
        reply = cluster.request("job.submit", as_user=alice, script=b"true", members=members)
        assert "arch holds a backslash or both kinds of quote" in reply.get("text", ""), reply
