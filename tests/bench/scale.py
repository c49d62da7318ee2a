"""The real server, scheduler and database, under the simulated agents and users of load.c."""

import contextlib
import functools
import operator
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from site_under_test import BUILD, median_ms, ordinary_accounts, quiver_site, seconds, wait_until

USERS = 16
SAMPLES = 101
FEATURE_JOBS = 20_000
IDLE_SECONDS = 8  # two whole rounds of heartbeats

# One waiting job in so many is started, or changed and then deleted.
STARTED_SHARE = 10
CHANGED_SHARE = 20

TIMES = {
    "nodes": "Creating and connecting the nodes, s",
    "submit": "Submitting every job, s",
    "starts": "Starting a tenth of them while others end, s",
    "fit_empty": "A job that fits starts, before there are jobs, ms",
    "fit_full": "A job that fits starts, ms",
    "fit_listing": "A job that fits starts, during a listing, ms",
    "show_empty": "`qstat -f ID`, before there are jobs, ms",
    "show_full": "`qstat -f ID`, ms",
    "show_listing": "`qstat -f ID`, during a listing, ms",
    "why": "`qstat --why ID`, ms",
    "list": "Listing every job, ms",
    "select": "`qselect` of one user's jobs, ms",
    "list_nodes": "`pbsnodes -a`, ms",
    "hold": "Holding a twentieth of the jobs, s",
    "alter": "Altering them, s",
    "release": "Releasing them, s",
    "delete": "Deleting them, s",
    "restart": "Restart, s",
    "idle": "Idle, % of a cpu",
}
GROWING = TIMES | {"memory": "Memory of server and scheduler, MiB"}


class Load:
    def __init__(self, process):
        self.process = process
        self.starts = self.submitted = 0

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
            time.sleep(1)
            self.order("starts")

    def fill_to(self, waiting):
        """Submits until that many wait. Gives the seconds that a submission took."""
        took, before = 0, self.submitted
        while (lacking := waiting + self.starts - self.submitted) > 0:
            # A little more than is lacking, since some of it will start.
            count = lacking + waiting // 100
            took += self.order("mixed", count)
            self.submitted += count
            self.settle()
        return took / (self.submitted - before)

    def start_ms(self):
        self.submitted += SAMPLES
        return 1000 * statistics.median(self.order("probe", 1) for _ in range(SAMPLES))


@contextlib.contextmanager
def loaded_site():
    with quiver_site("real:ncpus=0:model=real") as site:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [BUILD / "tests/load", *(str(user.pw_uid) for user in ordinary_accounts(USERS))]
        with subprocess.Popen(command, env=site.environment, **pipes) as process:
            yield site, Load(process)


def process_field(pid, file, index):
    return int(Path(f"/proc/{pid}/{file}").read_text().rpartition(")")[2].split()[index])


def resident_mib(site):
    pages = sum(process_field(site.pid(name), "statm", 1) for name in ("server", "sched"))
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def idle_percent(site):
    pids = [site.pid(name) for name in ("server", "sched")]

    def nanoseconds():
        return sum(process_field(pid, "schedstat", 0) for pid in pids)

    before, took = nanoseconds(), seconds(lambda: time.sleep(IDLE_SECONDS))
    return 100 * (nanoseconds() - before) / 1e9 / took


@contextlib.contextmanager
def endless_listing(site, user):
    loop = ["sh", "-c", "while qstat >/dev/null; do :; done"]
    options = {"env": site.environment, "user": user.pw_uid, "start_new_session": True}
    with subprocess.Popen(loop, **options) as lister:
        try:
            time.sleep(0.2)
            yield
            assert lister.poll() is None, "the listing failed"
        finally:
            os.killpg(lister.pid, signal.SIGTERM)


