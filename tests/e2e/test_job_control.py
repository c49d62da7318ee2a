"""qalter, qdel, qhold, qmove, qmsg, qorder, qpeek, qrerun, qrls, qrun and qsig."""

import json

import pytest

from harness import wait_until

# Each command, with what it needs before its ids.
COMMANDS = [
    ["qalter", "-N", "x"],
    ["qdel"],
    ["qhold"],
    ["qmove", "workq"],
    ["qmsg", "hello"],
    ["qrerun"],
    ["qrls"],
    ["qrun"],
    ["qsig"],
]
UNKNOWN = "999999999"
BAD_STATE = "Request invalid for state of job"
UNAUTHORIZED = "Unauthorized Request "


def queued(cluster, *options, **keywords):
    """No node is large enough for it."""
    return cluster.qsub("-l", "ncpus=99", *options, "--", "/bin/true", **keywords)


def running(cluster, *options, script="", **keywords):
    """Returns once `script` has run. The job then waits for a file named `stop`."""
    text = f"{script}\n: > $PBS_JOBID.up\nuntil [ -e stop ]; do sleep 0.05; done\n"
    job = cluster.qsub("-d.", *options, input=text, **keywords)
    wait_until((cluster.workdir / f"{job}.up").exists, f"{job} to run")
    wait_until(lambda: cluster.job(job)["substate"] == 42, f"the start of {job} to be known")
    return job


def assert_refused(cluster, command, status, opening, ending="", **options):
    result = cluster.run(*command, check=False, **options)
    assert result.stderr.startswith(f"{command[0]}: {opening}"), command
    assert result.stderr.endswith(f"{ending}\n"), command
    assert result.returncode == (2 if command[0] == "qrun" and status != 1 else status), command


def state_and_holds(cluster, job_id):
    job = cluster.job(job_id)
    return job["job_state"], job["Hold_Types"]


def test_help_version_and_usage(cluster):
    for name in [command[0] for command in COMMANDS] + ["qorder", "qpeek", "qsub"]:
        assert cluster.run(name, "--version").stdout.startswith("pbs_version = 23.06.06")
        usage = cluster.run(name, "--help").stdout.partition("\n\n")[0] + "\n"
        assert usage.split()[:2] == ["usage:", name]
        result = cluster.run(name, "-Y", "1", check=False)
        expected = f"{name}: invalid option -- 'Y'\nSee `{name} --help`\n"
        assert (result.returncode, result.stderr) == (2, expected)
        if name != "qsub":
            result = cluster.run(name, check=False)
            assert (result.returncode, result.stderr) == (2, usage)


def test_unknown_finished_and_malformed_ids(cluster):
    finished = cluster.qsub("-Wblock=true", "--", "/bin/true")
    for command in COMMANDS:
        named = f" {finished}" if command == ["qdel"] else "Job has finished"
        assert_refused(cluster, [*command, finished], 35, "Job has finished", named)
        assert_refused(
            cluster, [*command, UNKNOWN], 153, f"Unknown Job Id {UNKNOWN}.{cluster.server}"
        )
        assert_refused(cluster, [*command, "abc"], 1, "illegally formed job identifier: abc")


def test_a_job_of_another_server_is_not_ours(cluster):
    job = queued(cluster)
    foreign = job.partition(".")[0] + ".elsewhere"
    assert_refused(cluster, ["qdel", foreign], 153, f"Unknown Job Id {foreign}")
    assert cluster.job(job)["job_state"] == "Q"


def test_nobody_controls_the_job_of_another(cluster, alice, bob):
    job = running(cluster, user=alice)
    for command in [*COMMANDS, ["qpeek"]]:
        assert_refused(cluster, [*command, job], 159, UNAUTHORIZED, f" {job}", user=bob)
    assert state_and_holds(cluster, job) == ("R", "n")


def test_what_an_owner_may_not_do(cluster, alice):
    job = running(cluster, "-l", "walltime=1:00:00", user=alice)
    for command in [
        ["qhold", "-h", "o"],
        ["qrls", "-h", "s"],
        ["qsig", "-s", "suspend"],
        ["qrun"],
        ["qalter", "-l", "walltime=2:00:00"],
    ]:
        assert_refused(cluster, [*command, job], 159, UNAUTHORIZED, f" {job}", user=alice)
    assert_refused(cluster, ["qalter", "-Wcomment=hi", job], 155, "Cannot set attr", user=alice)
    cluster.run("qalter", "-l", "walltime=30:00", job, user=alice)
    cluster.run("qalter", "-l", "walltime=3:00:00", "-W", "comment=hi", job)
    assert cluster.job(job)["Resource_List"]["walltime"] == "03:00:00"


