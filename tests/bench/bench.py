"""Measures Quiver, and prints each table as its figures come."""

import argparse
import os
import resource
import signal
import tempfile
import time

import busy_site
import commands
import features
import flood
import loads
import other_commands
import search
from figures import limits, say
from site_load import MIXES


def measure_sites(options):
    for mix in [options.mix] if options.mix else MIXES:
        print(f"\nThe {mix} mix:")
        busy_site.measure(options, mix)


COMMANDS = ["short-jobs", "other-commands"]  # which need no root
TABLES = {
    "short-jobs": (commands.measure, "short jobs through the commands, beside Slurm"),
    "other-commands": (other_commands.measure, "scripts, hooks, parallel jobs and JSON"),
    "site": (measure_sites, "a busy site's load, on simulated nodes"),
    "loads": (loads.measure, "hard loads, each at a size and at ten times that"),
    "features": (features.measure, "sets, filters and arrays against plain jobs"),
    "flood": (flood.measure, "one user's qsub while another floods the server"),
    "search": (search.measure, "a long history, and a long accounting log"),
}


def read_options():
    lines = [f"  {name:16}{meaning}" for name, (_, meaning) in TABLES.items()]
    lines.append(f"  {'commands':16}the first two")
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description=__doc__,
        epilog="\n".join(
            ["tables:", *lines, "", "rows of loads:", *(f"  {n}" for n in loads.SCENARIOS)]
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="TABLE|ROW", help="default: every table")
    add("--nodes", type=int, default=10_000, help="of site")
    add("--jobs", type=int, default=1_000_000, help="that wait, in site")
    add("--mix", choices=MIXES, help="of site; default: first, but both if no table is named")
    add("--full-policy", action="store_true", help="site also has preemption and budgets")
    add("--stay", action="store_true", help="site builds its load, and stays up to be profiled")
    add("--shrink", type=int, default=1, metavar="N", help="divides the other tables' sizes")
    add("--patience", type=float, default=1, metavar="N", help="multiplies every time limit")
    add("--dir", default="/var/tmp", help="for the clusters; only on a disk do commits cost time")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - {"commands", *TABLES, *loads.SCENARIOS}:
        parser.error(f"there is no table or row {', '.join(sorted(unknown))}")
    if min(options.nodes, options.jobs // 10, options.shrink) < 1 or options.patience <= 0:
        parser.error("a size or the patience is too small")
    options.rows = [name for name in options.names if name in loads.SCENARIOS]
    groups = {"commands": COMMANDS} | {row: ["loads"] for row in options.rows}
    named = (table for name in options.names for table in groups.get(name, [name]))
    options.tables = list(dict.fromkeys(named) or TABLES)
    options.mix = options.mix or ("first" if options.names else None)
    return options


def main():
    options = read_options()
    limits.factor, tempfile.tempdir = options.patience, options.dir
    # So that the cluster is taken down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    say(f"{os.cpu_count()} cpus; load {os.getloadavg()[0]:.1f}")
    for name in options.tables:
        if name not in COMMANDS and os.geteuid() != 0:
            say(f"{name} needs root, to act as several users")
            continue
        began = time.monotonic()
        TABLES[name][0](options)
        say(f"{name}: {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit("bench: stopped") from None
