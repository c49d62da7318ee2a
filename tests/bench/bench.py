"""Measures Quiver: through its commands beside Slurm, and at scale under simulated agents."""

import argparse
import os
import resource
import sys

import commands
import scale
import slurm
from site_under_test import quiver_site


def print_table(headings, rows):
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def compare_commands():
    with quiver_site(f"n0:ncpus={commands.SLOTS}:mem=256gb") as site:
        ours = commands.measure(site, commands.PBS)
    if not slurm.is_usable():
        print("Slurm's column needs root, and slurmctld, slurmd, slurm-client and munge.\n")
        print_table(["Figure", "Quiver"], [[name, number(ours[name])] for name in ours])
        return
    with slurm.slurm_site(commands.SLOTS) as site:
        theirs = commands.measure(site, commands.SLURM)
    rows = []
    for name, value in ours.items():
        ratio = theirs[name] / value if name.endswith("ms") else value / theirs[name]
        rows.append([name, number(value), number(theirs[name]), f"{ratio:.1f} ×"])
    print_table(["Figure", "Quiver", "Slurm", "Quiver is faster by"], rows)


def compare_scales(nodes, jobs):
    sizes = [(nodes // 10, jobs // 10), (nodes, jobs)]
    small, large = (scale.measure_backlog(*size) for size in sizes)
    headings = ["Figure", *(f"{nodes:,} nodes, {jobs:,} jobs" for nodes, jobs in sizes)]
    print_table(headings, [[name, number(small[name]), number(large[name])] for name in large])
    costs = scale.measure_features(nodes)
    print_table(["Cost", "Ratio"], [[name, f"{ratio:.2f} ×"] for name, ratio in costs.items()])


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("table", nargs="?", choices=["commands", "scale"], help="default: both")
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print(f"{os.cpu_count()} cpus; load {os.getloadavg()[0]:.1f}\n", file=sys.stderr)
    if arguments.table != "scale":
        compare_commands()
    if arguments.table != "commands":
        compare_scales(arguments.nodes, arguments.jobs)


if __name__ == "__main__":
    main()
