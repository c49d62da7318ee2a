"""The nodes, the policy and the jobs of a busy site, drawn from a seed."""

import bisect
import itertools
import random
import time
from dataclasses import dataclass

from protocol import member, subjobs, submission
from site_under_test import ordinary_accounts

USERS = 500
DEPARTMENTS = 20
MODELS = 10
RESERVATIONS = 100
SCRIPTS = 1000
JOBS_FOR_EACH_FILTER = 100
NODES_IN_A_RACK = 40
PROJECTS = 100
JOBS_FOR_EACH_EXPRESS = 50
HOUR = 3600


@dataclass(frozen=True)
class Mix:
    """A dict gives the weight of each choice. A float is a share of the jobs."""

    seed: int
    nodes: dict  # cpus, GiB of memory, GPUs
    cpus: dict
    mib_for_a_cpu: tuple
    walltimes: tuple  # the shortest, and how many times that may double
    with_gpus: float
    on_a_few_nodes: float
    wide: float
    in_sets: float
    members: dict
    earliest_finish: float  # of the sets
    with_filters: float
    filters: dict
    in_graphs: float
    graphs: dict  # the jobs in each stage, each of which waits for all of the stage before
    arrays: float
    urgent: float
    user_skew: int  # the user of rank R has the weight 1 / (R + this)
    formula: str


FIRST = Mix(
    seed=1,
    nodes={(64, 256, 0): 55, (32, 128, 0): 30, (64, 512, 0): 5, (64, 256, 4): 10},
    cpus={1: 20, 2: 15, 4: 25, 8: 20, 16: 14, 32: 6},
    mib_for_a_cpu=(500, 7500),
    walltimes=(600, 8),
    with_gpus=0.04,
    on_a_few_nodes=0.02,
    wide=0.0002,
    in_sets=1 / 3,
    members={3: 1},
    earliest_finish=0.5,
    with_filters=1 / 3,
    filters={
        "model in ('m{model}', 'm{other_model}', 'm{third_model}') and mhz >= {mhz}": 4,
        "rack != {rack} and scratch >= {scratch}gb": 3,
        "model != 'm{model}' and mem >= {mib}mb": 2,
        "resources_free['mem'] >= {little_mib}mb and model != 'm{model}'": 1,
    },
    in_graphs=0.2,
    graphs={(1, 1, 1, 1): 4, (1, 8, 1): 3, (4, 4, 4): 2, (40, 1): 1},
    arrays=0.005,
    urgent=0.1,
    user_skew=10,
    formula="1000 * fairshare_factor + ncpus / 64 + eligible_time / 3600",
)

# Nobody profiles this one, so that it shows whether the code is fast only on the first.
SECOND = Mix(
    seed=20_270_102,
    nodes={(48, 192, 0): 45, (96, 384, 0): 20, (24, 64, 0): 15, (48, 384, 8): 20},
    cpus={1: 30, 3: 20, 6: 20, 12: 18, 20: 8, 24: 4},
    mib_for_a_cpu=(200, 9000),
    walltimes=(120, 11),
    with_gpus=0.12,
    on_a_few_nodes=0.05,
    wide=0.0005,
    in_sets=0.25,
    members={2: 3, 4: 2, 6: 1},
    earliest_finish=0.7,
    with_filters=0.45,
    filters={
        "match(model, 'm[{model}{other_model}{third_model}]') or mhz > {mhz}": 3,
        "'ib' in tags and scratch / ncpus >= {little_mib}mb": 2,
        "rack % 7 != {model} and mem / ncpus >= {little_mib}kb": 3,
        "resources_assigned['ncpus'] < ncpus - {model} and mhz != {mhz}": 2,
    },
    in_graphs=0.3,
    graphs={(1,) * 10: 3, (2, 20, 2): 2, (10, 10): 2, (1, 100): 1},
    arrays=0.01,
    urgent=0.4,
    user_skew=4,
    formula="500 * fairshare_factor * (1 + eligible_time / 86400) - walltime / 7200 + 5 * ngpus",
)
MIXES = {"first": FIRST, "second": SECOND}


