"""quiver simulate, on traces small enough to work out by hand."""

import gzip
import json
import os
import pty
import random
import shutil
import subprocess

import pytest

from harness import BIN, TIMEOUT, wait_until

FOUR_CPUS = ["--node", "n:ncpus=4"]


def job(submitted, runtime, cpus, walltime=None, user=1, queue=1, mem=-1):
    """A line of the Standard Workload Format."""
    asked = f"{cpus} {walltime or runtime} {mem}"
    return f"1 {submitted} 0 {runtime} {cpus} -1 -1 {asked} 1 {user} 1 -1 {queue} -1 -1 -1\n"


def end_record(name, queued, start, end, request="select=1:ncpus=1", more=""):
    """An E record. Its times are counted from a fixed day."""
    day = 1_798_000_000
    times = f"qtime={day + queued} start={day + start} end={day + end}"
    return f"12/31/2026 10:00:00;E;{name}.head;user=ann {times} Resource_List.{request} {more}\n"


# The second job waits for the first, and the third fits in before it.
BACKFILLED = job(0, 100, 2) + job(10, 100, 4) + job(20, 50, 2)


def run(*args, program=BIN / "quiver", check=False, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(
        [program, "simulate", *args], text=True, check=check, timeout=TIMEOUT, **options
    )


def simulate(trace, *args):
    done = run("--json", "-", *args, input=trace)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def total_wait(trace, *args):
    jobs = simulate(trace, *args)["runs"][0]["all"]
    return round(jobs["wait"] * jobs["jobs"])


def test_figures():
    [figures] = simulate(BACKFILLED, *FOUR_CPUS)["runs"]
    expected = {
        "jobs": 3,
        "wait": 90 / 3,
        "wait_p95": 90,
        "turnaround": (100 + 190 + 50) / 3,
        "bounded_slowdown": (1 + 1.9 + 1) / 3,
        "utilisation": 700 / 800,
    }
    assert {name: figures["all"][name] for name in expected} == pytest.approx(expected)
    assert figures["flexible"] is None


def test_table_compares_with_the_same_jobs_as_rigid():
    done = run("-", *FOUR_CPUS, "--flexible", "100", input=job(0, 100, 2) + job(5, -1, 1))
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "flexible 1 00:00:00 00:00:00 00:01:00 1.00 100.0% 00:01:40 -40.0%" in rows
    assert "Left out: 1 further job without a recorded run" in done.stdout
    assert "takes 0.2 + 0.8/k of its time; k = 2, 1, 0.5, 0.25" in done.stdout


def test_a_job_waits_for_what_its_project_has_reserved():
    trace = job(0, 1800, 1, walltime=3600) + job(0, 900, 1, walltime=3600)
    priced = [*FOUR_CPUS, "--set", "budgets=true", "--set", "charge_formula=2*ncpus", "--grant"]
    assert [total_wait(trace, *priced, f"*={amount}") for amount in (4, 3)] == [0, 1800]
    assert simulate(trace, *priced, "*=2.9")["runs"][0]["all"]["jobs"] == 1
    for options in [priced[:-1], [*priced, "nobody=1"], [*FOUR_CPUS, "--grant", "*=1"]]:
        assert "--grant" in run("-", *options, input=trace).stderr


def test_a_job_pays_for_whole_nodes_and_for_nothing_that_is_ignored():
    def record(name, request):
        return end_record(name, 0, 1, 3601, request, "Resource_List.walltime=01:00:00")

    def started(trace, *options):
        return simulate(trace, *FOUR_CPUS, *budgets, *options)["runs"][0]["all"]["jobs"]

    budgets = ["--set", "budgets=true", "--grant"]
    whole = "".join(record(name, "select=1:ncpus=1 Resource_List.place=excl") for name in (1, 2))
    assert [started(whole, f"*={amount}") for amount in (7, 8)] == [1, 2]
    by_size = [*FOUR_CPUS, *budgets, "*=9", "--set", "charge_formula=ncpus + mem / 1gb"]
    assert "would be free" in run("-", *by_size, input=record(1, "select=1:mem=8gb")).stderr


def test_picks():
    """The second job can have one cpu at once, for 340 s, or eight in 10 s, for 60 s."""
    args = ["--node", "n:ncpus=8", "--flexible", "100", "--sizes", "2,0.25", "--serial", "0.2"]
    first = end_record(1, 0, 1, 11, "select=1:ncpus=7:ngpus=1", "Resource_List.walltime=10")
    second = end_record(2, 0, 1, 101, "select=1:ncpus=4", "Resource_List.walltime=100")
    runs = simulate(first + second, *args, "--pick", "order,earliest_finish")["runs"]
    assert [(r["pick"], r["flexible"]["turnaround"], r["rigid"]["jobs"]) for r in runs] == [
        ("order", 340, 1),
        ("earliest_finish", 70, 1),
    ]
    assert runs[0]["flexible"]["if_all_rigid"]["turnaround"] == 110
    assert runs[0]["flexible"]["turnaround_floor"] == 60


def test_the_share_is_seeded():
    dice = random.Random(1)
    trace = "".join(job(20 * i, dice.randint(1, 99), dice.randint(1, 4)) for i in range(400))
    first, again, other = (
        simulate(trace, *FOUR_CPUS, "--flexible", "25", "--seed", seed)["runs"] for seed in "112"
    )
    assert first == again != other
    assert 75 < first[0]["flexible"]["jobs"] < 125
    [both] = simulate(trace, *FOUR_CPUS, "--flexible", "25%", "--repeats", "2")["runs"]
    mean = (first[0]["rigid"]["wait"] + other[0]["rigid"]["wait"]) / 2
    assert both["rigid"]["wait"] == pytest.approx(mean)


LONG_THEN_SHORT = job(0, 100, 4) + job(1, 50, 4) + job(2, 10, 4, user=2, queue=2)
TWO_SMALL = job(0, 100, 1) + job(0, 100, 1)


@pytest.mark.parametrize(
    ("trace", "setting", "wait"),
    [
        (LONG_THEN_SHORT, "backfill_depth=10", 99 + 148),
        (LONG_THEN_SHORT, "job_sort_formula=-walltime", 109 + 98),
        (LONG_THEN_SHORT, "job_sort_formula=fairshare_factor", 109 + 98),
        (LONG_THEN_SHORT, "q2:Priority=5", 109 + 98),
        (TWO_SMALL, "max_run=[u:PBS_GENERIC=1]", 100),
        (TWO_SMALL, "q1:max_run_res.ncpus=[o:PBS_ALL=1]", 100),
        (job(0, 100, 2) + job(10, 100, 4) + job(20, 500, 2), "backfill_depth=0", 510),
    ],
)
def test_policy(trace, setting, wait):
    assert total_wait(trace, *FOUR_CPUS, "--set", setting) == wait


def test_what_cannot_run_is_counted():
    trace = job(0, 10, 1) + job(0, 10, 3) + job(0, 10, 5)
    results = simulate(trace, *FOUR_CPUS, "--set", "max_user_res.ncpus=2")
    [figures] = results["runs"]
    assert (results["trace"]["unfit"], figures["never_started"], figures["all"]["jobs"]) == (
        1,
        1,
        1,
    )


def test_a_job_is_ended_at_its_walltime_and_needs_none():
    trace = job(0, 500, 4, walltime=100) + job(0, 30, 4, walltime=-1) + job(0, 1, 4)
    assert total_wait(trace, *FOUR_CPUS) == 100 + 130


def test_memory_counts_where_nodes_have_it():
    trace = 2 * job(0, 100, 2, mem=1 << 20)
    assert simulate(trace, *FOUR_CPUS)["trace"]["ignored"] == ["mem"]
    assert total_wait(trace, "--node", "n:ncpus=4:mem=3gb") == 100


def extended(nodes, request):
    return job(0, 100, len(nodes), mem=1 << 30).strip() + f" {{{','.join(nodes)}}} q {request}\n"


def test_requests_for_nodes():
    trace = extended("aab", "1:ppn=2:big+1:ppn=1#excl") + extended("a", "1:ppn=1:^c.example")
    assert total_wait(trace, "--node", "2*n:ncpus=4:mem=1gb:big=true") == 100
    assert total_wait(trace, "--node", "3*n:ncpus=4:mem=1gb:big=true") == 0
    assert simulate(trace, "--node", "3*n:ncpus=4:big=false")["trace"]["unfit"] == 1
    assert simulate(trace)["cluster"] == {"nodes": 2, "ncpus": 4}


@pytest.mark.parametrize(
    ("header", "args", "nodes", "ncpus"),
    [
        ("", [], 1, 8),
        ("; MaxProcs: 64\n", [], 1, 64),
        ("", ["--node", "3*a:ncpus=2", "--node", "b[08-10,12]x:ncpus=1:os=rhel"], 7, 10),
    ],
)
def test_cluster(header, args, nodes, ncpus):
    assert simulate(header + BACKFILLED, *args)["cluster"] == {"nodes": nodes, "ncpus": ncpus}


def test_a_folder_of_accounting_logs(tmp_path):
    on_a = "exec_vnode=(a:ncpus=2:mem=1kb)"
    (tmp_path / "20261229").touch()
    (tmp_path / "20261230.gz").write_bytes(
        gzip.compress(
            (
                '12/30/2026 09:00:00;Q;1.head;account="two\nlines; here" queue=workq\n'
                + end_record("1[1]", 0, 0, 100, "select=ncpus=2", on_a)
                + end_record("1[]", 0, 0, 100)
            ).encode()
        )
    )
    (tmp_path / "20261231").write_text(end_record(2, 40, 300, 350, "nodes=1:ppn=2", on_a))
    results = simulate("", tmp_path)
    assert results["cluster"] == {"nodes": 1, "ncpus": 2}
    assert (results["trace"]["jobs"], results["runs"][0]["all"]["wait"]) == (2, 60 / 2)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("12/31/2026 00:00:00;L;license;\n", end_record(1, 0, 1, 2), end_record(2, 0, 1, 2)),
        ("; Version: 2.2\n", job(0, 100, 2), job(10, 100, 2)),
    ],
    ids=["log", "swf"],
)
def test_a_copy_is_not_replayed_again(tmp_path, header, first, second):
    (tmp_path / "day").write_text(header + first)
    (tmp_path / "day.gz").write_bytes(gzip.compress((header + first).encode()))
    (tmp_path / "next").write_text(header + second)
    done = run("--json", ".", *FOUR_CPUS, cwd=tmp_path, check=True)
    assert done.stderr == "quiver: ./day.gz is left out as a copy: it begins as ./day does\n"
    assert json.loads(done.stdout)["trace"]["jobs"] == 2