def test_a_job_in_the_wrong_state(cluster):
    waiting, started = queued(cluster), running(cluster)
    for command in [["qsig"], ["qmsg", "hello"], ["qrerun"], ["qpeek"]]:
        assert_refused(cluster, [*command, waiting], 168, BAD_STATE)
    for command in [["qmove", "workq"], ["qrun"], ["qorder", waiting], ["qsig", "-s", "resume"]]:
        assert_refused(cluster, [*command, started], 168, BAD_STATE, f" {started}")


def test_holds_add_up_and_are_released_by_kind(cluster):
    job = queued(cluster)
    for command, expected in [
        (["qhold"], ("H", "u")),
        (["qhold"], ("H", "u")),
        (["qhold", "-h", "n"], ("H", "u")),
        (["qhold", "-hos"], ("H", "sou")),
        (["qrls"], ("H", "so")),
        (["qrls", "-h", "uos"], ("Q", "n")),
        (["qrls"], ("Q", "n")),
        (["qalter", "-h", "u"], ("H", "u")),
        (["qalter", "-h", "n"], ("Q", "n")),
        (["qalter", "-a", "209901010000"], ("W", "n")),
        (["qalter", "-a", ""], ("Q", "n")),
        (["qalter", "-a", "209901010000"], ("W", "n")),
        (["qalter", "-a", "200001010000"], ("Q", "n")),
    ]:
        cluster.run(*command, job)
        assert state_and_holds(cluster, job) == expected, command
    assert_refused(cluster, ["qhold", "-h", "x", job], 2, "illegal -h value")


def test_a_held_job_that_runs_goes_on(cluster):
    job = running(cluster)
    cluster.run("qhold", job)
    assert state_and_holds(cluster, job) == ("R", "u")


def test_qalter_changes_a_waiting_job_wholly_or_not_at_all(cluster):
    job_id = queued(cluster)
    cluster.run("qalter", job_id)
    cluster.run("qalter", "-Nnew", "-lwalltime=2:00:00", "-p3", "-Aacc", "-oout", job_id)
    cluster.run("qalter", "-l", "select=2:ncpus=50", job_id)
    assert_refused(cluster, ["qalter", "-Nhalf", "-lncpus=98", job_id], 5, '"-lresource="', job_id)
    assert_refused(cluster, ["qalter", "-Nhalf", "-lfoo=1", job_id], 187, "Unknown resource")
    assert_refused(cluster, ["qalter", "-Nhalf", "-lwalltime=x", job_id], 166, "Illegal attribute")
    job = cluster.job(job_id)
    assert (job["Job_Name"], job["Priority"], job["Account_Name"]) == ("new", 3, "acc")
    assert job["Output_Path"] == f"{cluster.host}:{cluster.workdir}/out"
    assert job["Resource_List"].items() >= {"ncpus": 100, "walltime": "02:00:00"}.items()
    cluster.run("qalter", "-l", "walltime=", "-A", "", job_id)
    job = cluster.job(job_id)
    assert "walltime" not in job["Resource_List"]
    assert "Account_Name" not in job


def test_qalter_of_a_running_job(cluster):
    job = running(cluster, script="echo out")
    for option in ["-lselect=1:ncpus=2", "-lncpus=2", "-Ax"]:
        assert_refused(cluster, ["qalter", option, job], 167, "Cannot modify attribute while", job)
    cluster.run("qalter", "-Nrun", "-omoved", "-p1", "-rn", "-mn", job)
    (cluster.workdir / "stop").touch()
    assert cluster.wait_finished(job)["Job_Name"] == "run"
    assert (cluster.workdir / "moved").read_text() == "out\n"


def test_members_are_replaced_changed_and_deleted(cluster):
    def requests():
        listing = json.loads(cluster.run("qstat", "--members", "-Fjson", job).stdout)
        return {
            member["member"]: (
                member["Resource_List"]["ncpus"],
                member["Resource_List"]["walltime"],
            )
            for member in listing["Jobs"][job]["members"]
            if member["state"] != "deleted"
        }

    job = cluster.qsub("-h", "-lselect=1:ncpus=1,walltime=1", "--", "/bin/true")
    cluster.run("qalter", "-l", "select=1:ncpus=2||1:ncpus=3", job)
    assert requests() == {2: (2, "00:00:01"), 3: (3, "00:00:01")}
    cluster.run("qalter", "-Lselect=4", "-Lselect=5", "-lwalltime=2", job)
    cluster.run("qalter", "--member", "5", "-lwalltime=3", job)
    assert requests() == {4: (4, "00:00:02"), 5: (5, "00:00:03")}
    assert_refused(cluster, ["qalter", "--member=5", "-Lselect=1", job], 2, "--member cannot")
    cluster.run("qdel", "--member", "4", job)
    assert requests() == {5: (5, "00:00:03")}
    cluster.run("qdel", "--member=5", job)
    assert cluster.job(job)["job_state"] == "F"


