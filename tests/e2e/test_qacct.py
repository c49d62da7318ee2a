"""qacct, on accounting files and on the server's rows."""

import csv
import gzip
import io
import json
import os
import re

import pytest

from harness import account, wait_until

DAY = 1798675200  # 2026-12-31 00:00 UTC
HOUR = 3600
UTC = {"TZ": "UTC"}


def line(kind, job, text):
    return f"12/31/2026 10:00:00;{kind};{job}.head;{text}\n"


def run(job, user, start, hours, ncpus, more="", kind="E", wait=0, status=0, count=1):
    begun = DAY + start * HOUR
    return line(
        kind,
        job,
        f"user={user} group=g{user} queue=workq etime={begun - wait} start={begun} "
        f"Resource_List.ncpus={ncpus} end={begun + hours * HOUR} Exit_status={status} "
        f"resources_used.walltime={hours:02}:00:00 run_count={count} {more}",
    )


USED = "resources_used.cput=04:00:00 Resource_List.mem=4gb resources_used.mem=1048576kb"
LOG = "".join(
    [
        line("Q", 1, "user=ann queue=workq "),
        run(1, "ann", 0, 2, 4, f'account="a b;c=d" Resource_List.ngpus=2 {USED}', wait=600),
        run(2, "bob", 0, 1, 2, kind="R", wait=60, status=-11),
        run(2, "bob", 2, 3, 2, wait=2 * HOUR + 60, status=271, count=2),
        run("3[1]", "ann", 1, 1, 1, "project=p"),
        run("3[2]", "ann", 1, 1, 1, "project=p", status=1),
        run("3[]", "ann", 1, 1, 1, "project=p", count=0),
        line("m", 4, "job_set=4.head job_set_member=1 event=added Member.select=1:ncpus=9"),
        line("m", 4, "job_set=4.head job_set_member=1 event=deleted reason=other_member_started"),
        run(4, "cy", 23, 2, 8, "job_set=4.head job_set_size=2 job_set_member=2", wait=30),
        line("A", 5, "Job deleted as result of dependency on job 2.head"),
        line("U", "R6", "requestor=ann@head"),
    ]
)


@pytest.fixture
def qacct(cluster):
    def call(*arguments, log=LOG, **options):
        return cluster.run("qacct", *arguments, "-", input=log, env=UTC, **options)

    return call


def rows(result, *keys):
    return [tuple(row[key] for key in keys) for row in json.loads(result.stdout)]