def test_a_real_log_with_the_cluster_s_own_programs(cluster):
    job_id = cluster.qsub("-l", "select=1:ncpus=3||1:ncpus=2", "-A", "a b", "--", "/bin/true")
    cluster.wait_finished(job_id)
    wait_until(lambda: cluster.accounting(job_id)[-1].type == "E", "the E record")
    log = "".join(record.line + "\n" for record in cluster.accounting(job_id))
    results = json.loads(cluster.run("quiver", "simulate", "--json", "-", input=log).stdout)
    assert (results["trace"]["jobs"], results["cluster"]) == (1, {"nodes": 1, "ncpus": 3})


def test_the_simulator_is_found_beside_the_real_program(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "link").symlink_to(shutil.copy(BIN / "quiver", tmp_path / "elsewhere"))
    assert "elsewhere/quiver-simulate: No such file" in run(program=tmp_path / "link").stderr
    (tmp_path / "elsewhere/quiver-simulate").symlink_to(BIN / "quiver-simulate")
    assert run("--help", program=tmp_path / "link").stdout.startswith("usage: quiver simulate")


def test_files_as_people_save_them():
    rows = BACKFILLED.replace(" ", "\t").splitlines()
    saved = "\ufeff; a comment\r\n\r\n" + "\r\n".join(reversed(rows))
    assert simulate(saved, *FOUR_CPUS) == simulate(BACKFILLED, *FOUR_CPUS)