def test_qsig_signals_suspends_and_resumes(cluster):
    job = running(cluster, script="trap ': > signalled' CONT")
    for name in ["CONT", "SIGCONT", "18", "0"]:
        cluster.run("qsig", "-s", name, job)
    wait_until((cluster.workdir / "signalled").exists, "the signal")
    for name in ["cont", "BOGUS"]:
        assert_refused(cluster, ["qsig", "-s", name, job], 165, "Unknown/illegal signal name", job)
    cluster.run("qsig", "-s", "suspend", job)
    assert cluster.job(job)["job_state"] == "S"
    cluster.run("qsig", "-s", "resume", job)
    cluster.wait_state(job, "R")
    cluster.run("qsig", "-s", "admin-suspend", job)
    assert_refused(cluster, ["qsig", "-s", "resume", job], 73, "Job can not be resumed")
    cluster.run("qsig", "-s", "admin-resume", job)
    cluster.wait_state(job, "R")
    cluster.run("qsig", job)
    assert cluster.wait_finished(job)["Exit_status"] % 128 == 15


def test_qpeek_shows_output_and_messages_while_a_job_runs_and_after(cluster):
    job = running(cluster, script="echo out; echo err >&2")
    assert cluster.run("qpeek", job).stdout == "out\n"
    cluster.run("qmsg", "hello", job)
    wait_until(lambda: cluster.run("qpeek", "-e", job).stdout == "err\nhello\n", "the message")
    with cluster.spawn("qpeek", "-f", job) as follower:
        assert follower.stdout.readline() == "out\n"
        cluster.run("qmsg", "-O", "more", job)
        assert follower.stdout.readline() == "more\n"
        (cluster.workdir / "stop").touch()
        assert (follower.communicate(), follower.returncode) == (("", ""), 0)
    assert cluster.run("qpeek", job).stdout == "out\nmore\n"


def test_qpeek_keeps_a_path_on_one_line(cluster):
    job = cluster.qsub("-o", "two\nlines", "--", "true")
    cluster.wait_finished(job)
    (cluster.workdir / "two\nlines").unlink()
    (complaint,) = cluster.run("qpeek", job, check=False).stderr.splitlines()
    assert "two\\nlines" in complaint


def test_qpeek_does_not_show_an_older_file_for_a_job_that_never_ran(cluster):
    (cluster.workdir / "out").write_text("older\n")
    job = cluster.qsub("-h", "-o", "out", "--", "true")
    cluster.run("qdel", job)
    result = cluster.run("qpeek", job, check=False)
    assert (result.returncode, result.stdout) == (35, "")
    assert result.stderr == f"qpeek: Job has finished without running {job}\n"


def test_qpeek_follows_a_job_from_before_its_start(cluster):
    job = cluster.qsub("-h", "--", "seq", "300000")
    with cluster.spawn("qpeek", "-f", job) as follower:
        cluster.run("qrls", job)
        assert follower.communicate()[0].split() == [str(n) for n in range(1, 300001)]


def test_qrerun(cluster):
    job = running(cluster, "-rn")
    assert_refused(cluster, ["qrerun", job], 190, "job is not rerunnable", job)
    cluster.run("qrerun", "-W", "force", job)
    wait_until(lambda: cluster.job(job)["run_count"] == 2, "a second run")


def test_qmove(cluster, alice):
    cluster.qmgr(
        "create queue open queue_type=execution,enabled=true",
        "create queue closed queue_type=execution",
    )
    job = queued(cluster, user=alice)
    assert_refused(cluster, ["qmove", "nosuch", job], 170, "Unknown queue", job, user=alice)
    assert_refused(cluster, ["qmove", "closed", job], 173, "Queue is not enabled", job, user=alice)
    for destination, user, queue in [
        ("open", alice, "open"),
        ("closed", cluster.manager, "closed"),
        (f"@{cluster.server}", alice, "workq"),
    ]:
        cluster.run("qmove", destination, job, user=user)
        assert cluster.job(job)["queue"] == queue