def read_csv(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_totals(qacct):
    keys = "user jobs runs cpu_hours gpu_hours mean_wait_seconds cpu_efficiency mem_efficiency"
    assert rows(qacct("--by", "user", "--format", "json"), *keys.split()) == [
        ("cy", 1, 1, 16, 0, 30, None, None),
        ("ann", 3, 3, 10, 4, 200, 50, 25),
        ("bob", 1, 2, 8, 0, 60, None, None),
    ]
    for key, expected in {
        "group": [("gcy", 16), ("gann", 10), ("gbob", 8)],
        "account": [("", 26), ("a b;c=d", 8)],
        "project": [("", 32), ("p", 2)],
        "queue": [("workq", 34)],
        "day": [("2026-12-31", 18), ("2027-01-01", 16)],
        "month": [("2026-12", 18), ("2027-01", 16)],
    }.items():
        assert rows(qacct("--by", key, "--format", "json"), key, "cpu_hours") == expected
    last = qacct("--by", "user").stdout.splitlines()[-1]
    assert last.split()[:5] == ["(all)", "5", "6", "34.00", "4.00"]


def test_filters(qacct):
    for options, expected in [
        (["--user", "bob,cy"], "2 2 4"),
        (["--group", "gcy", "--group", "gbob", "--exit", "271"], "2"),
        (["--account", "a b;c=d"], "1"),
        (["--project", "p", "--exit", "failed"], "3[2]"),
        (["--queue", "other"], ""),
        (["--project", ""], "1 2 2 4"),
        (["--project", ",p"], "1 2 2 3[1] 3[2] 4"),
        (["--account", "AB,", "--user", "ann"], "3[1] 3[2]"),
        (["--set", "any"], "4"),
        (["--set", "4"], "4"),
        (["--set", "none", "--user", "cy"], ""),
        (["--since", "2027-01"], "4"),
        (["--since", "2026-12-31 03:00", "--until", "2026-12-31"], "2"),
        (["--user", "ann", "3"], "3[1] 3[2]"),
        (["--user", "ann", "3[2].head"], "3[2]"),
    ]:
        found = rows(qacct(*options, "--format", "json"), "id")
        assert " ".join(job.removesuffix(".head") for (job,) in found) == expected, options


def test_a_subjob_named_as_a_set_counts_alone(qacct):
    log = "".join(run(f"12[{index}]", "ann", 0, 1, 1, "job_set=12[].head") for index in range(3))
    log += run("13[0]", "ann", 0, 1, 1)
    for named, expected in ("12[0]", [0]), ("12[1-2]", [1, 2]), ("12[]", [0, 1, 2]), ("13[0]", []):
        found = rows(qacct("--set", named, "--format=json", log=log), "id")
        assert found == [(f"12[{index}].head",) for index in expected]


def test_times_are_local_to_the_second(cluster):
    ends = [DAY + step * 4567 for step in range(1, 400)] * 2
    log = "".join(line("E", 1, f"user=ann start=1 end={end} Exit_status=0") for end in ends)
    for zone in "UTC", "AAA-10:30BBB-11,J3,J9", "AAA-0:44:30":
        shown = cluster.run("qacct", "--format=csv", "-", input=log, env={"TZ": zone})
        moments = "".join(f"@{end}\n" for end in ends)
        expected = cluster.run("date", "-f", "-", "+%F %T", input=moments, env={"TZ": zone})
        assert [row["end"] for row in read_csv(shown)] == expected.stdout.splitlines()


def test_sets(qacct):
    keys = "kind", "jobs", "mean_wait_seconds", "won_percent"
    assert rows(qacct("--sets", "--format", "json"), *keys) == [
        ("plain jobs", 4, 165, None),
        ("sets", 1, 30, None),
        ("member 2", 1, 30, 100),
    ]


def test_story(qacct):
    assert rows(qacct("4", "5", "--format", "json"), "event", "details") == [
        ("member 1 added", "select=1:ncpus=9"),
        ("member 1 deleted", "reason=other_member_started"),
        ("ended", "Exit_status=0 walltime=02:00:00"),
        ("aborted", "Job deleted as result of dependency on job 2.head"),
    ]
    assert "1 job, 2 runs, 8.00 cpu-hours" in qacct("2").stdout
    unknown = qacct("99", check=False)
    assert (unknown.returncode, unknown.stdout) == (1, "")
    assert "99 is neither a file nor a job" in unknown.stderr


def test_a_story_tells_of_failed_starts_and_sums_only_runs(qacct):
    assert "failed_starts=2" in qacct("1", log=run(1, "ann", 0, 1, 1, "failed_starts=2")).stdout
    assert qacct("5").stdout.endswith("dependency on job 2.head\n")


def test_a_row_falls_in_line_after_a_long_name(qacct):
    log = run(1, "ann", 0, 1, 1) + run(2, "christopher.r", 0, 1, 1)
    rows = qacct(log=log).stdout.splitlines()[1:3]
    assert rows[0].index("2026-") == rows[1].index("2026-")


def test_refusals(qacct, cluster):
    (cluster.workdir / "20261231").write_text(LOG)
    for options, cause in [
        ("--by colour", "not 'colour'"),
        ("--by user,", "not ''"),
        ("--by node --by exit,node", "'node' twice"),
        ("--by user --sets", "only one of"),
        ("--usage --by user", "only one of"),
        ("--exit deleted", "does not tell a deletion"),
        ("--html page --format csv", "only one of"),
        ("--format xml", "not 'xml'"),
        ("--since 2026-02-30", "is not a time"),
        ("--since 01/02/2026", "is not a time"),
        ("--since 2027-01 --until 2026-01", "later than"),
        ("--exit bad", "not 'bad'"),
        ("--exit exit:mem", "not 'exit:mem'"),
        ("--exit ,1", "not ',1'"),
        ("--set 4,", "not '4,'"),
        ("--nonsense", "unknown option --nonsense"),
        ("--html 20261231", "is an accounting log"),
    ]:
        result = qacct(*options.split(), log="", check=False)
        assert (result.returncode, result.stdout) == (2, ""), options
        assert cause in result.stderr
    assert (cluster.workdir / "20261231").read_text() == LOG


def test_damage_is_named_and_the_rest_is_counted(cluster):
    folder = cluster.workdir / "logs"
    (folder / "2025").mkdir(parents=True)
    (folder / "2025/loop").symlink_to(folder)
    (folder / ".1.swp").write_text("junk\n")
    good = run(7, "ann", 0, 1, 1)
    damaged = ["junk\n", good[:80] + "\n", good.replace("ncpus=1", "ncpus=x"), good[:60] + good]
    (folder / "1").write_text("".join([*damaged, good]))
    (folder / "2025/2.gz").write_bytes(gzip.compress(LOG.encode()))
    (folder / "3.gz").write_bytes(gzip.compress(LOG.encode())[:20])
    result = cluster.run("qacct", "--by=queue", "--format=json", "logs", "absent", check=False)
    assert (result.returncode, rows(result, "cpu_hours")) == (1, [(35,)])
    assert len(result.stderr.splitlines()) == 6
    assert re.findall(r"logs/1, line (\d)", result.stderr) == ["1", "2", "3", "4"]
    assert "cannot read logs/3.gz" in result.stderr
    assert "cannot open absent" in result.stderr


def test_a_file_that_is_no_log_gets_few_complaints(qacct):
    result = qacct("--by=queue", "--format=json", log="junk\n" * 500 + LOG + "junk", check=False)
    assert (result.returncode, rows(result, "cpu_hours")) == (1, [(34,)])
    assert list(map(int, re.findall(r"line (\d+)", result.stderr))) == [*range(1, 11), 500, 513]
    assert "the 489 before it are damaged too" in result.stderr


def test_a_copy_of_a_log_is_not_charged_again(cluster):
    (cluster.workdir / "day").write_text(LOG)
    (cluster.workdir / "day.gz").write_bytes(gzip.compress(LOG.encode()))
    result = cluster.run("qacct", "--by=queue", "--format=json", "day", "day.gz", check=False)
    assert (result.returncode, rows(result, "cpu_hours")) == (1, [(34,)])
    assert result.stderr == "qacct: day.gz is left out as a copy: it begins as day does\n"


def test_failed_starts_are_no_runs(qacct):
    log = run(1, "ann", 0, 1, 1, "failed_starts=2", kind="R", wait=60, count=3)
    log += run(1, "ann", 2, 1, 1, "failed_starts=2", wait=2 * HOUR + 60, count=4)
    found = qacct("--format=json", log=log.replace("Exit_status=0", "", 1))
    assert rows(found, "wait_seconds", "exit_status") == [(60, None), (None, 0)]


def test_csv_marks_what_a_spreadsheet_would_change(qacct):
    changed = (
        "007 1e5 1E-5 123456789012 1.10 12-3 1/2 10:05 3pm 5% $5 (5) SEPT2 1-dec True 'a -a @a"
    )
    kept = "0 12345 7.head e1 t1 may a-1 2x 1_2 march_1 it's"
    names = [*changed.split(), *kept.split()]
    log = "".join(run(1, "ann", 0, 1, 1, f'account="{name}"') for name in names)
    cells = [row["account"] for row in read_csv(qacct("--format=csv", log=log))]
    assert cells == [f"'{name}" for name in changed.split()] + kept.split()
    assert read_csv(qacct("--format=csv"))[0]["end"] == "2026-12-31 02:00:00"
    assert read_csv(qacct("--format=csv", "--by=month"))[0]["month"] == "2026-12"


def test_line_ends_may_fall_anywhere_in_a_block(qacct):
    """The lines are of an odd length, so a CR comes to lie at every offset."""
    log = "\r\n".join([line("Q", 1, "a=b").strip().ljust(35)] * 66000 + ["junk"])
    assert "line 66001:" in qacct(log=log, check=False).stderr


def test_text_stays_text(qacct, cluster):
    name = '=1+1,"<script>\x1b[2J\n'
    log = run(1, "".join(f"%{ord(letter):02X}" for letter in name) + "%FF", 0, 1, 1)
    assert rows(qacct("--format", "json", log=log), "user") == [(name + "\ufffd",)]
    (row,) = read_csv(qacct("--format", "csv", log=log))
    assert row["user"] == "'=1+1,\"<script>\\x1b[2J\\n\\xff"
    for view in [], ["--by", "user"]:
        assert "<script>\\x1b[2J\\n\\xff" in qacct(*view, log=log).stdout
    qacct("--html", "page.html", log=log)
    page = (cluster.workdir / "page.html").read_text()
    assert "&#60;script&#62;" in page and "<script" not in page


def test_names_and_nodes_stay_text(qacct, cluster):
    log = run(1, "ann", 0, 1, 2, "jobname==<i>%1B,%22 exec_host=@n/0 resources_used.cput=1")
    by = "--by=node,name"
    assert rows(qacct(by, "--format=json", log=log), "node", "name") == [("@n", '=<i>\x1b,"')]
    for view in by, "--usage":
        assert read_csv(qacct(view, "--format=csv", log=log))[0]["name"] == "'=<i>\\x1b,\""
        assert "\x1b" not in qacct(view, log=log).stdout
    qacct("--html", "page.html", log=log)
    page = (cluster.workdir / "page.html").read_text()
    assert "=&#60;i&#62;" in page and "<i>" not in page


ASKED = "Resource_List.walltime=08:00:00 " + USED
SWEEP = "".join(
    [
        run("7[1]", "ann", 0, 2, 4, f"jobname=fit retry_cause=mem {ASKED}", kind="R", status=-27),
        run("7[1]", "ann", 2, 2, 4, f"jobname=fit {ASKED}", count=2),
        run("7[2]", "ann", 0, 1, 4, "jobname=fit retry_cause=node", kind="R", status=-11),
        run("7[2]", "ann", 1, 1, 4, "jobname=fit preempted_for=9", kind="R", status=-11, count=2),
        run("7[2]", "ann", 2, 1, 4, "jobname=fit", kind="R", status=-11, count=3),
        run("7[2]", "ann", 3, 2, 4, f"jobname=fit {ASKED}", status=-27, count=4),
        run(8, "bob", 0, 3, 4, f"jobname=fit[2] {ASKED}", status=3),
        run(9, "bob", 0, 1, 1, "jobname=plot", status=267),
    ]
)


def test_asked_against_used(qacct):
    usage = json.loads(qacct("--usage", "--format=json", log=SWEEP).stdout)
    assert usage[0] == {
        "id": "7[1].head",
        "user": "ann",
        "name": "fit",
        "exit": "out of memory (4gb)",
        "mem_bytes": 4 << 30,
        "used_mem_bytes": 1 << 30,
        "mem_efficiency": 25,
        "ncpus": 4,
        "used_cpus": 2,
        "cpu_efficiency": 50,
        "walltime_seconds": 8 * HOUR,
        "elapsed_seconds": 2 * HOUR,
        "time_efficiency": 25,
    }
    assert [usage[-1][f"{kind}_efficiency"] for kind in ("mem", "cpu", "time")] == [None] * 3
    row = qacct("--usage", "8", log=SWEEP).stdout.splitlines()[1]
    assert " ".join(row.split()[2:11]) == "4gb 1gb 25.0 4 1.33 33.3 08:00:00 03:00:00 37.5"
    assert " 267 killed by SIGSEGV " in qacct(log=SWEEP).stdout


def test_a_story_tells_why_each_run_ended(qacct):
    story = qacct("7", log=SWEEP).stdout
    assert re.findall(r"(requeued|ended) +(?:(.*): )?Exit_status", story) == [
        ("requeued", "out of memory (4gb)"),
        ("ended", ""),
        ("requeued", "lost with its node"),
        ("requeued", "preempted"),
        ("requeued", ""),
        ("ended", "out of memory (4gb)"),
    ]
    used = "memory 1gb of 4gb (25%), cpus 2.0 of 4 (50%), time 02:00:00 of 08:00:00 (25%)\n"
    assert story.count(used) == 3 and "retry_cause=node" in story


def test_names_and_causes_filter(qacct):
    for options, expected in [
        ("--name plot,other", "9"),
        ("--name fi", ""),
        ("--name fit[2]", "8"),
        ("--name f* --exit mem,3", "7[1] 7[2] 8"),
        ("--name f* --exit mem,exit:3", "7[1] 7[2] 8"),
        ("--exit exit", "8 9"),
        ("--exit node,ok", "7[1] 7[2]"),
    ]:
        found = rows(qacct(*options.split(), "--format=json", log=SWEEP), "id")
        assert " ".join(job.removesuffix(".head") for (job,) in found) == expected, options


def test_totals_by_several_keys(qacct):
    found = qacct("--by=name,exit", "--by=day", "--format=json", log=SWEEP)
    assert rows(found, "name", "exit", "exit_status", "cause", "jobs", "runs", "cpu_hours") == [
        ("fit", "succeeded", 0, "ok", 1, 1, 8),
        ("fit", "out of memory", -27, "mem", 1, 2, 16),
        ("fit", "lost with its node", -11, "node", 0, 1, 4),
        ("fit", "preempted", -11, "preempt", 0, 1, 4),
        ("fit", "requeued", -11, "rerun", 0, 1, 4),
        ("fit[2]", "exit status 3", 3, "exit", 1, 1, 12),
        ("plot", "killed by SIGSEGV", 267, "exit", 1, 1, 1),
    ]
    assert set(rows(found, "day")) == {("2026-12-31",)}


def test_a_run_is_split_among_its_nodes(qacct):
    hosts = "exec_host=a/0*4+b/0+b/1 charge=1 Resource_List.ngpus=3"
    vnodes = "exec_vnode=(a:ncpus=4)+(b[0]:ncpus=1:ngpus=1+b[1]:ngpus=1)+(b[1]:ncpus=1:ngpus=1)"
    log = run(1, "ann", 0, 2, 6, f"{hosts} {vnodes} resources_used.cput=06:00:00")
    log += run(2, "ann", 0, 1, 2, "exec_host=c/0+b/0") + run(3, "ann", 0, 3, 1)
    keys = ["node", "jobs", "runs", "cpu_hours", "gpu_hours", "cpu_efficiency", "charge"]
    assert rows(qacct("--by=node", "--format=json", log=log), *keys) == [
        ("a", 1, 1, 8, 0, 50, 0.666666),
        ("b", 0, 0, 5, 6, 50, 0.333334),
        ("", 1, 1, 3, 0, None, None),
        ("c", 1, 1, 1, 0, None, None),
    ]


def test_the_page_shows_failures_and_waste(qacct, cluster):
    idle = "resources_used.cput=00:00:00 jobname=idle"
    log = SWEEP + "".join(run(20 + n * 7 % 12, "cy", 0, 1, n * 7 % 12, idle) for n in range(12))
    qacct("--html", "page.html", log=log)
    tables = (cluster.workdir / "page.html").read_text().split("<table>")
    failures, cpu, memory = (
        [re.findall("<td>(.*?)</td>", row) for row in table.split("<tr>")[2:]]
        for table in tables[2:5]
    )
    assert failures[0] == ["out of memory", "2", "1", "16.00", "0.00", "13.9"]
    assert failures[-1] == ["(all)", "7", "4", "41.00", "0.00", "35.7"]
    assert cpu[0] == ["7[].head", "ann", "fit", "6", "24.00", "12.00", "50.0"]
    assert [float(row[5]) for row in cpu] == [12, 11, 10, 9, 8, 8, 7, 6, 5, 4]
    assert [(row[0], row[5]) for row in memory] == [("7[].head", "18.00"), ("8.head", "9.00")]


def test_page(qacct, cluster):
    qacct("--html", "page.html")
    page = (cluster.workdir / "page.html").read_text()
    titles = ["Utilisation over time", "Waits", "Top users", "Failures by cause"]
    titles += ["Most wasteful jobs", "Set outcomes"]
    assert re.findall("<h2>(.*)</h2>", page) == titles
    assert "5 jobs, 6 runs, 34.00 cpu-hours" in page and "<td>member 2</td>" in page
    assert not re.search(r"src=|href=|url\(|//|nan|inf", page)
    qacct("--html", "page.html", "--user", "<b>", "--since=2026-12", "1")
    page = (cluster.workdir / "page.html").read_text()
    assert "No run matches" in page
    assert "--user &#39;&#60;b&#62;&#39; --since 2026-12 --job 1<" in page


def test_swf_replays(qacct, cluster):
    trace = qacct("--format", "swf").stdout
    first = f"1 {DAY - 600} 600 7200 4 3600 262144 4 -1 1048576 1 1 1 -1 1 -1 -1 -1"
    assert trace.splitlines()[3] == first
    (cluster.workdir / "trace.swf").write_text(trace)
    assert re.search(r"Trace: +6 jobs", cluster.run("quiver", "simulate", "trace.swf").stdout)


def test_progress_shows_only_on_a_terminal(qacct):
    log = line("Q", 1, "user=ann") * 20000
    assert qacct("--sets", log=log).stderr == ""
    outside, inside = os.openpty()
    qacct("--sets", log=log, stderr=inside)
    assert b"20000 records" in os.read(outside, 1000)
    os.close(outside)
    os.close(inside)


def test_users_see_their_own_jobs_even_after_history(cluster, alice, bob):
    cluster.qmgr(f"set server operators={account(3)}@*")
    own = cluster.qsub("-l", "select=1:ncpus=99 || 1:ncpus=2", "--", "true", user=alice)
    other = cluster.qsub("--", "true", user=bob)
    for job in own, other:
        cluster.wait_finished(job)
        cluster.run("qdel", "-x", job)
        wait_until(
            lambda job=job: cluster.run("qstat", "-x", job, check=False).returncode, "erasure"
        )
    for user, expected in [
        (alice, {own}),
        (bob, {other}),
        (account(3), set()),
        (None, {own, other}),
    ]:
        seen = rows(cluster.run("qacct", "--format", "json", user=user), "id")
        assert {job for (job,) in seen} & {own, other} == expected
        by_node = cluster.run("qacct", "--by=user,node", "--format=json", user=user)
        assert len(set(rows(by_node, "user")) & {(alice,), (bob,)}) == len(expected)
    story = rows(cluster.run("qacct", own, "--format", "json", user=alice), "event")
    assert {"member 2 added", "member 1 deleted", "started", "ended"} <= {e for (e,) in story}
    refused = cluster.run("qacct", own, user=bob, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert rows(cluster.run("qacct", "--set", own, "--format=json"), "member") == [(2,)]


def test_pages_lose_and_repeat_nothing(cluster):
    pair = [cluster.qsub("-h", "--", "true") for _ in range(2)]
    cluster.run("qalter", "-N", "again", *pair * 1001)
    last = cluster.qsub("--", "true")
    cluster.wait_finished(last)
    cluster.accounting(last, until="E")
    first_page = cluster.request("accounting.list")
    assert len(first_page["rows"]) == 1000 and first_page["next"] == 1001
    files = cluster.home / "server_priv/accounting"
    from_files = cluster.run("qacct", "--format=csv", files, user=cluster.owner).stdout
    assert last in from_files
    assert cluster.run("qacct", "--format=csv").stdout == from_files
    story = rows(cluster.run("qacct", pair[0], "--format=json"), "event")
    assert story == [("queued",)] + [("altered",)] * 1001


def test_the_server_and_its_files_agree(cluster):
    array = cluster.qsub(
        "-J", "1-6", "-N", "fit", "--", "sh", "-c", "exit $((PBS_ARRAY_INDEX % 3))"
    )
    wide = cluster.qsub("-l", "select=2:ncpus=1", "-N", "fit2", "--", "true")
    for job in array, wide:
        cluster.wait_finished(job)
        cluster.accounting(job, until="E")
    files = cluster.home / "server_priv/accounting"
    for options in [
        "--usage",
        "--by=name,exit",
        "--by=node,exit",
        "--by=node --exit=exit --name=fit --since=1d",
        "--by=node --exit=ok --name=f?t",
        "--name=fit*",
    ]:
        words = ["qacct", "--format=csv", *options.split()]
        from_files = cluster.run(*words, files, user=cluster.owner).stdout
        assert cluster.run(*words).stdout == from_files and from_files.count("\n") > 1, options
