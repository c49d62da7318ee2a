"""Searches of a long history, and reports on a long accounting log."""

import os
import shutil
import statistics
import time

import history
from figures import Missing, Table, attempt, cell, judged, say, seconds, within
from simulated import simulated_cluster
from site_under_test import ordinary_accounts

JOBS = 5_000_000
RECORDS = 10_000_000
FEW = 3
JOBS_IN_A_FILE = 100_000


def search_ms(site, command, found):
    """It must print that many jobs."""

    def search():
        lines = site.run(*command).splitlines()
        if (count := sum(line.lstrip('"')[:1].isdigit() for line in lines)) != found:
            raise ValueError(f"{command} found {count} jobs, not {found}")

    return 1000 * statistics.median(seconds(search) for _ in range(3))


def run_unusual_jobs(cluster, user):
    """Theirs are the highest numbers, which a scan reaches last. Deleted, each ends as failed."""
    for _ in range(FEW):
        cluster.site.run("qdel", history.start_job(cluster, user, "unusual"))
    cluster.site.run("qsub", "-h", "--", "true", user=user.pw_uid)
    cluster.meter.settle()


def print_searches(cluster, table, original, jobs):
    user, middle = ordinary_accounts(4)[3], original.number - jobs // 2
    run_unusual_jobs(cluster, user)
    first, last = (
        time.strftime("%Y%m%d%H%M.%S", time.localtime(original.time_of(number)))
        for number in (middle, middle + FEW - 1)
    )
    searches = {
        "user, with `qstat -x -u`": (["qstat", "-x", "-u", user.pw_name], FEW + 1),
        "time, with `qselect -x -tc`": (
            ["qselect", "-x", f"-tc.ge.{first}", f"-tc.le.{last}"],
            FEW,
        ),
        "name, with `qselect -x -N`": (["qselect", "-x", "-N", history.name_of(middle)], 1),
        "state, with `qselect -x -s H`": (["qselect", "-x", "-s", "H"], 1),
        "state, with `qacct --exit failed`": (["qacct", "--exit=failed", "--format=csv"], FEW),
    }
    for label, search in searches.items():
        took = attempt(15, search_ms, cluster.site, *search)
        table.row(f"{jobs:,} finished jobs by {label}", *judged(took, "at most", 50, " ms"))


def report_seconds(site, runs, *operands):
    began = time.perf_counter()
    total = site.run("qacct", "--by", "user", *operands).splitlines()[-1]
    if int(total.split()[2]) < runs:
        raise ValueError(f"qacct did not count {runs} runs: {total}")
    return time.perf_counter() - began


def write_logs(original, folder, jobs):
    """Every file has the same records, but for the jobs' numbers."""
    lines = original.log_lines()
    in_a_file = min(jobs, JOBS_IN_A_FILE)
    text = b"".join(
        lines.replace(b";%d." % original.number, b";#%06d." % number).replace(
            original.owner.encode(), b"user%d" % (number % history.OWNERS)
        )
        for number in range(in_a_file)
    )
    files = -(-jobs // in_a_file)
    for day in range(1, files + 1):
        name = time.strftime("%Y%m%d", time.gmtime(day * 86400))
        (folder / name).write_bytes(text.replace(b";#", b";%d" % day))
    return files * in_a_file


def print_report_on_files(site, table, original, jobs):
    folder = site.folder / "logs"
    folder.mkdir()
    written = took = attempt(60, write_logs, original, folder, jobs)
    if not isinstance(written, Missing):
        took = attempt(45, report_seconds, site, written, folder)
    shutil.rmtree(folder)
    records = cell(written * history.RECORDS_OF_A_JOB)
    table.row(f"`qacct --by user` on {records} records in files", *judged(took, "at most", 5, " s"))


def print_all(cluster, table, shrink):
    jobs, accounted = JOBS // shrink, RECORDS // shrink // history.RECORDS_OF_A_JOB
    original = history.Original(cluster, jobs)
    print_report_on_files(cluster.site, table, original, accounted)
    say(f"Filling the history: {seconds(original.multiply, accounted):.0f} s")
    say(f"Writing it to disk: {seconds(os.sync):.0f} s")
    print_searches(cluster, table, original, jobs)
    took = attempt(45, report_seconds, cluster.site, accounted)
    table.row("The same report, from the server", *judged(took, "at most", 5, " s"))


def measure(options):
    table = Table("Search", "Measured", "Target", "Met")
    if failure := within(simulated_cluster(), 240, print_all, table, options.shrink):
        table.row("Filling the history", cell(failure))