def test_damaged_lines_can_be_skipped():
    done = run("--json", "--skip-damaged", "-", input="title\n" + BACKFILLED + "4 5")
    assert "line 1: " in done.stderr
    assert json.loads(done.stdout)["trace"]["damaged_lines"] == 2


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    run("-", input=BACKFILLED, stderr=theirs, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"Replay 1 of 1: 0 of 3 jobs" in shown


@pytest.mark.parametrize(
    ("trace", "args", "message"),
    [
        ("; only a header\n", [], "holds no job"),
        (BACKFILLED + "4 5 6\n", [], "line 4: the Standard Workload Format has 18 fields"),
        (job(0, "1,5", 1), [], "line 1: field 4, '1,5', is not a number"),
        (job(0, "1e30", 1), [], "field 4, '1e30', is out of range"),
        ("1\0\n", [], "line 1: it holds NUL bytes"),
        (extended("a", "0:ppn=1"), [], "line 1: the last field is not a request"),
        ("\n" + end_record(1, 0, 5, 4), [], "line 2: end cannot be"),
        (end_record(1, 0, 1, 2)[:45] + end_record(2, 0, 1, 2), [], "line 1: a record is cut short"),
        (end_record(1, 0, 1, 2, "select=1:::"), [], "Resource_List.select cannot be '1:::'"),
        (end_record(1, 0, 1, 2)[:45], [], "the E record has no end"),
        (end_record(1, 0, 1, 2), [], "Describe the cluster with --node"),
        (BACKFILLED, ["missing.swf"], "cannot open missing.swf"),
        (BACKFILLED, ["--node", "n:ncpus=1"], "no job of the trace fits"),
        (BACKFILLED, ["--node", "n:mem=1gb"], "it needs ncpus"),
        (BACKFILLED, ["--node", "n[9-1]:ncpus=1"], "20*NAME or NAME[1-20]"),
        (BACKFILLED, ["--node", "2*n:ncpus=1", "--node", "n2:ncpus=1"], "n2 is given twice"),
        (BACKFILLED, ["--set", "mailer=/bin/true"], "mailer is not simulated"),
        (BACKFILLED, ["--set", "backfill_depth=deep"], "--set backfill_depth=deep: "),
        (BACKFILLED, ["--set", "long:Priority=1"], "no such queue, only q1"),
        (BACKFILLED, ["--set", "job_sort_formula=ncpu"], "ncpus"),
        (BACKFILLED, ["--set", "fairshare_resource=ngpus"], "ngpus is not an amount"),
        (BACKFILLED, ["--flexible", "0.25"], "write 25, or else 0.25%"),
        (BACKFILLED, ["--flexible", "101"], "from 0 to 100"),
        (BACKFILLED, ["--pick", "best"], "--pick takes "),
        (BACKFILLED, ["--fast"], "unknown option --fast. See `quiver simulate --help`"),
    ],
    ids=lambda value: "" if isinstance(value, list) else value[:20].strip(),
)
def test_refusals(trace, args, message):
    done = run("-", *args, input=trace)
    assert done.returncode != 0
    assert done.stdout == ""
    assert done.stderr.startswith("quiver: ")
    assert done.stderr.count("\n") == 1
    assert message in done.stderr


def test_an_id_is_only_a_name_and_further_fields_are_ignored():
    limit = ["--set", "max_run=[u:PBS_GENERIC=1]"]
    for users, wait in [((10**13 + 1,) * 2, 100), ((10**25 + 1, 10**25 + 2), 0)]:
        lines = [job(0, 100, 1, user=user).replace("\n", " own-19th\n") for user in users]
        assert total_wait("".join(lines), *FOUR_CPUS, *limit) == wait


def test_large_memory_is_spared():
    nodes = ["--node", "fat:ncpus=4:mem=512gb", "--node", "thin:ncpus=4:mem=8gb"]
    assert total_wait(job(0, 100, 4) + job(1, 100, 1, mem=100 << 20), *nodes) == 0


def test_the_order_of_jobs_is_simulated():
    def wait(trace, *settings):
        return total_wait(trace, *FOUR_CPUS, *(f"--set={text}" for text in settings))

    trace = job(0, 100, 4) + job(0, 50, 4) + job(0, 10, 4, queue=2)
    assert wait(trace) == 100 + 150
    assert wait(trace, "job_sort_key=walltime LOW") == 10 + 60
    assert wait(trace, "round_robin=true") == 100 + 110
    aging = ["job_sort_formula=eligible_time", "job_sort_formula_threshold=100"]
    assert wait(job(0, 10, 4), *aging) == 120
    passing = job(0, 100, 2) + job(10, 100, 4, queue=2) + job(20, 200, 2)
    assert (wait(passing), wait(passing, "q2:backfill_depth=0")) == (90 + 180, 210)


def test_a_node_has_its_sharing():
    trace = job(0, 100, 1) * 2
    assert total_wait(trace, "--node", "n:ncpus=4:sharing=default_shared") == 0
    assert total_wait(trace, "--node", "n:ncpus=4:sharing=force_excl") == 100
    refused = run("-", "--node", "n:ncpus=4:sharing=mine", input=trace)
    assert refused.returncode and "mine is not a value of sharing" in refused.stderr
