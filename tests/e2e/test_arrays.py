"""Job arrays, from the submission of a range to the parent's end."""

import json

import pytest

from harness import wait_until
from job_tools import subjob


def letters(cluster, array):
    """The state of the array, then that of each subjob."""
    rows = cluster.run("qstat", "-xt", array).stdout.splitlines()[2:]
    return "".join(row.split()[4] for row in rows)


def wait_letters(cluster, array, expected):
    wait_until(lambda: letters(cluster, array) == expected, f"{array} to be {expected}")


@pytest.mark.parametrize(
    ("given", "submitted", "remaining", "limit"),
    [
        ("1-10:3", "1-10:3", "1-10:3", None),
        ("0-1", "0-1", "0-1", None),
        ("1-10:2%2", "1-10:2", "1-9:2", 2),
        ("1-2:5", "1-2:5", "1", None),
        ("5", "5", "5", None),
        ("1-3,7-9", "1-3,7-9", "1-3,7-9", None),
        ("1-5%0", "1-5", "1-5", 0),
        ("1-1000000", "1-1000000", "1-1000000", None),
    ],
)
def test_ranges(cluster, given, submitted, remaining, limit):
    job = cluster.job(cluster.qsub("-h", "-J", given, "--", "true"))
    assert job["array_indices_submitted"] == submitted
    assert job["array_indices_remaining"] == remaining
    assert job.get("max_run_subjobs") == limit


def test_refusals(cluster):
    for options, status, phrase in [
        (["-J", "5-1"], 2, "illegal -J value"),
        (["-J", "1-5:0"], 2, "illegal -J value"),
        (["-J", "a-b"], 2, "illegal -J value"),
        (["-J", "0-1000000"], 3, "Array job exceeds server or queue size limit"),
        (["-J", "1-3", "-r", "n"], 2, "cannot submit non-rerunable Array Job"),
        (["-J", "1-3%1", "-W", "max_run_subjobs=2"], 2, "multiple max_run_subjobs values"),
        (["-W", "max_run_subjobs=2"], 127, "Attribute has to be set on an array job"),
    ]:
        result = cluster.run("qsub", *options, "--", "true", check=False)
        assert (result.returncode, phrase in result.stderr) == (status, True), result


def test_subjobs_are_deleted_rerun_and_limited_but_not_held(cluster):
    array = cluster.qsub("-J", "1-9:2%2", "--", "sleep", "600")
    wait_letters(cluster, array, "BRRQQQ")
    job = cluster.job(array)
    assert job["array_state_count"] == "Queued:3 Running:2 Exiting:0 Expired:0"
    assert (job["array_indices_remaining"], job["substate"]) == ("5-9:2", 70)
    assert job["comment"].startswith("Job Array Began at ") and "Exit_status" not in job

    cluster.run("qdel", subjob(array, 7))
    whole = "Invalid request (this takes a whole array, and no subjob)"
    for command, status, text in [
        (["qdel", subjob(array, 7)], 55, "Request invalid for finished array subjob"),
        (["qdel", subjob(array, 2)], 156, "Invalid request (the array has no such index)"),
        (["qhold", subjob(array, 7)], 55, "Request invalid for finished array subjob"),
        (["qalter", "-N", "x", subjob(array, 5)], 156, whole),
        (["qdel", array.replace("[]", "")], 153, "Unknown Job Id"),
    ]:
        result = cluster.run(*command, check=False)
        assert (result.returncode, result.stderr) == (
            status,
            f"{command[0]}: {text} {command[-1]}\n",
        )

    cluster.run("qhold", array)
    cluster.run("qdel", subjob(array, "1-3:2"))
    wait_letters(cluster, array, "HXXHXH")
    cluster.run("qalter", "-W", "max_run_subjobs=1", array)
    cluster.run("qrls", array)
    wait_letters(cluster, array, "BXXRXQ")

    cluster.run("qalter", "-W", "max_run_subjobs=3", array)
    cluster.accounting(subjob(array, 5), until="S")
    cluster.run("qrerun", subjob(array, 5))
    wait_until(lambda: cluster.job(subjob(array, 5))["run_count"] == 2, "a second run")
    cluster.run("qdel", array)
    wait_letters(cluster, array, "FFFFFF")
    job = cluster.job(array)
    assert (job["substate"], job["Exit_status"], job["array_indices_remaining"]) == (91, 1, "-")
    assert job["comment"].endswith(" and terminated")
    assert cluster.job(subjob(array, 7))["Exit_status"] == 265


@pytest.mark.parametrize(
    ("indices", "status", "word"), [("0", 0, "finished"), ("0-2", 1, "failed")]
)
def test_the_parent_succeeds_only_if_every_subjob_does(cluster, indices, status, word):
    array = cluster.qsub("-J", indices, "--", "sh", "-c", "exit $PBS_ARRAY_INDEX")
    job = cluster.wait_finished(array)
    assert job["Exit_status"] == status and job["comment"].endswith(f" and {word}")
    last = cluster.job(subjob(array, indices[-1]))
    assert (last["Exit_status"], last["array_id"]) == (int(indices[-1]), array)

    cluster.accounting(array, until="E")
    own = [r for r in cluster.accounting() if r.id.startswith(array.partition("]")[0])]
    assert [(r.type, r.id) for r in (*own[:2], own[-1])] == [
        ("Q", array),
        ("S", array),
        ("E", array),
    ]
    assert len(own) == 3 + 2 * (int(indices[-1]) + 1)


def test_a_long_listing_has_every_subjob_once_and_in_order(cluster):
    before = cluster.qsub("-h", "--", "true")
    array = cluster.qsub("-h", "-J", "1-2500", "--", "true")
    after = cluster.qsub("-h", "--", "true")
    cluster.run("qdel", subjob(array, "900-1200"), before)
    jobs = json.loads(cluster.run("qstat", "-xt", "-F", "json").stdout)["Jobs"]
    assert list(jobs) == [before, array, *(subjob(array, i) for i in range(1, 2501)), after]
    assert sum(job["job_state"] == "X" for job in jobs.values()) == 301


def test_huge_ranges_are_deleted_at_one_stroke(cluster):
    array = cluster.qsub("-h", "-J", "1-1000000", "--", "true")
    follower = cluster.qsub("-W", f"depend=afterany:{subjob(array, 77)}", "--", "true")
    for indices in ("1-1000000:2", "5-999995", "1-2"):
        cluster.run("qdel", subjob(array, indices))
    assert cluster.job(array)["array_indices_remaining"] == "4,999996,999998,1000000"
    assert cluster.wait_finished(follower)["Exit_status"] == 0
    cluster.accounting(subjob(array, 2), until="D")
    ranges = [r.fields["array_indices"] for r in cluster.accounting(array) if r.type == "D"]
    assert ranges == ["1-999999:2", "5-999995"]


def test_a_long_list_of_indices_outlasts_a_restart(cluster):
    squares = [str(number * number) for number in range(2, 102)]
    array = cluster.qsub("-J", ",".join(squares) + "%1", "--", "sleep", "600")
    cluster.wait_state(subjob(array, 4), "R")
    cluster.run("qdel", subjob(array, 100), subjob(array, 400))
    left = [index for index in squares if index not in ("4", "100", "400")]
    cluster.kill("server")
    cluster.up()
    assert cluster.job(array)["array_indices_remaining"] == ",".join(left)
    cluster.run("qdel", array)
    assert cluster.wait_finished(array)["array_indices_submitted"] == ",".join(squares)
