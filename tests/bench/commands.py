"""What users feel: the same workloads through each system's own commands, on one 64-cpu node."""

import multiprocessing
import statistics
import time

import slurm
from figures import Missing, Table, cell, gather, judged, median_ms, seconds, wait_until, within
from site_under_test import Site, become, in_background, ordinary_accounts, quiver_site

SLOTS = 64
NODE = f"--node=n0:ncpus={SLOTS}:mem=256gb"
CLIENTS = 16
BACKLOG = 10_000

# For each workload, its figures' labels, and how many times faster than Slurm they are meant to be.
TARGETS = {
    "running": {
        "Submission to start, ms": 120,
        "Separate jobs run a second": 10,
        "Subjobs run a second": 14,
    },
    "submitting": {
        "Submissions a second, one client": 3.5,
        f"Submissions a second, {CLIENTS} clients": 4,
    },
    "backlog": {
        "Submissions a second, into a backlog": 4,
        "Listing that backlog, ms": 6,
        "Showing one job of it, ms": 4,
        "Deletions a second": 15,
    },
}

PBS = {
    "submit": "qsub -koed -o /dev/null -e /dev/null -m n {} --",
    "held": "-h",
    "whole node": f"-l select=1:ncpus={SLOTS}",
    "array": "-J 1-{}",
    "list": "qstat -w",
    "show": "qstat -f",
    "delete": "qdel",
}
SLURM = {
    "submit": "sbatch --parsable -o /dev/null {}",
    "held": "-H",
    "whole node": f"-c {SLOTS}",
    "array": "-a 1-{}",
    "list": "squeue -h",
    "show": "scontrol show job",
    "delete": "scancel",
}


class Workloads:
    """Every job adds one byte to a tally, which shows both that it ran and that it ran once."""

    def __init__(self, site, words, shrink):
        self.site, self.words, self.shrink = site, words, shrink
        self.tally = site.folder / "tally"

    def submission(self, options="", then=""):
        job = self.site.folder / ("blocker" if then else "job")
        if not job.exists():
            then = then or self.words.get("job", "")
            job.write_text(f"#!/bin/sh\nprintf . >>{self.tally}\n{then}\n")
            job.chmod(0o755)
        return [*self.words["submit"].format(options).split(), job]

    def submit(self, count, clients, options=""):
        repeat = ["xargs", "-P", clients, "-I", "%%"]
        ids = self.site.run(*repeat, *self.submission(options), stdin=".\n" * count).split()
        assert len(set(ids)) == count
        return ids

    def listed(self):
        return self.site.run(*self.words["list"].split()).count("\n")

    def delete(self, ids, lines_left=0):
        self.site.run("xargs", "-n", 5000, self.words["delete"], stdin=" ".join(ids))
        wait_until(lambda: self.listed() <= lines_left)

    def seconds_to_run(self, count, submit, pause):
        self.tally.write_text("")
        began = time.perf_counter()
        submit()
        wait_until(lambda: self.tally.stat().st_size >= count, pause)
        took = time.perf_counter() - began
        wait_until(lambda: self.listed() == 0, 0.05)
        assert self.tally.stat().st_size == count
        return took

    def running(self):
        times = []
        for turn in range(max(15 // self.shrink, 7)):
            # Uneven pauses, so that a scheduler's tick is met at every phase.
            time.sleep(0.1 + turn * 0.041)
            times.append(self.seconds_to_run(1, lambda: self.site.run(*self.submission()), 0.0005))
        yield 1000 * statistics.median(times)
        jobs, subjobs = (max(count // self.shrink, 2) for count in (1000, 2000))
        yield jobs / self.seconds_to_run(jobs, lambda: self.submit(jobs, CLIENTS), 0.005)
        array = self.submission(self.words["array"].format(subjobs))
        yield subjobs / self.seconds_to_run(subjobs, lambda: self.site.run(*array), 0.005)

    def timed_submissions(self, count, clients, options=""):
        ids = []
        return count / seconds(lambda: ids.extend(self.submit(count, clients, options))), ids

    def submitting(self):
        for clients, count in (1, 500), (CLIENTS, 2000):
            rate, ids = self.timed_submissions(count // self.shrink, clients, self.words["held"])
            yield rate
            self.delete(ids)

    def backlog(self):
        self.tally.write_text("")
        blocker = self.site.run(*self.submission(self.words["whole node"], "exec sleep 9999"))
        wait_until(lambda: self.tally.stat().st_size)
        rate, ids = self.timed_submissions(BACKLOG // self.shrink, CLIENTS)
        yield rate
        wait_until(lambda: self.listed() > len(ids))
        time.sleep(2)  # Slurm answers first, and does some of the work afterwards.
        yield median_ms(self.listed, 5)
        show = [*self.words["show"].split(), ids[len(ids) // 2]]
        yield median_ms(lambda: self.site.run(*show), 21)
        yield len(ids) / seconds(lambda: self.delete(ids, lines_left=3))
        self.delete([blocker.strip()])


def as_ordinary_user(site, words, shrink, workloads=tuple(TARGETS)):
    """In a child that has become that user, so that no command pays for the switch."""
    account = ordinary_accounts(1)[0]
    work = Workloads(Site(site.folder_of(account), site.environment), words, shrink)
    results, sender = multiprocessing.Pipe(duplex=False)

    def play():
        become(account)
        figures = {}
        for workload in workloads:
            figures |= gather(90, getattr(work, workload)(), TARGETS[workload])
        sender.send(figures)

    with in_background(play):
        sender.close()
        return results.recv()


def measure(options):
    ours = within(quiver_site(NODE), 300, as_ordinary_user, PBS, options.shrink)
    if slurm.is_usable():
        peer = slurm.release()
        theirs = within(slurm.slurm_site(SLOTS), 300, as_ordinary_user, SLURM, options.shrink)
    else:
        print("Slurm's column needs root, and slurmctld, slurmd, slurm-client and munge.")
        peer, theirs = "Slurm", Missing("not measured")
    table = Table("Figure", "Quiver", peer, "Quiver is faster by", "Target", "Met")
    for labels in TARGETS.values():
        for label, target in labels.items():
            our, their = ours[label], theirs[label]
            ratio = their / our if label.endswith("ms") else our / their
            table.row(label, cell(our), cell(their), *judged(ratio, "at least", target))
