"""Measures Quiver: through its commands beside Slurm, at scale, and under one user's flood."""

import argparse
import os
import resource
import signal
import sys

import commands
import flood
import scale
import slurm
from site_under_test import quiver_site


def print_table(headings, rows):
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def judged(value, side, bound, unit=" ×"):
    """The cells for a figure, its target and whether it is met."""
    met = {"at least": value >= bound, "at most": value <= bound, "under": value < bound}[side]
    return [f"{number(value)}{unit}", f"{side} {bound:,}{unit}", "yes" if met else "**no**"]


def compare_commands():
    with quiver_site(f"n0:ncpus={commands.SLOTS}:mem=256gb") as site:
        ours = commands.measure(site, commands.PBS)
    if not slurm.is_usable():
        print("Slurm's column needs root, and slurmctld, slurmd, slurm-client and munge.\n")
        rows = [
            [label, number(ours[name]), f"at least {target} ×"]
            for name, (label, target) in commands.FIGURES.items()
        ]
        print_table(["Figure", "Quiver", "Target: faster than Slurm by"], rows)
        return
    with slurm.slurm_site(commands.SLOTS) as site:
        theirs = commands.measure(site, commands.SLURM)
    rows = []
    for name, (label, target) in commands.FIGURES.items():
        ratio = theirs[name] / ours[name] if name.endswith("ms") else ours[name] / theirs[name]
        cells = [number(ours[name]), number(theirs[name]), *judged(ratio, "at least", target)]
        rows.append([label, *cells])
    print_table(["Figure", "Quiver", "Slurm", "Quiver is faster by", "Target", "Met"], rows)


def backlog_rows(full, jobs):
    def slowdown(figure, when):
        return judged(full[f"{figure}_{when}"] / full[f"{figure}_empty"], "at most", 3)

    starts = jobs // scale.STARTED_SHARE / full["starts"]
    kib = full["memory"] * 1024 / jobs
    return {
        "Starts a second while jobs keep ending": judged(starts, "at least", 5000, ""),
        "A job that fits starts, against an empty cluster": slowdown("fit", "full"),
        "That start, while someone lists every job": slowdown("fit", "listing"),
        "`qstat -f ID`, against an empty cluster": slowdown("show", "full"),
        "That answer, while someone lists every job": slowdown("show", "listing"),
        "Memory of server and scheduler, for each job": judged(kib, "at most", 2, " KiB"),
        "Restart until commands are answered": judged(full["restart"], "at most", 15, " s"),
        "Idle, of one cpu": judged(full["idle"], "under", 3, "%"),
    }


def growth_rows(grown):
    rows = {}
    for what, ratios in grown.items():
        worst = max(scale.TIMES, key=ratios.get)
        rows[f"Ten times the {what}: the time that grows most ({scale.TIMES[worst]})"] = judged(
            ratios[worst], "at most", 12
        )
        rows[f"Ten times the {what}: memory"] = judged(ratios["memory"], "at most", 12)
    return rows


def feature_rows(costs):
    targets = {
        "submit_set": ("Submitting a set of 8, against a plain job", 1.5),
        "qsub_set": ("The same through qsub", 1.5),
        "place_set": ("Placing a set of 8, against a plain job", 1.5),
        "place_filtered": ("Placing with a filter that excludes nothing, against none", 1.2),
        "qsub_array": ("`qsub -J 1-1000000`, against a plain job", 3),
        "qdel_array": ("Its `qdel`, against a plain job's", 3),
    }
    return {label: judged(costs[key], "at most", most) for key, (label, most) in targets.items()}


def compare_scales(nodes, jobs):
    sizes = [(nodes // 10, jobs // 10), (nodes, jobs // 10), (nodes, jobs)]
    headings = [f"{nodes:,} nodes, {jobs:,} waiting jobs" for nodes, jobs in sizes]
    backlogs = []
    for size, heading in zip(sizes, headings, strict=True):
        print(f"Measuring {heading}", file=sys.stderr)
        backlogs.append(scale.measure_backlog(*size))
    small, wide, full = backlogs
    grown = {
        what: {key: after[key] / before[key] for key in scale.GROWING}
        for what, before, after in (("nodes", small, wide), ("jobs", wide, full))
    }
    rows = backlog_rows(full, jobs) | growth_rows(grown)
    rows |= feature_rows(scale.measure_features(nodes))
    print_table(
        [f"With {headings[-1]}", "Measured", "Target", "Met"],
        [[label, *cells] for label, cells in rows.items()],
    )
    print_table(
        ["Operation", *headings, *(f"Ten times the {what}" for what in grown)],
        [
            [label]
            + [number(figures[key]) for figures in (small, wide, full)]
            + [f"{ratios[key]:.1f} ×" for ratios in grown.values()]
            for key, label in scale.GROWING.items()
        ],
    )


def compare_floods():
    if os.geteuid() != 0:
        print("The floods need root, to act as two users.")
        return
    rows = [[name, *map(number, times)] for name, times in flood.measure().items()]
    print_table(["Flood", "Another user's qsub, median ms", "Longest, ms"], rows)


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    tables = ["commands", "scale", "flood"]
    parser.add_argument("table", nargs="?", choices=tables, help="default: all")
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    arguments = parser.parse_args()
    # So that the cluster is taken down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print(f"{os.cpu_count()} cpus; load {os.getloadavg()[0]:.1f}\n", file=sys.stderr)
    if arguments.table in (None, "commands"):
        compare_commands()
    if arguments.table in (None, "scale"):
        compare_scales(arguments.nodes, arguments.jobs)
    if arguments.table in (None, "flood"):
        compare_floods()


if __name__ == "__main__":
    main()
