"""Gives each project a budget of cpu hours.

A job reserves what its dearest member could cost, and pays for what it used when it ends. A job
that its project cannot afford is refused. Several that are submitted at once may all get in, so
the budget is checked again at the start, and a job that no longer fits is held.

create hook allocation event='queuejob,postqueuejob,runjob,jobobit'

The config file names a ledger, in a folder that the server's account can write, and the budgets:
{"ledger": "/var/lib/allocation/ledger.db", "budgets": {"physics": 10000}, "rates": {"gpu": 4}}
`rates` is the price of a cpu hour in each queue where it is not 1.
"""

import contextlib
import json
import sqlite3
from typing import Any

import pbs

SCHEMA = """CREATE TABLE IF NOT EXISTS ledger (
    job TEXT PRIMARY KEY, project TEXT NOT NULL, hours REAL NOT NULL, settled BOOLEAN NOT NULL)"""

event = pbs.event()
with open(pbs.hook_config_filename or "") as file:
    config = json.load(file)


def hours(job: Any, cpus: int, seconds: int | None) -> float:
    queue = job.queue or pbs.server().default_queue
    return float(cpus * (seconds or 0) / 3600 * config.get("rates", {}).get(str(queue), 1))


def cpus_of(member: Any) -> int:
    """At submission, the chunks have not been added up yet."""
    if member.Resource_List["ncpus"] or not member.Resource_List["select"]:
        return int(member.Resource_List["ncpus"] or 1)
    total = 0
    for chunk in str(member.Resource_List["select"]).split("+"):
        words = chunk.split(":")
        needs = dict(word.lower().split("=", 1) for word in words if "=" in word)
        total += (1 if "=" in words[0] else int(words[0])) * int(needs.get("ncpus", 1))
    return total


def dearest(job: Any) -> float:
    return max(hours(one, cpus_of(one), one.Resource_List["walltime"]) for one in job.members)


def shortfall(ledger: sqlite3.Connection, job: Any) -> str | None:
    query = "SELECT total(hours) FROM ledger WHERE project = ? AND job != ?"
    (taken,) = ledger.execute(query, (str(job.project), job.id or job.job_set or "")).fetchone()
    left = config["budgets"].get(str(job.project), 0) - taken
    if dearest(job) <= left:
        return None
    return f"project {job.project} has {left:.1f} cpu hours left; this job needs {dearest(job):.1f}"


def reserve(ledger: sqlite3.Connection, job: Any) -> None:
    ledger.execute(
        "INSERT INTO ledger VALUES (?, ?, ?, FALSE) "
        "ON CONFLICT DO UPDATE SET hours = excluded.hours WHERE NOT settled",
        (job.id, str(job.project), dearest(job)),
    )


def settle(ledger: sqlite3.Connection, job: Any) -> None:
    used = job.resources_used
    cost = hours(job, used["ncpus"] or 0, used["walltime"])
    ledger.execute("REPLACE INTO ledger VALUES (?, ?, ?, TRUE)", (job.id, str(job.project), cost))


def decide(ledger: sqlite3.Connection, job: Any) -> str | None:
    """Gives the reason to reject, if there is one. An array's subjobs reserve as they start."""
    ledger.execute("BEGIN IMMEDIATE")
    problem = None
    if event.type == pbs.JOBOBIT:
        settle(ledger, job)
    elif event.type == pbs.QUEUEJOB:
        if not job.project or not job.Resource_List["walltime"]:
            return "name a project and a walltime, as in -P physics -l walltime=2:00:00"
        problem = shortfall(ledger, job)
    elif event.type == pbs.RUNJOB and (problem := shortfall(ledger, job)):
        job.Hold_Types = pbs.hold_types("u")
    elif not job.array:
        reserve(ledger, job)
    return problem


with contextlib.closing(sqlite3.connect(config["ledger"], timeout=20)) as book, book:
    book.execute(SCHEMA)
    if reason := decide(book, event.job):
        event.reject(reason)
