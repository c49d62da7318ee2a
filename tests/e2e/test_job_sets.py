"""Job sets: making them, which member starts, changing them, and their accounting."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from job_tools import add_queue, all_members, member_states, output_of, selects

NEVER = "1:ncpus=99"


def test_the_first_member_that_can_start_runs_under_the_one_id(cluster):
    job_id = cluster.qsub(
        "-l",
        f"select={NEVER}||2:ncpus=2||1:ncpus=1",
        *("--", "/bin/sh", "-c", "echo $PBS_JOBID $PBS_JOB_SET $PBS_JOB_SET_MEMBER $NCPUS"),
    )
    assert output_of(cluster, job_id) == f"{job_id} {job_id} 2 2\n"
    job = cluster.job(job_id)
    assert (job["job_set"], job["job_set_size"], job["job_set_member"]) == (job_id, 3, 2)
    assert job["Resource_List"]["select"] == "2:ncpus=2"
    assert member_states(cluster, job_id) == ["deleted", "finished", "deleted"]
    assert "Can Never Run" in all_members(cluster, job_id)[0]["comment"]


def test_accounting_counts_one_job_and_charges_the_winner(cluster):
    job_id = cluster.qsub("-l", f"select={NEVER}||1:ncpus=3||1:ncpus=1", "--", "/bin/true")
    records = cluster.accounting(job_id, until="E")
    assert "".join(record.type for record in records) == "QmmmSmmE"
    tag = f"job_set={job_id} job_set_size=3"
    assert records[0].line.endswith(f" {tag}")
    assert records[2].line.endswith(
        f";job_set={job_id} job_set_member=2 event=added Member.queue=workq Member.select=1:ncpus=3"
    )
    for record in records[4], records[7]:
        assert record.line.endswith(f" {tag} job_set_member=2")
        assert record.fields["Resource_List.ncpus"] == "3"
    assert [record.line.split(";")[3] for record in records[5:7]] == [
        f"job_set={job_id} job_set_member={n} event=deleted reason=other_member_started"
        for n in (1, 3)
    ]


def test_a_plain_job_shows_nothing_of_sets(cluster):
    job_id = cluster.qsub("--", "/bin/sh", "-c", "echo ${PBS_JOB_SET-none}")
    assert output_of(cluster, job_id) == "none\n"
    assert not [name for name in cluster.job(job_id) if name.startswith("job_set")]
    records = cluster.accounting(job_id, until="E")
    assert [record.type for record in records] == ["Q", "S", "E"]
    assert not any("job_set" in record.line for record in records)


def test_members_lie_over_the_common_options_and_list_under_each_queue(cluster):
    add_queue(cluster, "gpu")
    job_id = cluster.qsub(
        *("-l", "walltime=4:00:00"),
        *("-L", "select=1:ngpus=1,walltime=30:00,queue=gpu", "-L", "select=1:ncpus=2"),
        *("-h", "--", "/bin/sleep", "600"),
    )
    described = [(m["queue"], m["Resource_List"]["walltime"]) for m in all_members(cluster, job_id)]
    assert described == [("gpu", "00:30:00"), ("workq", "04:00:00")]
    assert cluster.job(job_id)["queue"] == "gpu"

    cluster.run("qrls", job_id)
    job = cluster.wait_state(job_id, "R")
    assert (job["queue"], job["Resource_List"]["walltime"]) == ("workq", "04:00:00")
    for queue in "gpu", "workq":
        assert cluster.run("qstat", queue).stdout.count(job_id) == 1
    assert cluster.run("qstat").stdout.count(job_id) == 1


def test_after_keeps_a_member_out_of_play(cluster):
    patient = cluster.qsub("-L", f"select={NEVER}", "-L", "select=1,after=1:00:00", "--", "true")
    hasty = cluster.qsub("-L", f"select={NEVER}", "-L", "select=1,after=1", "--", "true")
    assert cluster.wait_finished(hasty)["job_set_member"] == 2
    fields = cluster.accounting(hasty, until="E")[-1].fields
    assert int(fields["start"]) >= int(fields["etime"]) + 1
    assert cluster.job(patient)["job_state"] == "Q"
    assert "01:00:00" in all_members(cluster, patient)[1]["comment"]


def test_a_joined_member_runs_its_own_script_with_its_own_variables(cluster):
    job_id = cluster.qsub("-h", "-N", "first", "-l", f"select={NEVER}", input="echo one")
    number = job_id.partition(".")[0]
    joined = cluster.run("qsub", f"-Wjob_set={number}", "-N", "x", "-v", "V=2", input="echo two $V")
    assert joined.stdout == f"{job_id}\n"
    assert "Job_Name" in joined.stderr and joined.stderr.count("\n") == 1
    cluster.run("qrls", job_id)
    assert output_of(cluster, job_id) == "two 2\n"
    records = cluster.accounting(job_id, until="E")
    assert "".join(record.type for record in records) == "QmmSmE"
    assert records[-1].fields["jobname"] == "first"


def test_joining_with_a_hold_holds_the_set(cluster):
    job_id = cluster.qsub("-l", f"select={NEVER}", "--", "true")
    cluster.qsub("-h", "-W", f"job_set={job_id}", "--", "true")
    job = cluster.job(job_id)
    assert (job["job_state"], job["job_set_size"]) == ("H", 2)


def test_a_join_is_refused_with_its_reason(cluster):
    finished = cluster.qsub("--", "true")
    running = cluster.qsub("--", "sleep", "600")
    held = cluster.qsub("-h", "-A", "ours", "--", "true")
    cluster.wait_finished(finished)
    cluster.wait_state(running, "R")
    for job_id, options, reason in [
        ("99999999", [], "Unknown Job Id"),
        (finished, [], "Job has finished"),
        (running, [], "started"),
        (held, ["-J", "1-2"], "-J"),
        (held, ["-W", f"depend=afterok:{running}"], "depend"),
        (held, ["-A", "theirs"], "account"),
        (held, ["-P", "theirs"], "project"),
    ]:
        result = cluster.run("qsub", "-W", f"job_set={job_id}", *options, "--", "true", check=False)
        assert result.returncode and not result.stdout and reason in result.stderr
    assert "job_set" not in cluster.job(held)


def test_only_the_owner_may_join(cluster, alice, bob):
    job_id = cluster.qsub("-h", "--", "true", user=alice)
    for user in bob, cluster.manager:
        result = cluster.run("qsub", f"-Wjob_set={job_id}", "--", "true", user=user, check=False)
        assert result.returncode == 159


@pytest.mark.parametrize(
    ("second", "status", "cause"),
    [
        ("select=1:nosuch=1", 187, "nosuch"),
        ("select=1,queue=nosuch", 170, "Unknown queue"),
        ("select=1:ncpus=9", 188, "ncpus=9"),
        ("select=1,nfilter=__import__('os')", 166, "nfilter"),
    ],
)
def test_one_refused_member_refuses_the_whole_submission(cluster, second, status, cause):
    cluster.qmgr("set queue workq resources_max.ncpus=8")
    result = cluster.run("qsub", "-L", "select=1", "-L", second, "--", "true", check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr and "member 2" in result.stderr
    assert cluster.run("qstat", "-x").stdout == ""


def test_a_set_has_at_most_256_members(cluster):
    job_id = cluster.qsub("-h", "-l", "select=" + "||".join(["1"] * 256), "--", "true")
    result = cluster.run("qsub", f"-Wjob_set={job_id}", "--", "true", check=False)
    assert result.returncode and "256" in result.stderr
    assert cluster.job(job_id)["job_set_size"] == 256


def test_qdel_member_takes_one_away_and_the_last_takes_the_job(cluster):
    job_id = cluster.qsub("-h", "-l", "select=1||2||3", "--", "true")
    cluster.run("qdel", "--member", "1", job_id)
    assert cluster.job(job_id)["Resource_List"]["select"] == "2"
    for missing in "1", "9":
        assert cluster.run("qdel", "--member", missing, job_id, check=False).returncode == 156

    cluster.qsub(f"-Wjob_set={job_id}", "-l", "select=4", "--", "true")
    assert [member["member"] for member in all_members(cluster, job_id)] == [1, 2, 3, 4]
    for number in "423":
        assert cluster.job(job_id)["job_state"] == "H"
        cluster.run("qdel", "--member", number, job_id)
    assert cluster.job(job_id)["Exit_status"] == 265
    assert member_states(cluster, job_id) == ["deleted"] * 4


def test_qdel_deletes_every_member(cluster):
    job_id = cluster.qsub("-h", "-l", "select=1||2", "--", "true")
    cluster.run("qdel", job_id)
    wait_until(lambda: len(cluster.accounting(job_id)) == 6, "the records of the deletion")
    records = cluster.accounting(job_id)
    assert "".join(record.type for record in records) == "QmmDmm"
    assert records[3].line.endswith(f" job_set={job_id} job_set_size=2")


def test_a_start_that_fails_deletes_no_member(cluster):
    folder = cluster.workdir / "later"
    folder.mkdir()
    job_id = cluster.qsub("-h", "-d", folder, "-l", "select=1||2", "--", "true")
    folder.rmdir()
    cluster.run("qrls", job_id)
    wait_until(lambda: str(folder) in cluster.job(job_id).get("comment", ""), "the failure")
    job = cluster.job(job_id)
    assert job["job_state"] == "H" and "job_set_member" not in job
    assert member_states(cluster, job_id) == ["queued", "queued"]

    folder.mkdir()
    cluster.run("qdel", "--member", "1", job_id)
    cluster.run("qrls", job_id)
    assert cluster.wait_finished(job_id)["job_set_member"] == 2
    assert [record.type for record in cluster.accounting(job_id, until="E")].count("S") == 1


def test_after_a_requeue_the_winner_runs_again_alone(cluster):
    blocker = cluster.qsub("-l", "ncpus=4", "--", "sleep", "600")
    cluster.wait_state(blocker, "R")
    job_id = cluster.qsub("-l", "select=1:ncpus=8||1:ncpus=1", "--", "sleep", "600")
    cluster.accounting(job_id, until="S")
    cluster.run("qdel", blocker)
    cluster.wait_finished(blocker)
    cluster.run("qrerun", job_id)
    wait_until(lambda: cluster.job(job_id)["run_count"] == 2, "the second run")
    assert cluster.wait_state(job_id, "R")["job_set_member"] == 2


def test_qalter_replaces_the_list_or_changes_every_member(cluster):
    job_id = cluster.qsub("-h", "-l", "select=1||2,walltime=60", "--", "true")
    cluster.run("qalter", "-l", "walltime=90", job_id)
    cluster.run("qalter", "-l", "select=3||4||5", job_id)
    assert selects(cluster, job_id) == ["3", "4", "5"]
    assert {m["Resource_List"]["walltime"] for m in all_members(cluster, job_id)} == {"00:01:30"}

    flattening = cluster.run("qalter", "-l", "select=6", job_id, check=False)
    assert flattening.returncode and "--member" in flattening.stderr
    cluster.run("qalter", "--member", "4", "-l", "select=6", job_id)
    assert selects(cluster, job_id) == ["3", "6", "5"]


def test_qalter_does_not_drop_a_joined_script(cluster):
    job_id = cluster.qsub("-h", input="echo one")
    cluster.qsub(f"-Wjob_set={job_id}", input="echo two")
    result = cluster.run("qalter", "-L", "select=1", "-L", "select=2", job_id, check=False)
    assert result.returncode and "script" in result.stderr
    assert member_states(cluster, job_id) == ["queued", "queued"]


def test_qmove_moves_every_member_but_flattens_nothing(cluster):
    add_queue(cluster, "other")
    alike = cluster.qsub("-h", "-l", "select=1||2", "--", "true")
    apart = cluster.qsub("-h", "-L", "select=1", "-L", "select=1,queue=other", "--", "true")
    assert cluster.run("qmove", "other", alike, apart, check=False).returncode == 156
    assert [member["queue"] for member in all_members(cluster, alike)] == ["other", "other"]
    assert [member["queue"] for member in all_members(cluster, apart)] == ["workq", "other"]


def test_each_subjob_picks_its_own_member(cluster):
    job_id = cluster.qsub("-J", "1-2", "-l", "select=1:ncpus=6||1:ncpus=2", "--", "sleep", "600")
    subjobs = [job_id.replace("[]", f"[{index}]") for index in (1, 2)]
    assert [cluster.wait_state(subjob, "R")["job_set_member"] for subjob in subjobs] == [1, 2]
    assert cluster.run("qselect", "-W", "job_set").stdout == f"{job_id}\n"


def test_200_sets_at_once_each_run_exactly_one_member(make_cluster):
    cluster = make_cluster(["big:ncpus=8:model=epyc", "small:ncpus=4:model=xeon"])
    ledger = cluster.workdir / "ledger"
    request = "select=1:ncpus=4:model=epyc||1:ncpus=2:nfilter=(model=='xeon')||1:ncpus=1"
    command = ("--", "/bin/sh", "-c", f"echo $PBS_JOBID $PBS_JOB_SET_MEMBER >>{ledger}")
    with ThreadPoolExecutor(16) as pool:
        ids = list(pool.map(lambda _: cluster.qsub("-l", request, *command), range(200)))
    wait_until(lambda: sum(r.type == "E" for r in cluster.accounting()) == 200, "every end")

    ran = [line.split() for line in ledger.read_text().splitlines()]
    assert len(set(ids)) == 200 and sorted(job_id for job_id, _ in ran) == sorted(ids)
    records = cluster.accounting()
    for job_id, member in ran:
        own = [record for record in records if record.id == job_id]
        assert "".join(record.type for record in own) == "QmmmSmmE"
        assert own[-1].fields["job_set_member"] == member
        assert {own[5].fields["job_set_member"], own[6].fields["job_set_member"], member} == set(
            "123"
        )


def test_a_request_that_has_passed_is_checked_again_for_what_differs(cluster, alice):
    def refusal(*options, user=None):
        return cluster.run("qsub", "-h", *options, "--", "true", user=user, check=False).stderr

    cluster.qmgr("create resource badge type=long,flag=r")
    assert refusal("-l", "badge=1") == ""
    assert "Resource_List.badge" in refusal("-l", "badge=1", user=alice)

    cluster.qmgr("create resource tint type=string")
    assert "(member 2)" in refusal("-L", "tint=red", "-L", "select=x:y")
    cluster.qmgr("set resource tint type=long")
    assert "Resource_List.tint" in refusal("-l", "tint=red")

    assert refusal("-l", "select=1||3") == ""
    cluster.qmgr("set queue workq resources_max.ncpus=2")
    assert "above the maximum of 2 in queue workq (member 2)" in refusal("-l", "select=1||3")

    add_queue(cluster, "shut", "enabled=f")
    assert "(member 3)" in refusal("-L", "select=1", "-L", "select=2", "-L", "queue=shut")


def test_a_large_set_comes_back_whole_from_the_database(cluster):
    """Its record and its accounting rows are long enough to be packed."""
    wanted = [f"1:ncpus={ncpus}" for ncpus in range(60, 7, -1)]
    job_id = cluster.qsub("-l", "select=" + "||".join(wanted), "--", "/bin/true")
    lines = [record.line for record in cluster.accounting(job_id, until="E")]
    added = [line.rpartition(" Member.select=")[2] for line in lines if "event=added" in line]
    assert added == wanted
    assert [m["Resource_List"]["select"] for m in all_members(cluster, job_id)] == wanted
    traced = cluster.run("tracejob", job_id).stdout.splitlines()
    assert sum("  A  " in line for line in traced) == len(lines)