class SiteLoad:
    def __init__(self, mix, nodes, jobs, full_policy=False):
        """The full policy adds preemption and budgets, and draws the same jobs."""
        self.mix, self.jobs, self.random = mix, jobs, random.Random(mix.seed)
        self.full_policy = full_policy
        projects = ["_pbs_project_default", *(f"p{number}" for number in range(1, PROJECTS))]
        self.projects = projects if full_policy else []
        self.users = ordinary_accounts(USERS)
        self.user = self.chooser({u: 1 / (r + mix.user_skew) for r, u in enumerate(self.users)})
        self.cpus, self.members = self.chooser(mix.cpus), self.chooser(mix.members)
        self.stages = self.chooser(mix.graphs)
        hardware = self.chooser(mix.nodes)
        self.hardware = [hardware() for _ in range(nodes)]
        self.all_cpus = sum(cpus for cpus, _, _ in self.hardware)
        self.all_mem = sum(gib << 30 for _, gib, _ in self.hardware)
        self.filters = self.draw_filters(max(jobs // JOBS_FOR_EACH_FILTER, 10))
        self.numbers = itertools.count()

    def chooser(self, weights):
        choices, sums = list(weights), list(itertools.accumulate(weights.values()))
        return lambda: choices[bisect.bisect(sums, self.random.random() * sums[-1])]

    def between(self, least, most):
        return least + int(self.random.random() * (most - least + 1))

    def chance(self, share):
        return self.random.random() < share

    def draw_filters(self, count):
        kind, filters = self.chooser(self.mix.filters), {}
        while len(filters) < count:
            models = self.random.sample(range(MODELS), 3)
            text = kind().format(
                **dict(zip(("model", "other_model", "third_model"), models, strict=True)),
                mhz=self.between(2000, 2800),
                rack=self.between(0, len(self.hardware) // NODES_IN_A_RACK + 10),
                scratch=self.between(1, 900),
                mib=self.between(60_000, 250_000),
                little_mib=self.between(1000, 16_000),
            )
            filters[text] = None
        return list(filters)

    def nodes(self):
        return [
            {
                "ncpus": str(cpus),
                "mem": f"{gib}gb",
                "ngpus": str(gpus),
                "model": f"m{self.between(0, MODELS - 1)}",
                "mhz": str(2000 + 200 * self.between(0, 7)),
                "rack": str(number // NODES_IN_A_RACK),
                "scratch": self.scratch(),
                "tags": "ib,ssd" if self.chance(0.7) else "ssd",
            }
            for number, (cpus, gib, gpus) in enumerate(self.hardware)
        ]

    def scratch(self):
        return f"{self.between(100, 2000)}gb"

    def policy(self):
        nodes, usable = len(self.hardware), "enabled=t, started=t"
        types = {"model": "string", "mhz": "long", "rack": "long", "scratch": "size"}
        for name, kind in (types | {"tags": "string_array"}).items():
            yield f"create resource {name} type={kind}, flag=h"
        for name, walltime in ("short", "4:00:00"), ("day", "24:00:00"), ("long", "9999:00:00"):
            yield f"create queue {name} queue_type=e, resources_max.walltime={walltime}, {usable}"
        yield f'create queue entry queue_type=r, route_destinations="short,day,long", {usable}'
        yield f'set queue long max_queued = "[o:PBS_ALL={200 + nodes + self.jobs // 20}]"'
        yield f'set queue long max_run_res.ncpus = "[u:PBS_GENERIC={512 + nodes // 4}]"'
        yield "set server default_queue = entry"
        yield f'set server max_run = "[u:PBS_GENERIC={10 + nodes // 7}]"'
        yield f'set server max_run_res.ngpus = "[u:PBS_GENERIC={8 + nodes // 50}]"'
        yield f'set server job_sort_formula = "{self.mix.formula}"'
        shares = [f"d{number}={self.between(1, 10)}" for number in range(DEPARTMENTS)]
        shares += [f"d{n % DEPARTMENTS}/{user.pw_name}=1" for n, user in enumerate(self.users)]
        yield f'set sched fairshare_shares = "{",".join(shares)}"'
        if self.full_policy:
            yield f"create queue express queue_type=e, Priority=200, {usable}"
            yield f'set queue express max_run = "[o:PBS_ALL={10 + nodes // 10}]"'
            # The simulated agents cannot suspend.
            yield "set sched preemptive_sched = true, preempt_order = R"
            yield 'set server budgets = true, charge_formula = "ncpus + 16 * ngpus + mem / 8gb"'

    def reservations(self):
        for _ in range(RESERVATIONS):
            chunks = self.between(1, 1 + len(self.hardware) // 500)
            yield {
                "op": "reservation.submit",
                "start": int(time.time()) + self.between(HOUR, 7 * 24 * HOUR),
                "duration": self.between(HOUR, 8 * HOUR),
                "resources": {"select": f"{chunks}:ncpus=24:mem=64gb"},
            }

    def request(self, **attributes):
        """A set's later members have fewer cpus, for longer."""
        mix, number = self.mix, next(self.numbers)
        chunks, cpus, gpus, place = 1, self.cpus(), "", {}
        if self.chance(mix.wide):
            chunks, cpus = self.between(2, 2 + len(self.hardware) // 100), max(mix.cpus)
        elif self.chance(mix.on_a_few_nodes):
            chunks = self.between(2, 8)
        elif self.chance(mix.with_gpus):
            gpus = f":ngpus={self.between(1, 2)}"
        if chunks > 1:
            place = {"place": "scatter"}
        mib = self.between(*(cpus * bound for bound in mix.mib_for_a_cpu))
        walltime = int(mix.walltimes[0] * 2 ** (mix.walltimes[1] * self.random.random()))
        filters = self.chance(mix.with_filters) and [self.random.choice(self.filters)]
        members = []
        for _ in range(self.members() if self.chance(mix.in_sets) else 1):
            select = f"{chunks}:ncpus={cpus}:mem={mib}mb{gpus}"
            members.append(member(select, walltime, filters, **place))
            cpus, mib, walltime = (cpus + 1) // 2, mib * 2 // 3, walltime * 3 // 2
        if len(members) > 1 and self.chance(mix.earliest_finish):
            attributes["job_set_pick"] = "earliest_finish"
        if self.chance(mix.urgent):
            attributes["Priority"] = "100"
        if self.full_policy and number % JOBS_FOR_EACH_EXPRESS == 0:
            members = [each | {"queue": "express"} for each in members]
        script = b"#!/bin/sh\n./analyse %d\n" % (number % SCRIPTS)
        return submission(*members, script=script, Job_Name=f"sample{number}", **attributes)

    def tasks(self, count, plain=False):
        """For carry_out: about that many jobs. All is drawn here, so timing cannot change it."""
        mix = self.mix
        size = sum(sum(stages) * n for stages, n in mix.graphs.items()) / sum(mix.graphs.values())
        graphs = mix.in_graphs / (mix.in_graphs + size * (1 - mix.in_graphs))
        while count > 0:
            if not plain and self.chance(graphs):
                stages = [[self.request() for _ in range(jobs)] for jobs in self.stages()]
                steps = submit_graph(stages)
            elif not plain and self.chance(mix.arrays):
                last = self.between(10, 100)
                holes = self.random.sample(range(1, last + 1), last // 5)
                stages = [[self.request(array_indices_submitted=f"1-{last}")]]
                steps = submit_array(stages[0][0], holes)
            else:
                stages = [[self.request()]]
                steps = submit_graph(stages)
            count -= sum(map(len, stages))
            uid = self.user().pw_uid
            for request in itertools.chain(*stages) if self.full_policy else ():
                request["attributes"]["project"] = self.projects[uid % PROJECTS]
            yield uid, steps


def submit_graph(stages):
    parents = []
    for stage in stages:
        ids = []
        for request in stage:
            if parents:
                request["attributes"]["depend"] = ":".join(["afterok", *parents])
            ids.append((yield request)["id"])
        parents = ids


def submit_array(request, holes):
    array = (yield request)["id"]
    yield {"op": "job.delete", "ids": subjobs(array, holes)}