def restart_seconds(site):
    server = site.pid("server")
    os.kill(server, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{server}/fd/0").exists())
    return seconds(lambda: (site.quiver("up"), site.run("qstat", "-B")))


def measure_responses(site, load, shown, when):
    return {
        f"fit_{when}": load.start_ms(),
        f"show_{when}": median_ms(lambda: site.run("qstat", "-f", shown), SAMPLES),
    }


def waiting_ids(site, user):
    return site.run("qselect", "-s", "Q", "-u", user.pw_name).split()


def measure_reading(site, user):
    commands = {
        "why": ["qstat", "--why", waiting_ids(site, user)[-1]],
        "list": ["qstat"],
        "select": ["qselect", "-u", user.pw_name],
        "list_nodes": ["pbsnodes", "-a"],
    }
    return {
        key: median_ms(functools.partial(site.run, *command, stdout=subprocess.DEVNULL), 3)
        for key, command in commands.items()
    }


def measure_changes(site, user, count):
    """By the jobs' owner, who has about as many as were asked for."""
    ids = waiting_ids(site, user)[-count:]
    commands = {
        "hold": ["qhold"],
        "alter": ["qalter", "-N", "renamed"],
        "release": ["qrls"],
        "delete": ["qdel"],
    }
    run = functools.partial(site.run, "xargs", "-n", 5000, stdin=" ".join(ids), user=user.pw_uid)
    return {
        key: seconds(functools.partial(run, *command)) * count / len(ids)
        for key, command in commands.items()
    }


def measure_backlog(nodes, jobs):
    """The figures of GROWING, on a full cluster where that many jobs wait."""
    users = ordinary_accounts(USERS)
    with loaded_site() as (site, load):
        figures = {"nodes": load.order("nodes", nodes)}
        shown = site.run("qsub", "-h", "--", "true").strip()
        figures |= measure_responses(site, load, shown, "empty")
        figures["submit"] = jobs * load.fill_to(jobs)
        figures["memory"] = resident_mib(site)
        figures["idle"] = idle_percent(site)
        figures |= measure_responses(site, load, shown, "full")
        with endless_listing(site, users[-1]):
            figures |= measure_responses(site, load, shown, "listing")
        figures |= measure_reading(site, users[0])
        figures["starts"] = load.order("churn", jobs // STARTED_SHARE)
        load.settle()
        figures |= measure_changes(site, users[0], jobs // CHANGED_SHARE)
        load.submitted -= jobs // CHANGED_SHARE
        load.fill_to(jobs)
        figures["memory"] = max(figures["memory"], resident_mib(site))
        load.process.stdin.close()
        load.process.wait()
        figures["restart"] = restart_seconds(site)
    return figures


def submit_and_place(site, load, kind, count):
    site.run("qmgr", "-c", "set server scheduling=false")
    submitting, goal = load.order(kind, count), load.starts + count
    placing = seconds(
        lambda: (site.run("qmgr", "-c", "set server scheduling=true"), load.order("starts", goal))
    )
    load.order("drain")
    return submitting, placing


def submit_and_delete(site, options):
    ids = []
    submitting = seconds(lambda: ids.append(site.run("qsub", "-h", *options, "--", "true")))
    return submitting, seconds(lambda: site.run("qdel", ids[0].strip()))


def against_plain(kinds, rounds, measure):
    """For each kind and each of the times that `measure` gives, the median ratio to "plain".

    The kinds take turns at going first, so that neither order nor drift favours one.
    """
    ratios = {kind: [] for kind in kinds}
    for number in range(rounds):
        first = number % len(kinds)
        times = {kind: measure(kind) for kind in kinds[first:] + kinds[:first]}
        for kind in kinds:
            ratios[kind].append(map(operator.truediv, times[kind], times["plain"]))
    return {
        kind: [statistics.median(step) for step in zip(*ratios[kind], strict=True)]
        for kind in kinds
    }


def measure_features(nodes):
    count = min(FEATURE_JOBS, 16 * nodes)
    eight = "||".join(f"1:mem={size}gb" for size in range(1, 9))
    options = {"plain": [], "set": ["-l", f"select={eight}"], "array": ["-J", "1-1000000"]}
    with loaded_site() as (site, load):
        load.order("nodes", nodes)
        bulk = against_plain(
            ["plain", "set", "filtered"], 6, lambda kind: submit_and_place(site, load, kind, count)
        )
        single = against_plain([*options], 60, lambda kind: submit_and_delete(site, options[kind]))
    return {
        "submit_set": bulk["set"][0],
        "qsub_set": single["set"][0],
        "place_set": bulk["set"][1],
        "place_filtered": bulk["filtered"][1],
        "qsub_array": single["array"][0],
        "qdel_array": single["array"][1],
    }
