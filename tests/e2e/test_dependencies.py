"""-W depend= and -W block=true."""

import signal

import pytest

from harness import wait_until


def dependent(cluster, depend, *command, **options):
    return cluster.qsub("-W", f"depend={depend}", "--", *(command or ["true"]), **options)


def ran(cluster, job_id):
    job = cluster.wait_finished(job_id)
    assert "stime" in job or "dependency on job" in job["comment"]
    return "stime" in job


def test_a_dependency_is_a_system_hold_that_both_jobs_show(cluster, alice):
    parent = cluster.qsub("-h", "--", "true")
    child = dependent(cluster, f"afterok:{parent},after:{parent}", user=alice)
    at = f"@{cluster.server}"
    assert cluster.job(parent)["depend"] == f"beforeok:{child}{at},before:{child}{at}"
    job = cluster.job(child)
    assert job["depend"] == f"afterok:{parent}{at},after:{parent}{at}"
    assert (job["job_state"], job["Hold_Types"], job["substate"]) == ("H", "s", 22)
    assert "etime" not in job
    assert cluster.run("qrls", "-h", "s", child, user=alice, check=False).returncode == 159

    cluster.run("qrls", parent)
    job = cluster.wait_finished(child)
    assert (job["Exit_status"], job["Hold_Types"], "depend" in job) == (0, "n", False)


@pytest.mark.parametrize("already", [False, True])
@pytest.mark.parametrize(
    ("fate", "met"),
    [
        ("true", {"after", "afterok", "afterany"}),
        ("false", {"after", "afternotok", "afterany"}),
        ("deleted", {"afternotok", "afterany"}),
    ],
)
def test_each_kind_against_each_end(cluster, fate, met, already):
    parent = cluster.qsub("-h", "-l", "select=99||1", "--", fate)

    def end_parent():
        cluster.run("qdel" if fate == "deleted" else "qrls", parent)
        cluster.wait_finished(parent)

    if already:
        end_parent()
    kinds = "after", "afterok", "afternotok", "afterany"
    children = {kind: dependent(cluster, f"{kind}:{parent}") for kind in kinds}
    if not already:
        end_parent()
    assert {kind for kind, child in children.items() if ran(cluster, child)} == met


def test_a_chain_that_cannot_go_on_is_deleted_whole_with_its_cause(cluster):
    chain = [cluster.qsub("-h", "--", "false")]
    for _ in range(3):
        chain.append(dependent(cluster, f"afterok:{chain[-1]}"))
    cluster.kill("server")
    cluster.up()
    cluster.run("qrls", chain[0])
    for parent, child in zip(chain, chain[1:], strict=False):
        job = cluster.wait_finished(child)
        cause = f"Job deleted as result of dependency on job {parent}"
        assert job["comment"].startswith(cause) and job["Exit_status"] == 265
        records = cluster.accounting(child, until="A")
        assert [record.type for record in records] == ["Q", "A"] and cause in records[1].line


@pytest.mark.parametrize("already", [False, True])
def test_a_job_that_a_dependency_deleted_has_ended_like_any_other(cluster, already):
    first = cluster.qsub("-h", "--", "false")
    after_first = ("-W", f"depend=afterok:{first}")
    array = cluster.qsub("-J", "1-2", *after_first, "--", "true")
    parents = [
        dependent(cluster, f"afterok:{dependent(cluster, f'afterok:{first}')}"),
        cluster.qsub("-l", "select=1||2", *after_first, "--", "true"),
        array,
        array.replace("[]", "[2]"),
    ]
    named = dependent(cluster, "on:1")
    dependent(cluster, f"afterok:{first},beforeany:{named}")

    def fail_first():
        cluster.run("qrls", first)
        cluster.wait_finished(first)

    if already:
        fail_first()
    met = {"after": False, "afterok": False, "afternotok": True, "afterany": True}
    children = [{kind: dependent(cluster, f"{kind}:{job}") for kind in met} for job in parents]
    if not already:
        fail_first()
    for by_kind in children:
        assert {kind: ran(cluster, child) for kind, child in by_kind.items()} == met
    assert ran(cluster, named)


