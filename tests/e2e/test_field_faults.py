"""Faults that PBS sites have reported, each with the right result."""

import json
import os
import signal
from urllib.parse import unquote

import pytest

from harness import is_alive, wait_gone, wait_until

QUIET = ("-koed", "-o", "/dev/null", "-e", "/dev/null")


def assigned_cpus(cluster):
    (node,) = cluster.request("config.list", kind="node")["objects"]
    return node["attributes"]["resources_assigned"]["ncpus"]


def run_script(cluster, script, *options, **more):
    job_id = cluster.qsub("-o", "out", "-j", "oe", *options, input=script, **more)
    return cluster.wait_finished(job_id), (cluster.workdir / "out").read_text()


def logging_array(cluster, indices, then="true"):
    """Gives the id, and a function for the indices that have run, in rising order."""
    ledger = cluster.workdir / "ledger"
    ledger.touch()
    script = f"echo $PBS_ARRAY_INDEX >>{ledger}; {then}"
    array = cluster.qsub(*QUIET, "-J", indices, "--", "/bin/sh", "-c", script)
    return array, lambda: sorted(map(int, ledger.read_text().split()))


def test_overlapping_and_unknown_ranges_in_one_qdel(cluster):
    array, started = logging_array(cluster, "1-5", "exec sleep 600")
    wait_until(lambda: len(started()) == 5, "every subjob")
    server = cluster.pid("server")
    middle = array.replace("[]", "[2-4]")
    result = cluster.run("qdel", middle, "99999999[3-5]", middle, check=False)
    assert result.returncode == 153
    assert result.stderr == f"qdel: Unknown Job Id 99999999[3-5].{cluster.server}\n"
    for index in 2, 3, 4:
        records = cluster.accounting(array.replace("[]", f"[{index}]"), until="E")
        assert [record.type for record in records] == ["S", "D", "E"]
    assert "Running:2 " in cluster.job(array)["array_state_count"]
    assert cluster.pid("server") == server


@pytest.mark.parametrize("force", [[], ["-W", "force"]])
@pytest.mark.parametrize("how", ["frozen", "killed"])
def test_qdel_while_the_agent_is_stopped(cluster, how, force):
    job_id = cluster.qsub("--", "sleep", "600")
    cluster.accounting(job_id, until="S")
    session, agent = cluster.job(job_id)["session_id"], cluster.pid("mom:n1")
    if how == "frozen":
        os.kill(agent, signal.SIGSTOP)
    else:
        cluster.kill("mom:n1")
    try:
        cluster.run("qdel", *force, job_id)
    finally:
        if how == "frozen":
            os.kill(agent, signal.SIGCONT)
    cluster.up()
    assert cluster.wait_finished(job_id)["run_count"] == 1
    wait_gone(session)
    assert [record.type for record in cluster.accounting(job_id, until="E")] == list("QSDE")


def test_a_number_like_variable_stays_a_string(cluster):
    job = cluster.job(cluster.qsub("-h", "-v", "foo=005", "--", "true"))
    assert job["Variable_List"]["foo"] == "005"


def test_an_exported_shell_function_works_in_the_job(cluster):
    body = "() {  echo \"a \\\"b\\\"\";\n printf '%s\\n' 'c\\d'\n}"
    job, output = run_script(cluster, "#!/bin/bash\nf\n", "-V", env={"BASH_FUNC_f%%": body})
    assert job["Variable_List"]["BASH_FUNC_f%%"] == body
    assert output == 'a "b"\nc\\d\n'


def test_a_quoted_variable_keeps_its_commas(cluster):
    assert run_script(cluster, "echo $list", "-v", "list='A,B,C'")[1] == "A,B,C\n"


@pytest.mark.parametrize(("indices", "expected"), [("1-1", [1]), ("102,162,284", [102, 162, 284])])
def test_exactly_the_listed_subjobs_run(cluster, indices, expected):
    array, started = logging_array(cluster, indices)
    cluster.wait_finished(array)
    assert started() == expected