def test_qmove_of_one_member(cluster):
    cluster.qmgr("create queue other queue_type=execution,enabled=true")
    job = cluster.qsub("-h", "-lselect=1||2", "--", "/bin/true")
    cluster.run("qmove", "--member", "2", "other", job)
    listing = json.loads(cluster.run("qstat", "--members", "-Fjson", job).stdout)
    assert [member["queue"] for member in listing["Jobs"][job]["members"]] == ["workq", "other"]


def test_qorder(cluster):
    first, second = queued(cluster), queued(cluster)
    cluster.run("qorder", first, second)
    rows = cluster.run("qstat").stdout.splitlines()[2:]
    assert [row.split()[0] for row in rows] == [second, first]
    both = f"Unknown Job Id {first} or {UNKNOWN}.{cluster.server}"
    assert_refused(cluster, ["qorder", first, UNKNOWN], 153, both)


def test_qrun(cluster):
    cluster.qmgr("set server scheduling=false")
    held, placed = (cluster.qsub("-h", "--", "/bin/true") for _ in range(2))
    assert_refused(cluster, ["qrun", "-H", "nosuch", held], 2, "Unknown node  nosuch", "nosuch")
    cluster.run("qrun", held)
    cluster.run("qrun", "-H", "(n1:ncpus=1)", placed)
    assert [cluster.wait_finished(job)["Exit_status"] for job in (held, placed)] == [0, 0]


@pytest.mark.parametrize("where", [[], ["-H", "n1"]])
def test_qrun_keeps_a_requeued_subjob_to_its_member(cluster, where):
    cluster.qmgr("create queue shut queue_type=e,enabled=t")
    array = cluster.qsub("-J1-1", "-Lqueue=shut", "-Lqueue=workq", "--", "/bin/sleep", "600")
    subjob = array.replace("[]", "[1]")
    wait_until(lambda: cluster.job(subjob)["substate"] == 42, "the subjob to run")
    cluster.qmgr("set server scheduling=false")
    cluster.run("qrerun", subjob)
    cluster.wait_state(subjob, "Q")
    cluster.run("qrun", *where, subjob)
    assert cluster.wait_state(subjob, "R")["queue"] == "workq"


def test_qrun_says_what_is_lacking(cluster):
    assert_refused(cluster, ["qrun", queued(cluster)], 2, "Insufficient amount of resource: ncpus")


@pytest.mark.parametrize(("options", "status"), [([], 271), (["-Wforce"], 265)])
def test_qdel_of_a_running_job(cluster, options, status):
    job = cluster.qsub("--", "/bin/sleep", "600")
    wait_until(lambda: cluster.job(job)["substate"] == 42, "the job to run")
    cluster.run("qdel", *options, job)
    assert cluster.wait_finished(job)["Exit_status"] == status


def test_qdel_goes_on_after_a_failure_and_exits_with_the_last(cluster):
    gone, first, last = (queued(cluster) for _ in range(3))
    cluster.run("qdel", "-W", "suppress_email=-1", gone, gone)
    result = cluster.run("qdel", first, UNKNOWN, "abc", gone, last, check=False)
    assert result.stderr.splitlines() == [
        f"qdel: Unknown Job Id {UNKNOWN}.{cluster.server}",
        "qdel: illegally formed job identifier: abc",
        f"qdel: Job has finished {gone}",
    ]
    assert result.returncode == 35
    assert [cluster.job(job)["Exit_status"] for job in (first, last)] == [265, 265]


def test_qdel_erases_history(cluster):
    finished, waiting = queued(cluster), queued(cluster)
    cluster.run("qdel", finished)
    cluster.run("qdel", "-x", finished, waiting)
    assert cluster.run("qstat", "-x").stdout == ""


def test_qdel_takes_thousands_of_ids(cluster):
    array = cluster.qsub("-h", "-J", "0-12000", "--", "/bin/true")
    cluster.run("qdel", *(array.replace("[]", f"[{index}]") for index in range(1, 12001)))
    assert cluster.job(array)["array_indices_remaining"] in ("0", 0)


def test_qalter_sends_a_long_list_in_parts(cluster):
    first, last = (cluster.qsub("-h", "--", "true") for _ in range(2))
    ids = [first] * 250 + [last]
    assert "at most 100" in cluster.request("job.alter", ids=ids, attributes={})["text"]
    cluster.run("qalter", "-N", "renamed", *ids)
    assert cluster.job(last)["Job_Name"] == "renamed"