def test_a_job_waits_for_every_parent(cluster):
    first, second = (cluster.qsub("-h", "--", "true") for _ in range(2))
    child = dependent(cluster, f"afterok:{first}:{second}")
    cluster.run("qrls", first)
    cluster.wait_finished(first)
    assert cluster.job(child)["depend"] == f"afterok:{second}@{cluster.server}"
    cluster.run("qrls", second)
    assert ran(cluster, child)


def test_arrays_and_subjobs_as_parents(cluster):
    array = cluster.qsub("-h", "-J", "0-1", "--", "sh", "-c", "exit $PBS_ARRAY_INDEX")
    names = [array, array.replace("[]", "[0]"), array.replace("[]", "[1]")]
    early = [dependent(cluster, f"afterok:{name}") for name in names]
    cluster.run("qrls", array)
    cluster.wait_finished(array)
    late = [dependent(cluster, f"afterok:{name}") for name in names]
    assert [ran(cluster, child) for child in early + late] == [False, True, False] * 2


def test_on_and_before(cluster):
    child = dependent(cluster, "on:1")
    assert cluster.job(child)["depend"] == "on:1"
    parent = cluster.qsub("-h", "-W", f"depend=beforeok:{child}", "--", "true")
    assert cluster.job(child)["depend"] == f"afterok:{parent}@{cluster.server}"
    extra = cluster.run("qsub", "-W", f"depend=beforeok:{child}", "--", "true", check=False)
    assert extra.returncode and "on:COUNT" in extra.stderr
    cluster.run("qrls", parent)
    assert ran(cluster, child)


def test_each_mention_in_a_before_counts_towards_on(cluster):
    child = dependent(cluster, "on:2")
    thrice = ("-W", f"depend=beforeok:{child}:{child},beforeany:{child}", "--", "true")
    assert "on:COUNT" in cluster.run("qsub", *thrice, check=False).stderr
    dependent(cluster, f"beforeok:{child},beforeany:{child}")
    assert ran(cluster, child)


def test_of_a_runone_group_exactly_one_runs(cluster):
    cluster.qmgr("set server scheduling=false")
    group = [cluster.qsub("-l", "ncpus=99", "--", "true")]
    group += [dependent(cluster, f"runone:{group[0]}") for _ in range(3)]
    cluster.qmgr("set server scheduling=true")
    assert [ran(cluster, job_id) for job_id in group] == [False, True, False, False]


def test_another_users_job_can_be_awaited_but_not_changed(cluster, alice, bob):
    theirs = dependent(cluster, "on:1", user=alice)
    dependent(cluster, f"afterany:{theirs}", user=bob)
    for kind in "beforeok", "runone":
        options = ("-W", f"depend={kind}:{theirs}", "--", "true")
        assert cluster.run("qsub", *options, user=bob, check=False).returncode == 159


def test_refusals(cluster):
    first = dependent(cluster, "on:1")
    second = dependent(cluster, f"afterok:{first}")
    for depend, status, phrase in [
        ("afterok:99999999", 153, "Unknown Job Id 99999999"),
        (f"bogus:{first}", 2, "illegal -W value"),
        ("afterok", 2, "illegal -W value"),
        ("afterok:", 2, "illegal -W value"),
        (f"afterok:{second},beforeok:{first}", 206, "cycle"),
    ]:
        result = cluster.run("qsub", "-W", f"depend={depend}", "--", "true", check=False)
        assert (result.returncode, phrase in result.stderr) == (status, True), result
    for parent in first, second:
        result = cluster.run("qalter", "-W", f"depend=afterok:{parent}", first, check=False)
        assert result.returncode == 206
    assert cluster.run("qselect").stdout.split() == [first, second]


def test_qalter_replaces_dependencies(cluster):
    stuck, free = (cluster.qsub("-h", "--", "true") for _ in range(2))
    child = dependent(cluster, f"afterok:{stuck}")
    cluster.run("qalter", "-W", f"depend=afterok:{free}", child)
    assert "depend" not in cluster.job(stuck)
    cluster.run("qrls", free)
    assert ran(cluster, child)