@pytest.mark.parametrize(("parent_command", "status"), [("true", 0), ("false", 265)])
def test_afterok_on_a_job_that_has_ended(cluster, parent_command, status):
    parent = cluster.qsub("--", parent_command)
    cluster.wait_finished(parent)
    job = cluster.wait_finished(cluster.qsub("-W", f"depend=afterok:{parent}", "--", "true"))
    assert job["Exit_status"] == status
    assert (f"dependency on job {parent}" in job["comment"]) == bool(status)


def test_a_thousand_subjobs_never_overbook_two_cpus(cluster):
    """Each takes a second only in a soak, since that makes 500 in all."""
    pause = "1" if "QUIVER_SOAK" in os.environ else "0"
    cluster.qmgr("set node n1 resources_available.ncpus=2")
    array = cluster.qsub(*QUIET, "-J", "1-1000", "--", "/bin/sleep", pause)

    def finished():
        assert assigned_cpus(cluster) <= 2
        return cluster.request("job.status", ids=[array], attributes=[])["jobs"][0].get("error")

    wait_until(finished, "the array to end", timeout=900)
    assert assigned_cpus(cluster) == 0
    cluster.accounting(array, until="E")
    running = ended = 0
    for record in cluster.accounting():
        if record.id.startswith(array.partition("]")[0]) and record.id != array:
            running += {"S": 1, "E": -1}[record.type]
            ended += record.type == "E"
            assert 0 <= running <= 2
    assert ended == 1000


def test_jobs_that_end_while_the_server_is_down(cluster):
    gate = cluster.workdir / "gate"
    script = f"until [ -e {gate} ]; do sleep 0.05; done; exit $0"
    ids = [cluster.qsub("--", "/bin/sh", "-c", script, status) for status in range(3)]
    for job_id in ids:
        cluster.accounting(job_id, until="S")
    sessions = [cluster.job(job_id)["session_id"] for job_id in ids]
    cluster.kill("server")
    gate.touch()
    wait_until(lambda: not any(map(is_alive, sessions)), "the jobs to end")
    cluster.up()
    for status, job_id in enumerate(ids):
        assert cluster.wait_finished(job_id)["Exit_status"] == status
        assert [record.type for record in cluster.accounting(job_id, until="E")] == list("QSE")
    assert assigned_cpus(cluster) == 0


def test_the_server_is_killed_halfway_through_an_array(cluster):
    gate = cluster.workdir / "gate"
    pause = f"until [ $PBS_ARRAY_INDEX -le 20 -o -e {gate} ]; do sleep 0.05; done"
    array, started = logging_array(cluster, "1-60", pause)
    cluster.run("qdel", array.replace("[]", "[50]"))
    wait_until(lambda: len(started()) > 20, "half of the array")
    gate.touch()
    cluster.kill("server")
    cluster.up()
    cluster.wait_finished(array)
    assert started() == [index for index in range(1, 61) if index != 50]


def test_output_into_a_folder_that_does_not_exist(cluster):
    path = cluster.workdir / "nowhere/out"
    result = cluster.run("qsub", "-j", "oe", "-o", path, "--", "echo", "kept")
    assert result.stderr.count("\n") == 1 and str(path.parent) in result.stderr
    job = cluster.wait_finished(result.stdout.strip())
    assert (job["run_count"], job["Stageout_status"]) == (1, 0)
    assert job["comment"].count(str(path)) == 1


@pytest.mark.parametrize(
    "account", ['a" extra="b', "l1\nl2", "a;b %41 it's", "a\u00a0b\u2028\udcff"]
)
def test_an_odd_account_keeps_its_record_whole(cluster, account):
    plain, odd = (cluster.qsub("-h", "-A", name, "--", "true") for name in ("plain", account))
    (expected,), (record,) = (cluster.accounting(job_id, until="Q") for job_id in (plain, odd))
    assert record.fields.keys() == expected.fields.keys()
    assert record.line.count(";") == 3 and record.line.isascii()
    assert unquote(record.fields["account"], errors="surrogateescape") == f'"{account}"'
    json.loads(cluster.run("qstat", "-F", "json", odd, text=False).stdout.decode())
