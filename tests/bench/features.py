"""What sets, filters and arrays cost the daemons, against plain jobs."""

import collections
import statistics

from figures import Table, judged, within
from protocol import ask, member, submission, submit_all
from simulated import simulated_cluster
from site_under_test import ordinary_accounts

NODES = 250
JOBS_FOR_A_NODE = 16
ROUNDS = 4
ARRAYS = 30
EIGHT = [member(f"1:ncpus=1:mem={size}gb") for size in range(1, 9)]
KINDS = {
    "plain": submission(EIGHT[0]),
    "set": submission(*EIGHT),
    "filtered": submission(member("1:ncpus=1:mem=1gb", filters=["mem >= 1gb and ncpus != 3"])),
}
TARGETS = {
    "Submitting a set of 8": ("submit", "set", "plain", 1.5),
    "Starting a set of 8, whose first member fits": ("start", "set", "plain", 1.5),
    "Starting a job whose filter excludes nothing": ("start", "filtered", "plain", 1.2),
    "Submitting a held array of 1,000,000": ("submit", "array", "single", 3),
    "Deleting it": ("delete", "array", "single", 3),
}


def submit_and_start(cluster, kind, count, uid):
    site, meter, goal = cluster.site, cluster.meter, cluster.count("started") + count

    def submit():
        submit_all(site, [KINDS[kind]] * count, uid)
        meter.rest()

    def start():
        site.qmgr("set server scheduling = true")
        cluster.await_starts(goal)
        meter.rest()

    site.qmgr("set server scheduling = false")
    yield ("submit", kind), meter.measure(submit)[0]
    yield ("start", kind), meter.measure(start)[0]
    cluster.end(count)
    meter.settle()


def submit_and_delete(cluster, kind, uid):
    indices = {"array_indices_submitted": "1-1000000"} if kind == "array" else {}
    ids = []

    def submit():
        ids.append(ask(cluster.site, submission(EIGHT[0], Hold_Types="u", **indices), uid)["id"])
        cluster.meter.rest()

    def delete():
        ask(cluster.site, {"op": "job.delete", "ids": ids}, uid)
        cluster.meter.rest()

    yield ("submit", kind), cluster.meter.measure(submit)[0]
    yield ("delete", kind), cluster.meter.measure(delete)[0]


def median_costs(cluster, nodes):
    """The kinds take turns, so that drift favours none."""
    uid, costs = ordinary_accounts(1)[0].pw_uid, collections.defaultdict(list)
    cluster.add_nodes([{"ncpus": "32", "mem": "128gb"}] * nodes)
    trials = [submit_and_start(cluster, k, JOBS_FOR_A_NODE * nodes, uid) for k in [*KINDS] * ROUNDS]
    trials += [submit_and_delete(cluster, kind, uid) for kind in ["single", "array"] * ARRAYS]
    for trial in trials:
        for what, cost in trial:
            costs[what].append(cost)
    return {what: statistics.median(each) for what, each in costs.items()}


def measure(options):
    costs = within(simulated_cluster(), 60, median_costs, max(NODES // options.shrink, 1))
    table = Table("Cpu time of the daemons", "Against a plain job", "Target", "Met")
    for label, (step, kind, plain, most) in TARGETS.items():
        table.row(label, *judged(costs[step, kind] / costs[step, plain], "at most", most))
