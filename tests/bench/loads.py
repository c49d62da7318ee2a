"""Loads that are known to be hard on a batch system, each at one size and at ten times that."""

import contextlib
import functools
import itertools
import random
import shutil
import time
from dataclasses import dataclass

import history
from figures import Missing, Table, above_zero, attempt, cell, gather, judged, say, wait_until
from meter import Bystander
from protocol import MOST_IDS, ask, member, node_change, subjobs, submission, submit_all
from simulated import ENDLESS, simulated_cluster
from site_under_test import ordinary_accounts

HOUR = 3600
EVENTS = 200
SMALL = member("1:ncpus=1")

# How much a figure may grow with ten times the size. Ten times the jobs have ten times the events.
IN_ALL, FOR_EACH = 12, 1.2


@dataclass
class Scenario:
    play: object  # yields the figures
    size: int
    counted: str
    figures: list  # each has a label, a unit, and how much it may grow
    limit: int


SCENARIOS = {}


def scenario(size, counted, *figures, limit=30):
    def register(play):
        SCENARIOS[play.__name__.replace("_", "-")] = Scenario(play, size, counted, figures, limit)

    return register


class Trial:
    """A scenario's cluster. The bystander watches from the first measurement on."""

    def __init__(self, stack):
        self.stack, self.cluster = stack, stack.enter_context(simulated_cluster())
        self.site, self.meter = self.cluster.site, self.cluster.meter
        self.user, self.random = ordinary_accounts(1)[0], random.Random(1)
        self.bystander = Bystander(self.site)
        self.site.qmgr("create resource scratch type=size, flag=h")

    def nodes(self, count, cpus=32):
        self.cluster.add_nodes([{"ncpus": str(cpus), "mem": "128gb", "scratch": "1tb"}] * count)

    def submit(self, requests):
        return submit_all(self.site, requests, self.user.pw_uid)

    def submit_one(self, *members, **attributes):
        return ask(self.site, submission(*members, **attributes), self.user.pw_uid)["id"]

    def start(self, requests):
        goal = self.cluster.count("started") + len(requests)
        ids = self.submit(requests)
        self.cluster.await_starts(goal)
        return ids

    def for_jobs(self, op, ids, uid=0):
        for at in range(0, len(ids), MOST_IDS):
            ask(self.site, {"op": op, "ids": ids[at : at + MOST_IDS]}, uid)

    def run(self, *command, **options):
        return self.site.run(*command, user=self.user.pw_uid, **options)

    def own_request(self, members=1, filtered=False, **attributes):
        """With a memory and a walltime that hardly any other job has."""
        mib, walltime = self.random.randint(1000, 30_000), self.random.randint(HOUR, 24 * HOUR)
        filters = filtered and [f"scratch > {self.random.randrange(1 << 28)}kb"]
        return submission(
            *(
                member(f"1:ncpus={8 >> n}:mem={mib}mb", walltime << n, filters)
                for n in range(members)
            ),
            **attributes,
        )

    def fill(self, nodes):
        self.nodes(nodes)
        walltimes = (self.random.randint(HOUR, 24 * HOUR) for _ in range(4 * nodes))
        self.start([submission(member("1:ncpus=8:mem=8gb", each)) for each in walltimes])

    @functools.cached_property
    def background(self):
        self.meter.settle()
        self.stack.enter_context(self.bystander.watching())
        return self.meter.share(0.3)

    def in_all(self, action):
        """The cpu time in ms, until the daemons are at rest."""
        return (
            1000 * self.meter.measure(lambda: (action(), self.meter.rest(10)), self.background)[0]
        )

    def each(self, event, most=EVENTS):
        return self.meter.each(itertools.repeat(event, most), 1, self.background)["mean"]

    def end_and_start(self):
        goal = self.cluster.count("started") + 1
        self.cluster.end()
        self.cluster.await_starts(goal)

    def run_through(self, count):
        """Each job ends as soon as it has started, until that many more have started."""
        goal = self.cluster.count("started") + count
        self.cluster.order("end", count=ENDLESS)
        self.cluster.await_starts(goal)
        self.cluster.order("end", count=0)


