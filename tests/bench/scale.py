"""The real server, scheduler and database, under the simulated agents and users of load.c."""

import contextlib
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from site_under_test import BUILD, median_ms, quiver_site, seconds, wait_until

CHURN_SECONDS = 10
FEATURE_JOBS = 20_000


class Load:
    def __init__(self, process):
        self.process = process
        self.starts = 0

    def order(self, verb, number=0):
        """Gives the seconds that it took."""
        print(verb, number, file=self.process.stdin, flush=True)
        took, starts = self.process.stdout.readline().split()
        self.starts = int(starts)
        return float(took)

    def settle(self):
        before = None
        while before != self.starts:
            before = self.starts
            time.sleep(2)
            self.order("starts")

    def start_ms(self):
        return 1000 * statistics.median(self.order("probe", 1) for _ in range(21))


@contextlib.contextmanager
def loaded_site(nodes):
    with quiver_site("real:ncpus=0:model=real") as site:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([BUILD / "tests/load"], env=site.environment, **pipes) as process:
            load = Load(process)
            load.order("nodes", nodes)
            yield site, load


def process_field(pid, file, index):
    return int(Path(f"/proc/{pid}/{file}").read_text().rpartition(")")[2].split()[index])


def resident_bytes(site):
    pages = sum(process_field(site.pid(name), "statm", 1) for name in ("server", "sched"))
    return pages * os.sysconf("SC_PAGE_SIZE")


def idle_percent(site):
    pids = [site.pid(name) for name in ("server", "sched")]

    def ticks():
        return sum(process_field(pid, "stat", index) for pid in pids for index in (11, 12))

    before, took = ticks(), seconds(lambda: time.sleep(10))
    return 100 * (ticks() - before) / os.sysconf("SC_CLK_TCK") / took


@contextlib.contextmanager
def endless_listing(site):
    loop = ["sh", "-c", "while qstat >/dev/null; do :; done"]
    with subprocess.Popen(loop, env=site.environment, start_new_session=True) as lister:
        try:
            time.sleep(0.2)
            yield
        finally:
            os.killpg(lister.pid, signal.SIGTERM)


def restart_seconds(site):
    server = site.pid("server")
    os.kill(server, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{server}/fd/0").exists())
    return seconds(lambda: (site.quiver("up"), site.run("qstat", "-B")))


def measure_backlog(nodes, jobs):
    figures = {}
    with loaded_site(nodes) as (site, load):
        shown = site.run("qsub", "-h", "--", "true").strip()

        def responses(when):
            figures[f"Start of a job that fits, {when}, ms"] = load.start_ms()
            figures[f"`qstat -f ID`, {when}, ms"] = median_ms(
                lambda: site.run("qstat", "-f", shown), 21
            )

        responses("empty")
        empty = resident_bytes(site)
        figures["Submissions a second"] = jobs / load.order("mixed", jobs)
        load.settle()
        figures["Memory of server and scheduler, bytes a job"] = (
            resident_bytes(site) - empty
        ) / jobs
        figures["Idle, % of a cpu"] = idle_percent(site)
        responses("full")
        figures["Listing every job, s"] = seconds(
            lambda: site.run("qstat", stdout=subprocess.DEVNULL)
        )
        with endless_listing(site):
            responses("during that listing")
        before = load.starts
        took = load.order("churn", min(CHURN_SECONDS, max(1, jobs // 100_000)))
        figures["Starts a second while jobs end"] = (load.starts - before) / took
        load.process.stdin.close()
        load.process.wait()
        figures["Restart, s"] = restart_seconds(site)
    return figures


def submit_and_place(site, load, kind, count):
    site.run("qmgr", "-c", "set server scheduling=false")
    submitting, goal = load.order(kind, count), load.starts + count
    placing = seconds(
        lambda: (site.run("qmgr", "-c", "set server scheduling=true"), load.order("starts", goal))
    )
    load.order("drain")
    return submitting, placing


def submit_and_delete_ms(site, *options):
    ids = []
    submitting = median_ms(lambda: ids.append(site.run("qsub", "-h", *options, "--", "true")), 21)
    return submitting, median_ms(lambda: site.run("qdel", ids.pop().strip()), 21)


def measure_features(nodes):
    """Each against a plain job: the medians of three interleaved rounds."""
    kinds, count = ("plain", "set", "filtered"), min(FEATURE_JOBS, 16 * nodes)
    with loaded_site(nodes) as (site, load):
        rounds = [
            {kind: submit_and_place(site, load, kind, count) for kind in kinds} for _ in range(3)
        ]
        plain, array = submit_and_delete_ms(site), submit_and_delete_ms(site, "-J", "1-1000000")
        eight = "||".join(f"1:mem={size}gb" for size in range(1, 9))
        qsub_set = submit_and_delete_ms(site, "-l", f"select={eight}")[0]

    def ratio(kind, step):
        return statistics.median(times[kind][step] / times["plain"][step] for times in rounds)

    return {
        "Submitting a set of 8": ratio("set", 0),
        "The same through qsub": qsub_set / plain[0],
        "Placing a set of 8": ratio("set", 1),
        "Placing with a filter that excludes nothing": ratio("filtered", 1),
        "`qsub -J 1-1000000`": array[0] / plain[0],
        "Its `qdel`": array[1] / plain[1],
    }
