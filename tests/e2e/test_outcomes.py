"""How a job ended, in words and by cause."""

import json
import re

from job_tools import TRUE, held, subjob, submit_sh


def test_people_get_words_for_a_status(cluster):
    crashed = submit_sh(cluster, "kill -SEGV $$")
    late = cluster.run(
        "qsub", "-Wblock=true", "-lwalltime=1", "--", "/bin/sleep", "600", check=False
    )
    job, words = late.stdout.strip(), "out of walltime (00:00:01)"
    assert (late.returncode, late.stderr) == (227, f"qsub: job {job} was {words}\n")
    assert cluster.job(job)["comment"].endswith(f", was {words} and exceeded resource walltime")
    assert words in cluster.run("tracejob", "-w", "0", job).stdout
    assert words in cluster.run("qstat", "-x", "--members", job).stdout
    assert cluster.wait_finished(crashed)["comment"].endswith(", was killed by SIGSEGV and failed")


def summaries(cluster, *arguments, **how):
    listing = cluster.run("qstat", "--summary", "-F", "json", *arguments, **how).stdout
    return json.loads(listing)["Summaries"]


def test_an_arrays_subjobs_by_outcome(cluster):
    script = "case $PBS_ARRAY_INDEX in 1|2|5) exit 3;; 4) exit 42;; 6) exec sleep 600;; esac"
    array = submit_sh(cluster, script, "-h", "-J", "1-8", "-l", "walltime=2")
    cluster.run("qdel", subjob(array, 8))
    assert [
        (row["cause"], row["count"]) for row in summaries(cluster, array)[array]["outcomes"]
    ] == [
        ("deleted", 1),
        ("held", 7),
    ]
    cluster.run("qrls", array)
    cluster.wait_finished(array)
    lines = cluster.run("qstat", "--summary", array, subjob(array, 1)).stdout.splitlines()
    assert lines[:6] == [
        f"{array}: 8 subjobs",
        "       2  succeeded",
        "       1  out of walltime (00:00:02)  walltime  6",
        "       3  exit status 3               exit      1-2,5",
        "       1  exit status 42              exit      4",
        "       1  deleted                     deleted   8",
    ]
    assert re.fullmatch(r"Peak memory: +\d+mb, in .*", lines[6])
    assert summaries(cluster, array)[array]["peak_walltime_seconds"] >= 2
    for causes, indices in [
        ("walltime", [6]),
        ("exit:42,deleted", [4, 8]),
        ("exit:-29", [6]),
        ("exit,42", [1, 2, 4, 5]),
        ("failed", [1, 2, 4, 5, 6]),
    ]:
        chosen = cluster.run("qselect", "-T", "--exit", causes).stdout.split()
        assert chosen == [subjob(array, index) for index in indices]


def test_a_users_jobs_by_outcome_and_by_name(cluster):
    good, bad = cluster.qsub("-N", "a-1", *TRUE), submit_sh(cluster, "exit 2", "-N", "a-2")
    waits = held(cluster, "-N", "b-1")
    cluster.run("qwait", good, bad, check=False)
    assert summaries(cluster)["jobs"]["outcomes"] == [
        {"cause": "ok", "outcome": "succeeded", "count": 1},
        {"cause": "exit", "outcome": "exit status 2", "count": 1, "ids": [bad]},
        {"cause": "held", "outcome": "held", "count": 1},
    ]
    assert summaries(cluster, "-u", "nobody")["jobs"]["total"] == 0
    for options, chosen in [
        (["-x", "-N", "a-*"], [good, bad]),
        (["-N", "?-[0-1]"], [waits]),
        (["--exit", "ok"], [good]),
        (["--exit", "exit", "-N", "a*"], [bad]),
    ]:
        assert cluster.run("qselect", *options).stdout.split() == chosen

    columns = ["qstat", "-x", "--columns", "name,exit,outcome,Resource_List.ncpus", bad, waits]
    assert cluster.run(*columns).stdout.splitlines() == [
        "name exit outcome       Resource_List.ncpus",
        "---- ---- ------------- -------------------",
        "a-2  2    exit status 2 1",
        "b-1  --   --            1",
    ]
    jobs = json.loads(cluster.run(*columns, "-F", "json").stdout)["Jobs"]
    assert jobs[waits] == {"name": "b-1", "Resource_List.ncpus": 1}


def test_mistakes_are_named(cluster):
    for command, status, complaint in [
        (["qselect", "--exit", "memory"], 2, "'memory' is not a cause"),
        (["qstat", "--columns", "id,colour"], 2, "'colour' is no column"),
        (["qstat", "--columns", "Resource_List"], 2, "should be Resource_List.NAME"),
        (["qstat", "--summary", "-a"], 2, "conflicting options"),
        (["qstat", "--summary", "999999"], 153, "Unknown Job Id"),
    ]:
        result = cluster.run(*command, check=False)
        assert result.returncode == status and complaint in result.stderr


def test_a_number_alone_names_an_array_where_that_is_harmless(cluster):
    array = held(cluster, "-J", "1-3")
    number = array.partition("[")[0]
    assert array in cluster.run("qstat", number).stdout
    for command in "qdel", "qsig", "qrerun":
        result = cluster.run(command, number, check=False)
        assert result.returncode == 153 and "Unknown Job Id" in result.stderr
    cluster.run("qalter", "-N", "renamed", number)
    dependent = cluster.qsub("-W", f"depend=afterok:{number}", *TRUE)
    assert array in cluster.job(dependent)["depend"]
    cluster.run("qrls", number)
    cluster.run("qwait", number, dependent)
    assert summaries(cluster, number)[array]["total"] == 3
    assert cluster.job(number)["Job_Name"] == "renamed"
