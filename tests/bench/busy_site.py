"""The tables of the site's load."""

import contextlib
import functools
import itertools
import os
import signal
import statistics
import subprocess
import sys
import time

from figures import Missing, Table, attempt, cell, judged, median_ms, say, seconds, wait_until
from meter import Bystander, cpu_seconds, is_busy
from protocol import ask, carry_out, member, node_change, submission
from simulated import ENDLESS, simulated_cluster
from site_load import MIXES, SiteLoad
from site_under_test import in_background

ROUND = 4  # seconds between an agent's heartbeats, and between a run's usage reports
GATHERING = 3
MOST_EVENTS = 400
ENDING_SECONDS = 12
GRANT = 10**8
PREEMPTIONS = "quiver_preemptions_total"
SPARE = {"ncpus": "0", "mem": "0", "model": "spare"}
EVENTS = {"qsub": "One qsub", "end": "One end", "qhold": "One qhold", "why": "One `qstat --why`"}


class BusySite:
    def __init__(self, cluster, load):
        self.cluster, self.site, self.load = cluster, cluster.site, load
        self.user = load.users[0]
        self.hang_ups = 0

    def set_up(self):
        self.site.qmgr(*self.load.policy())
        for project in self.load.projects:
            self.site.run("qbudget", "grant", project, GRANT)
        self.cluster.add_nodes([*self.load.nodes(), SPARE])
        self.hang_ups = self.cluster.count("hang_ups")
        for request in self.load.reservations():
            ask(self.site, request)
        self.cluster.meter.settle()

    def fill_to(self, goal, plain=False):
        """More is submitted than is lacking while there are cpus free, since it will start."""
        while (lacking := goal - self.cluster.waiting()) > 0:
            free = self.load.all_cpus - self.cluster.count("busy_cpus")
            carry_out(self.site, self.load.tasks(lacking + (free // 20 if plain else 0), plain))
            self.cluster.meter.settle()

    def fill_cluster(self, goal):
        """Plain jobs come first. Or else those that wait for others would be the whole backlog."""
        self.fill_to(goal // 2, plain=True)
        self.fill_to(goal)

    def keep_changing_nodes(self):
        while True:
            node = f"n{self.load.between(0, len(self.load.hardware) - 1)}"
            ask(self.site, node_change(node, "scratch", self.load.scratch()))
            time.sleep(1 - time.time() % 1)

    def changing_nodes(self):
        return in_background(self.keep_changing_nodes)

    def report_usage(self, on):
        """Agents gather their reports, so the new rate takes a while to reach the server."""
        self.cluster.order("usage", on=on)
        time.sleep(GATHERING)

    def fullness(self):
        counters = self.cluster.order("count")
        cpus, mem = counters["busy_cpus"], counters["busy_mem"]
        return 100 * cpus / self.load.all_cpus, 100 * mem / self.load.all_mem

    def as_user(self, *command, **options):
        return self.site.run(*command, user=self.user.pw_uid, **options)

    def waiting_ids(self, count):
        """Of the heaviest user, spread evenly over the queue."""
        ids = self.site.run("qselect", "-s", "Q", "-u", self.user.pw_name).split()
        return ids[:: max(len(ids) // count, 1)][:count]

    def quiet_share(self):
        self.cluster.meter.settle()
        return self.cluster.meter.share(ROUND)

    def event_cost(self, kind, background):
        held = []

        def qsub():
            ask(self.site, self.load.request(), self.load.user().pw_uid)

        def qhold(job):
            held.append(job)
            self.as_user("qhold", job)

        def why(job):
            self.as_user("qstat", "--why", job)

        if kind in ("qsub", "end"):
            events = itertools.repeat(qsub if kind == "qsub" else self.cluster.end, MOST_EVENTS)
        else:
            ids = self.waiting_ids(MOST_EVENTS)
            self.load.random.shuffle(ids)
            events = [functools.partial(qhold if kind == "qhold" else why, job) for job in ids]
        self.cluster.meter.settle()
        cost = self.cluster.meter.each(events, ROUND, background)
        if held:
            self.as_user("qrls", *held)
        return cost

    def event_costs(self):
        """Without usage reports and changing nodes, and less what heartbeats and ageing take."""
        quiet = attempt(20, self.quiet_share)
        yield "quiet", quiet
        for kind in EVENTS:
            yield (
                kind,
                attempt(15, self.event_cost, kind, 0 if isinstance(quiet, Missing) else quiet),
            )

    def state(self):
        counters, (cpus, mem) = self.cluster.order("count"), self.fullness()
        running = counters["started"] - counters["ended"]
        kib = self.cluster.meter.resident_kib()
        waiting = self.cluster.waiting()
        return {"waiting": waiting, "running": running, "cpus": cpus, "mem": mem, "kib": kib}

    def preemptions(self):
        lines = self.site.quiver("metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(PREEMPTIONS))

    def keep_ending(self):
        """Ends are offered as fast as the server takes them, but pause below 95% of the cpus that
        were busy. That floor sinks only while the scheduler has nothing to do."""
        cluster, samples = self.cluster, []
        preemptions = self.preemptions()
        first = last = cluster.order("count")
        used = [cluster.meter.cpu(), cpu_seconds(cluster.player)]
        floor, began = 0.95 * first["busy_cpus"], time.monotonic()
        try:
            while (
                time.monotonic() - began < ENDING_SECONDS
                and last["started"] - first["started"] < self.load.jobs // 10
            ):
                cluster.order("end", count=ENDLESS, least_cpus=int(floor))
                looks = [time.sleep(0.01) or is_busy(cluster.meter.scheduler) for _ in range(5)]
                before, last = last, cluster.order("count")
                if last["ended"] == before["ended"] and not (
                    any(looks) or last["unconfirmed_ends"]
                ):
                    floor *= 0.995
                samples.append(self.fullness())
        finally:
            cluster.order("end", count=0)
        took, (cpus, mem) = time.monotonic() - began, zip(*samples, strict=True)
        rates = {
            name: (last[name] - first[name]) / took for name in ("started", "ended", "reports")
        }
        return rates | {
            "cpus": statistics.mean(cpus),
            "least": min(cpus),
            "mem": statistics.mean(mem),
            "daemons": (cluster.meter.cpu() - used[0]) / took,
            "agents": (cpu_seconds(cluster.player) - used[1]) / took,
            "preempted": (self.preemptions() - preemptions) / took,
        }

    def start_one(self):
        """On the spare node, which no other job can use."""
        request = submission(member("1:ncpus=0:model=spare"))
        job = ask(self.site, request, self.load.users[-1].pw_uid)["id"]
        status = {"op": "job.status", "ids": [job], "attributes": ["job_state"]}
        wait_until(
            lambda: ask(self.site, status)["jobs"][0]["attributes"]["job_state"] == "R", 5e-4
        )
        return job

    def start_ms(self):
        ids = []
        took = median_ms(lambda: ids.append(self.start_one()), 5)
        self.site.run("qdel", *ids)
        return took


def print_events(small, full):
    before, after = (f"{cell(figures['state']['waiting'])} waiting" for figures in (small, full))
    table = Table("Cpu time of the daemons", before, after, "Ratio", "Target", "Met")
    for kind, label in EVENTS.items():
        costs = [figures[kind] for figures in (small, full)]
        cells = (f"{cell(cost['mean'], ' ms')} (median {cell(cost['median'])})" for cost in costs)
        table.row(label, *cells, *judged(costs[1]["mean"] / costs[0]["mean"], "at most", 2))
    rows = {
        "Taken off those: heartbeats and ageing, of one cpu": lambda f: cell(100 * f["quiet"], "%"),
        "Running jobs": lambda f: cell(f["state"]["running"]),
        "Cpus in use": lambda f: cell(f["state"]["cpus"], "%"),
        "Memory in use": lambda f: cell(f["state"]["mem"], "%"),
    }
    for label, show in rows.items():
        table.row(label, show(small), show(full))


def print_starts(busy, table):
    rates = longest = bystander = attempt(10, Bystander, busy.site)
    if not isinstance(bystander, Missing):
        with bystander.watching():
            rates = attempt(ENDING_SECONDS + 10, busy.keep_ending)
        longest = bystander.longest_ms()
    starts = judged(rates["started"], "at least", 5000, "")
    table.row("Starts a second while jobs keep ending", *starts)
    table.row("Meanwhile: ends offered a second", cell(rates["ended"]))
    if busy.load.full_policy:
        table.row("Meanwhile: preemptions a second", cell(rates["preempted"]))
    table.row("Meanwhile: usage reports a second", cell(rates["reports"]))
    table.row("Meanwhile: cpus in use, mean", cell(rates["cpus"], "%"))
    table.row("Meanwhile: cpus in use, least", cell(rates["least"], "%"))
    table.row("Meanwhile: memory in use, mean", cell(rates["mem"], "%"))
    table.row("Meanwhile: the daemons, of one cpu", cell(100 * rates["daemons"], "%"))
    table.row("Meanwhile: the simulated agents, of one cpu", cell(100 * rates["agents"], "%"))
    table.row("Meanwhile: longest `qstat -f ID`", *judged(longest, "at most", 100, " ms"))


def print_readings(busy, table):
    commands = {
        "Listing every job": ["qstat"],
        "`qselect` of one user's jobs": ["qselect", "-u", busy.user.pw_name],
        "`pbsnodes -a`": ["pbsnodes", "-a"],
    }
    for label, command in commands.items():
        run = functools.partial(busy.site.run, *command, stdout=subprocess.DEVNULL)
        table.row(label, cell(attempt(15, seconds, run), " s"))


def print_changes(busy, table):
    ids = attempt(15, busy.waiting_ids, busy.load.jobs // 100)
    commands = {
        "Holding": ["qhold"],
        "Altering": ["qalter", "-N", "renamed"],
        "Releasing": ["qrls"],
        "Deleting": ["qdel"],
    }
    for label, command in commands.items():

        def rate(command=command):
            xargs = functools.partial(busy.as_user, stdin=" ".join(ids))
            return len(ids) / seconds(xargs, "xargs", "-n", 5000, *command)

        figure = ids if isinstance(ids, Missing) else attempt(10, rate)
        table.row(f"{label} one user's jobs, a second", cell(figure))


def print_restart(busy, table, every_row):
    cluster, site = busy.cluster, busy.site
    hang_ups = cluster.count("hang_ups") - busy.hang_ups
    table.row("Agents that the server has hung up on", cell(hang_ups))
    attempt(10, cluster.kill_server)
    began = time.monotonic()

    def since_restart(*actions):
        for action in actions:
            action()
        return time.monotonic() - began

    answered = attempt(
        45, since_restart, lambda: site.quiver("up"), lambda: site.run("qstat", "-B")
    )
    table.row("Restart, until commands are answered", *judged(answered, "at most", 15, " s"))
    if every_row:
        started = attempt(150, since_restart, cluster.await_nodes, busy.start_one)
        table.row("Restart, until every agent is back and a job starts", cell(started, " s"))


def print_full(busy, small, full, every_row):
    state = full["state"]
    heading = f"With {len(busy.load.hardware):,} nodes and {cell(state['waiting'])} waiting jobs"
    table = Table(heading, "Measured", "Target", "Met")
    memory = judged(state["kib"] / state["waiting"], "at most", 3, " KiB")
    table.row("Memory of server and scheduler, for each waiting job", *memory)
    kib, jobs = (state[name] - small["state"][name] for name in ("kib", "waiting"))
    table.row("The same, for each job that was added", cell(kib / jobs, " KiB"))
    table.row("Submissions a second, while the queue was filled", cell(jobs / full["filling"]))
    meter = busy.cluster.meter
    busy.report_usage(True)
    table.row("Idle with usage reports, of one cpu", cell(100 * meter.share(ROUND), "%"))
    with busy.changing_nodes():
        table.row("The same with the changing node", cell(100 * meter.share(ROUND), "%"))
        table.row("A job that fits starts", cell(attempt(10, busy.start_ms), " ms"))
        print_starts(busy, table)
        if every_row:
            print_readings(busy, table)
            print_changes(busy, table)
    print_restart(busy, table, every_row)


def stay(busy):
    """The signals make it measure, so that a profile has something to see."""

    def events():
        busy.report_usage(False)
        for kind, cost in busy.event_costs():
            print(kind, cost, flush=True)

    def starts():
        with busy.changing_nodes():
            print_starts(busy, Table("Figure", "Measured", "Target", "Met"))
        attempt(120, busy.fill_to, busy.load.jobs)

    asked = []
    signal.signal(signal.SIGUSR1, lambda *_: asked.append(starts))
    signal.signal(signal.SIGUSR2, lambda *_: asked.append(events))
    print(*(f"export {name}={value}" for name, value in busy.site.environment.items()), sep="\n")
    print(f"server={busy.cluster.meter.server} sched={busy.cluster.meter.scheduler}")
    while True:
        busy.report_usage(True)
        print(f"Ready. Send {os.getpid()} USR1 for starts, USR2 for single events, or TERM.")
        sys.stdout.flush()
        with busy.changing_nodes():
            wait_until(lambda: asked, 0.1)
        asked.pop(0)()


def step(what, limit, action, *arguments):
    took = attempt(limit, seconds, action, *arguments)
    say(f"{what}: {cell(took, ' s')}")
    return took


def measure(options, mix):
    load = SiteLoad(MIXES[mix], options.nodes, options.jobs, options.full_policy)
    few = min(options.jobs // 10, 10_000)
    with contextlib.ExitStack() as stack:
        cluster = attempt(60, stack.enter_context, simulated_cluster())
        if isinstance(cluster, Missing):
            return
        busy = BusySite(cluster, load)
        if isinstance(step("Nodes, policy and reservations", 120, busy.set_up), Missing):
            return
        step(f"Filling the cluster, until {few:,} jobs wait", 90, busy.fill_cluster, few)
        small = (
            {} if options.stay else {"state": attempt(10, busy.state), **dict(busy.event_costs())}
        )
        full = {"filling": step(f"Until {load.jobs:,} wait", 400, busy.fill_to, load.jobs)}
        if options.stay:
            stay(busy)
        full |= {"state": attempt(20, busy.state), **dict(busy.event_costs())}
        print_events(small, full)
        print_full(busy, small, full, every_row=mix == "first")
