"""Everyday work that the short jobs leave out: scripts, hooks, parallel jobs and long listings."""

import functools
import shutil
import subprocess

import commands
from figures import Table, attempt, cell, seconds, within
from protocol import member, submission, submit_all
from site_under_test import ordinary_accounts, quiver_site

WIDE = 200
LISTED = 100_000
HOOK_EVENTS = "execjob_begin", "execjob_launch", "execjob_end"
LAUNCHERS = {"pbsdsh": "`pbsdsh`", "mpirun.mpich": "MPICH's `mpirun`"}
LAUNCHERS["mpirun.openmpi"] = "Open MPI's `mpirun`"


def run_scripts(site, shrink):
    """With an environment as large as a few loaded modules make it."""
    site.environment |= {f"MODULE{n}_PATH": f"/opt/module{n}/1.0/lib:" * 4 for n in range(100)}
    words = commands.PBS | {"submit": "qsub -V -m n {}", "job": "echo done; echo warning >&2"}
    return commands.as_ordinary_user(site, words, 2 * shrink, ["running"])


def run_with_hooks(site, shrink):
    (site.folder / "hook.py").write_text("import pbs\npbs.event().accept()\n")
    site.qmgr(
        f'create hook check event="{",".join(HOOK_EVENTS)}"',
        "import hook check application/x-python default hook.py",
    )
    return commands.as_ordinary_user(site, commands.PBS, 10 * shrink, ["running"])


def run_wide(site, nodes, command):
    """The seconds that the command takes inside a job, which checks that it ran on each node."""
    user = ordinary_accounts(1)[0]
    folder = site.folder_of(user)
    script = f"""cd {folder} && date +%s.%N >times
        [ "$({command} | wc -l)" = {nodes} ] && date +%s.%N >>times"""
    options = "-vPATH", "-Wblock=true", f"-lselect={nodes}:ncpus=1,place=vscatter"
    site.run("qsub", *options, stdin=script, cwd=folder, user=user.pw_uid)
    began, ended = map(float, (folder / "times").read_text().split())
    return ended - began


def print_wide(site, table, nodes):
    whole = attempt(30, seconds, run_wide, site, nodes, "cat $PBS_NODEFILE")
    table.row(f"A job on {nodes} nodes, from qsub to its end, s", cell(whole))
    for program, name in LAUNCHERS.items():
        if shutil.which(program, path=site.environment["PATH"]):
            took = attempt(30, run_wide, site, nodes, f"{program} /bin/echo here")
            table.row(f"{name} on {nodes} nodes, s", cell(took))


def list_as_json(site, count):
    requests = (
        submission(member(f"1:ncpus=2:mem={1000 + n}mb", 600 + n), Job_Name=f"sample{n}")
        for n in range(count)
    )
    site.qmgr("set server scheduling = false")
    submit_all(site, requests, ordinary_accounts(1)[0].pw_uid)
    listing = functools.partial(site.run, "qstat", "-f", "-F", "json", stdout=subprocess.DEVNULL)
    return attempt(30, seconds, listing)


def measure(options):
    table, shrink = Table("Figure", "Quiver"), options.shrink
    for what, run in (
        ("A script with `-V` and output files", run_scripts),
        (
            "With three hooks on the node",
            run_with_hooks,
        ),
    ):
        figures = within(quiver_site(commands.NODE), 100, run, shrink)
        for label in commands.TARGETS["running"]:
            table.row(f"{what}: {label[0].lower()}{label[1:]}", cell(figures[label]))
    nodes, jobs = max(WIDE // shrink, 2), LISTED // shrink
    specifications = (f"--node=n{number}:ncpus=4" for number in range(nodes))
    if failure := within(quiver_site(*specifications), 130, print_wide, table, nodes):
        table.row(f"Jobs on {nodes} nodes", cell(failure))
    took = within(quiver_site(commands.NODE), 90, list_as_json, jobs)
    table.row(f"`qstat -f -F json` of {jobs:,} jobs, s", cell(took))
