"""What users feel: the same workloads through each system's own commands, on one 64-cpu node."""

import json
import os
import statistics
import time

from site_under_test import median_ms, ordinary_accounts, seconds, wait_until

SLOTS = 64
CLIENTS = 16
BACKLOG = 10_000

# Each figure's label, and how many times faster than Slurm it is meant to be.
FIGURES = {
    "array_per_s": ("Subjobs run a second", 8),
    "turnover_per_s": ("Separate jobs run a second", 6),
    "submit_serial_per_s": ("Submissions a second, one client", 2.5),
    "submit_parallel_per_s": (f"Submissions a second, {CLIENTS} clients", 2.5),
    "backlog_submit_per_s": ("Submissions a second, into a backlog", 2.5),
    "backlog_delete_per_s": ("Deletions a second", 8),
    "backlog_list_ms": (f"Listing {BACKLOG:,} jobs, ms", 4),
    "backlog_show_one_ms": ("Showing one of them, ms", 2),
    "start_latency_ms": ("Submission to start, ms", 70),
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

    def __init__(self, site, words, folder):
        self.site, self.words, self.folder = site, words, folder
        self.tally = folder / "tally"

    def submission(self, options="", then=""):
        job = self.folder / ("blocker" if then else "job")
        if not job.exists():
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
        for turn in range(15):
            # Uneven pauses, so that a scheduler's tick is met at every phase.
            time.sleep(0.1 + turn * 0.041)
            times.append(self.seconds_to_run(1, lambda: self.site.run(*self.submission()), 0.0005))
        yield "start_latency_ms", 1000 * statistics.median(times)
        took = self.seconds_to_run(1000, lambda: self.submit(1000, CLIENTS), 0.005)
        yield "turnover_per_s", 1000 / took
        array = self.submission(self.words["array"].format(2000))
        yield "array_per_s", 2000 / self.seconds_to_run(2000, lambda: self.site.run(*array), 0.005)

    def timed_submissions(self, count, clients, options=""):
        ids = []
        return count / seconds(lambda: ids.extend(self.submit(count, clients, options))), ids

    def submitting(self):
        for how, clients, count in ("serial", 1, 500), ("parallel", CLIENTS, 2000):
            rate, ids = self.timed_submissions(count, clients, self.words["held"])
            yield f"submit_{how}_per_s", rate
            self.delete(ids)

    def backlog(self):
        self.tally.write_text("")
        blocker = self.site.run(*self.submission(self.words["whole node"], "exec sleep 9999"))
        wait_until(lambda: self.tally.stat().st_size)
        rate, ids = self.timed_submissions(BACKLOG, CLIENTS)
        yield "backlog_submit_per_s", rate
        wait_until(lambda: self.listed() > BACKLOG)
        time.sleep(2)  # Slurm answers first, and does some of the work afterwards.
        yield "backlog_list_ms", median_ms(self.listed, 5)
        show = [*self.words["show"].split(), ids[len(ids) // 2]]
        yield "backlog_show_one_ms", median_ms(lambda: self.site.run(*show), 21)
        yield "backlog_delete_per_s", BACKLOG / seconds(lambda: self.delete(ids, lines_left=3))
        self.delete([blocker.strip()])


def measure(site, words):
    """In a child that has become an ordinary user, so that no command pays for the switch."""
    account, folder = ordinary_accounts(1)[0], site.folder / "work"
    folder.mkdir()
    os.chown(folder, account.pw_uid, account.pw_gid)
    if os.fork() == 0:
        try:
            if os.geteuid() == 0:
                os.initgroups(account.pw_name, account.pw_gid)
                os.setgid(account.pw_gid)
                os.setuid(account.pw_uid)
            work = Workloads(site, words, folder)
            figures = dict([*work.running(), *work.submitting(), *work.backlog()])
            (folder / "figures").write_text(json.dumps(figures))
        except Exception as error:
            print(f"bench: {error!r}", flush=True)
        os._exit(0)
    os.wait()
    return json.loads((folder / "figures").read_text())