def test_block_exits_with_the_jobs_status(cluster):
    for options, script, status in [([], "exit 7", 7), (["-J", "2-3"], "exit 2", 1)]:
        result = cluster.run("qsub", "-W", "block=true", *options, input=script, check=False)
        assert result.returncode == status


@pytest.mark.parametrize(("how", "status"), [("qdel", 3), ("interrupt", 2), ("restart", 0)])
def test_block_while_the_job_waits(cluster, how, status):
    with cluster.spawn("qsub", "-h", "-W", "block=true", "--", "true") as qsub:
        job_id = qsub.stdout.readline().strip()
        if how == "qdel":
            cluster.run("qdel", job_id)
        elif how == "interrupt":
            qsub.send_signal(signal.SIGINT)
        else:
            cluster.kill("server")
            cluster.up()
            cluster.run("qrls", job_id)
        wait_until(lambda: qsub.poll() is not None, "qsub to return")
    assert qsub.returncode == status
    assert cluster.job(job_id)["job_state"] == "F"


def test_without_history_a_finished_job_is_unknown(cluster):
    cluster.qmgr("set server job_history_enable=false")
    result = cluster.run("qsub", "-W", "block=true", input="exit 5", check=False)
    assert result.returncode == 5
    assert cluster.run("qstat", result.stdout.strip(), check=False).returncode == 153
    assert (
        "not configured to maintain job history" in cluster.run("qstat", "-x", check=False).stderr
    )
    cluster.qmgr("unset server job_history_enable")


def test_without_history_its_owner_still_learns_how_a_job_ended(cluster, alice, bob):
    cluster.qmgr("set server job_history_enable=false")
    job = cluster.qsub(input="exit 5", user=alice)
    wait_until(lambda: cluster.run("qstat", job, check=False).returncode == 153, "it to be gone")
    replies = [cluster.request("job.wait", as_user=user, id=job) for user in (alice, bob)]
    cluster.qmgr("unset server job_history_enable")
    assert [reply.get("exit_status") for reply in replies] == [5, None]


def test_a_job_that_an_operator_started_outlives_its_dependency(cluster):
    parent = cluster.qsub("-h", "--", "true")
    child = dependent(cluster, f"afterok:{parent}", "sleep", "600")
    cluster.run("qrun", child)
    cluster.wait_state(child, "R")
    cluster.run("qdel", parent)
    job = cluster.job(child)
    assert (job["job_state"], job.get("depend")) == ("R", None)


def test_a_restart_knows_which_of_many_needs_were_met(cluster):
    array = cluster.qsub("-h", "-J", "1-100", "--", "true")
    first, last = (cluster.qsub("-h", "--", "true") for _ in range(2))
    subjobs = [array.replace("[]", f"[{index}]") for index in range(1, 101)]
    child = dependent(cluster, f"afterany:{':'.join(subjobs)},afterok:{first}:{last}")
    cluster.run("qdel", array.replace("[]", "[1-99]"))
    cluster.run("qrls", first)
    cluster.wait_finished(first)
    cluster.run("qdel", "-x", first)
    cluster.kill("server")
    cluster.up()
    at = f"@{cluster.server}"
    assert cluster.job(child)["depend"] == f"afterany:{subjobs[-1]}{at},afterok:{last}{at}"
    cluster.run("qrls", array, last)
    assert ran(cluster, child)
    assert cluster.job(last)["depend"] == f"beforeok:{child}{at}"


def test_a_job_may_wait_for_thousands_of_subjobs(cluster):
    array = cluster.qsub("-h", "-J", "1-9000", "--", "true")
    number = array.partition("[")[0]
    needs = "afterany:" + ":".join(f"{number}[{index}]" for index in range(1, 9001))
    cleared, waiting = dependent(cluster, needs), dependent(cluster, needs)
    cluster.run("qrls", "-h", "s", cleared)
    assert ran(cluster, cleared)
    assert cleared not in cluster.job(array)["depend"]
    assert cluster.job(waiting)["job_state"] == "H"
    cluster.run("qdel", array)
    assert ran(cluster, waiting)