@scenario(200, "children, each after as many parents", ("For each edge", "µs", 1))
def all_to_all(trial, size):
    trial.nodes(size // 32 + 1)
    parents = trial.submit([submission(SMALL, Hold_Types="u")] * size)

    def play():
        trial.submit([submission(SMALL, depend=":".join(["afterok", *parents]))] * size)
        trial.for_jobs("job.release", parents)
        trial.cluster.await_starts(size)
        trial.cluster.end(size)
        trial.cluster.await_starts(2 * size)

    yield 1000 * trial.in_all(play) / size**2


@scenario(1500, "jobs with two values of `-p`, as nodes drain", ("One qsub", "ms", FOR_EACH))
def two_priorities(trial, size):
    trial.nodes(50)
    trial.start([submission(member("1:ncpus=24", HOUR // 2))] * 50)
    ask(trial.site, submission(member("50:ncpus=32")), ordinary_accounts(3)[2].pw_uid)

    def request():
        return trial.own_request(Priority=trial.random.choice(["0", "100"]))

    trial.submit(request() for _ in range(size))
    yield trial.each(lambda: ask(trial.site, request(), trial.user.pw_uid))


def behind_a_full_cluster(trial, size, request):
    trial.fill(100)
    trial.submit(request() for _ in range(size))
    yield trial.each(lambda: ask(trial.site, request(), trial.user.pw_uid))
    yield trial.each(trial.cluster.end)


QSUB_AND_END = ("One qsub", "ms", FOR_EACH), ("One end", "ms", FOR_EACH)


@scenario(5000, "jobs, each with its own memory and walltime", *QSUB_AND_END)
def own_requests(trial, size):
    return behind_a_full_cluster(trial, size, trial.own_request)


@scenario(5000, "such sets of three, with `earliest_finish`", *QSUB_AND_END)
def own_sets(trial, size):
    request = functools.partial(trial.own_request, 3, job_set_pick="earliest_finish")
    return behind_a_full_cluster(trial, size, request)


@scenario(1000, "subjobs, of which a tenth were requeued", ("One end and start", "ms", FOR_EACH))
def requeued_array(trial, size):
    requeued = max(size // 10, 2)
    trial.nodes(1, cpus=requeued)
    array = trial.submit_one(SMALL, array_indices_submitted=f"1-{size}")
    trial.cluster.await_starts(requeued)
    trial.site.qmgr("set server max_running = 1")
    trial.meter.settle()
    trial.for_jobs("job.rerun", subjobs(array, range(1, requeued + 1)))
    trial.cluster.await_starts(requeued + 1)
    yield trial.each(trial.end_and_start, min(requeued // 2, 50))


@scenario(
    10_000,
    "subjobs, of which a scattered fifth were deleted",
    ("One end and start", "ms", FOR_EACH),
    ("PostgreSQL's log for that", "KiB", FOR_EACH),
)
def array_holes(trial, size):
    array = trial.submit_one(SMALL, array_indices_submitted=f"1-{size}")
    trial.for_jobs("job.delete", subjobs(array, trial.random.sample(range(1, size), size // 5)))
    trial.nodes(1, cpus=1)
    trial.cluster.await_starts(1)

    def logged():
        return int(trial.site.sql("SELECT pg_current_wal_insert_lsn() - '0/0'"))

    before = logged()
    yield trial.each(trial.end_and_start, min(size // 2, EVENTS))
    yield (logged() - before) / 1024 / trial.cluster.count("ended")


@scenario(2000, "parents of one child", ("One parent's end", "ms", FOR_EACH))
def many_parents(trial, size):
    parents = trial.submit([submission(SMALL)] * size)
    trial.submit_one(SMALL, depend=":".join(["afterok", *parents]))
    trial.nodes(1, cpus=8)
    trial.cluster.await_starts(8)
    yield trial.each(trial.cluster.end, min(size, EVENTS))


@scenario(
    2000,
    "jobs in a routing queue, behind `max_queued`",
    ("For each start", "ms", FOR_EACH),
    ("Time between starts", "ms", FOR_EACH),
)
def routing(trial, size):
    trial.site.qmgr(
        "create queue entry queue_type=r, route_destinations=workq, enabled=t, started=t",
        'set queue workq max_queued = "[u:PBS_GENERIC=10]"',
        "set server default_queue = entry",
    )
    trial.submit([submission(SMALL)] * size)
    trial.nodes(1)
    trial.cluster.await_starts(10)
    starts, background = min(size // 8, EVENTS), trial.background
    used, took = trial.meter.measure(lambda: trial.run_through(starts), background)
    yield 1000 * used / starts
    yield 1000 * took / starts


@scenario(300, "top jobs, by `backfill_depth`", ("One early end", "ms", IN_ALL))
def deep_backfill(trial, size):
    trial.fill(100)
    trial.site.qmgr(f"set server backfill_depth = {size}")
    trial.submit(trial.own_request() for _ in range(size + EVENTS))
    yield trial.each(trial.cluster.end)


@scenario(
    200,
    "nodes, with 25 waiting jobs for each",
    ("A node's changed resource", "ms", FOR_EACH),
    ("A new node", "ms", FOR_EACH),
    ("A new reservation", "ms", IN_ALL),
    limit=45,
)
def changing_cluster(trial, size):
    trial.fill(size)
    trial.submit(trial.own_request(filtered=number % 100 == 0) for number in range(25 * size))
    numbers = itertools.count(1)

    def change_node():
        node = f"n{trial.random.randrange(size)}"
        ask(trial.site, node_change(node, "scratch", f"{next(numbers)}gb"))

    def reserve():
        start, resources = int(time.time()) + (48 + next(numbers)) * HOUR, {"select": "2:ncpus=32"}
        request = {"op": "reservation.submit", "resources": resources}
        ask(trial.site, request | {"start": start, "duration": HOUR})

    yield trial.each(change_node)
    yield trial.each(lambda: trial.nodes(1), 20)
    yield trial.each(reserve, 20)


@scenario(
    100_000,
    "jobs, of which a twentieth change",
    *((label, "ms", IN_ALL) for label in ("Holding", "Altering", "Deleting")),
    limit=150,
)
def bulk_changes(trial, size):
    trial.fill(10)
    ids = " ".join(trial.submit(itertools.repeat(submission(SMALL), size))[::20])
    for command in ["qhold"], ["qalter", "-N", "renamed"], ["qdel"]:
        yield trial.in_all(functools.partial(trial.run, "xargs", "-n", 5000, *command, stdin=ids))


@scenario(
    20_000,
    "finished jobs",
    ("`qacct --since` that finds none", "ms", FOR_EACH),
    ("`qselect -x -N` that finds none", "ms", FOR_EACH),
)
def empty_searches(trial, size):
    history.Original(trial.cluster, size).multiply(size)
    tomorrow = time.strftime("%Y-%m-%d", time.localtime(time.time() + 24 * HOUR))
    yield trial.each(lambda: trial.site.run("qacct", "--since", tomorrow))
    yield trial.each(lambda: trial.site.run("qselect", "-x", "-N", "nosuch"))


@scenario(25, "sleeping jobs on one real node", ("Of one cpu", "%", IN_ALL))
def sleeping_jobs(trial, size):
    trial.site.qmgr(f"set node head resources_available.ncpus = {size}")
    folder = trial.site.folder_of(trial.user)
    script = f"echo >>{folder}/begun; exec sleep 999"
    trial.run("qsub", "-J", f"1-{size}", "-l", "walltime=1:00:00", stdin=script, cwd=folder)
    wait_until(lambda: (folder / "begun").exists() and (folder / "begun").stat().st_size == size)
    trial.meter.count_processes_in(trial.site.folder / "home/mom_priv")
    trial.stack.enter_context(trial.bystander.watching())
    yield 100 * trial.meter.share(4)


@scenario(
    200,
    "MiB of output",
    ("The cpus are held after the script", "ms", IN_ALL),
    ("Disk in use at most, for each MiB", "MiB", FOR_EACH),
    limit=45,
)
def large_output(trial, size):
    trial.site.qmgr("set node head resources_available.ncpus = 1")
    folder = trial.site.folder_of(trial.user)
    trial.stack.enter_context(trial.bystander.watching())
    used = [shutil.disk_usage(folder).used]
    script = f"dd if=/dev/zero bs=1M count={size} status=none; : >{folder}/over"
    trial.run("qsub", "-N", "large", stdin=script, cwd=folder)
    trial.run("qsub", "-o", "/dev/null", stdin=f": >{folder}/next", cwd=folder)
    wait_until(lambda: used.append(shutil.disk_usage(folder).used) or (folder / "next").exists())
    yield 1000 * ((folder / "next").stat().st_mtime - (folder / "over").stat().st_mtime)
    yield (max(used) - used[0]) / 2**20 / size


@scenario(
    3000,
    "waiting jobs of each kind",
    *(
        (f"Memory for {kind}", "KiB", FOR_EACH)
        for kind in ("a job with its own request", "a set of three", "a job with its own filter")
    ),
    limit=45,
)
def memory(trial, size):
    trial.fill(100)
    trial.stack.enter_context(trial.bystander.watching())
    for kind in {}, {"members": 3}, {"filtered": True}:
        before = trial.meter.resident_kib()
        trial.submit(trial.own_request(**kind) for _ in range(size))
        trial.meter.settle()
        yield above_zero(trial.meter.resident_kib() - before) / size


@scenario(3500, "lines for `quiver import`", ("In all", "ms", IN_ALL))
def site_import(trial, size):
    settings = "ncpus = 64", "mem = 256gb", "ngpus = 4", "scratch = 1tb", "arch = linux"
    with (trial.site.folder / "printed").open("w") as file:
        for number in range(size // (len(settings) + 2)):
            print(f"create node c{number}\nset node c{number} Priority = {number % 5}", file=file)
            for setting in settings:
                print(f"set node c{number} resources_available.{setting}", file=file)
    yield trial.in_all(lambda: trial.site.quiver("import", "printed"))


def play(chosen, size):
    """Gives the figures by label, and the bystander's longest wait."""
    labels = [label for label, _, _ in chosen.figures]

    def figures():
        yield from chosen.play(trial, size)

    with contextlib.ExitStack() as stack:
        trial = attempt(30, Trial, stack)
        if isinstance(trial, Missing):
            return dict.fromkeys(labels, trial), trial
        found = gather(chosen.limit, figures(), labels)
    return found, trial.bystander.longest_ms()


def measure(options):
    headings = "Size", "Figure", "At that size", "At ten times", "Ratio", "Target", "Met"
    table = Table("Load", *headings)
    for name in options.rows or SCENARIOS:
        chosen, began = SCENARIOS[name], time.monotonic()
        size = max(chosen.size // options.shrink, 12)
        (small, small_wait), (large, large_wait) = play(chosen, size), play(chosen, 10 * size)
        first = [f"`{name}`", f"{size:,} {chosen.counted}"]
        for label, unit, growth in chosen.figures:
            cells = (cell(figures[label], f" {unit}") for figures in (small, large))
            table.row(
                *first, label, *cells, *judged(large[label] / small[label], "at most", growth)
            )
            first = ["", ""]
        waits = [judged(wait, "at most", 100, " ms") for wait in (small_wait, large_wait)]
        met = min(met for _, _, met in waits)
        table.row(*first, "Longest `qstat -f ID`", waits[0][0], waits[1][0], "", waits[1][1], met)
        say(f"{name}: {time.monotonic() - began:.0f} s")
