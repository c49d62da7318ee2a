"""What the daemons use, and how long they keep another user waiting."""

import contextlib
import multiprocessing
import os
import statistics
import subprocess
import time
from pathlib import Path

from figures import Missing, above_zero, seconds
from protocol import ask, member, submission
from site_under_test import become, in_background, ordinary_accounts


def read_proc(pid, file):
    try:
        with open(f"/proc/{pid}/{file}") as text:
            return text.read()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def children(pid):
    threads = Path(f"/proc/{pid}/task").glob("*")
    return [
        int(n) for each in threads for n in read_proc(pid, f"task/{each.name}/children").split()
    ]


def cpu_seconds(pid):
    """By the clock that clock_getcpuclockid(3) gives. It counts every thread. 0 if it is gone."""
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0


def is_busy(pid):
    return read_proc(pid, "stat").rpartition(") ")[2][:1] in ("R", "D")


class Meter:
    """Of the server, its children, and the processes of PostgreSQL that serve it."""

    def __init__(self, site, peers=()):
        """The daemons are not at rest while one of the `peers` is busy."""
        self.site, self.peers, self.others, self.used = site, peers, [], {}
        self.follow_restart()

    def follow_restart(self):
        pids = self.site.pids()
        self.server, self.scheduler, self.database = pids["server"], pids["sched"], pids["db"]
        self.look_for_processes()

    def count_processes_in(self, folder):
        """Also those that work there at present, such as a node's agent and shepherds."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink().is_relative_to(folder):
                    self.others.append(int(process.name))

    def look_for_processes(self):
        serving = [pid for pid in children(self.database) if "[local]" in read_proc(pid, "cmdline")]
        self.pids = [self.server, *children(self.server), *serving, *self.others]

    def cpu(self):
        for pid in self.pids:
            self.used[pid] = max(self.used.get(pid, 0), cpu_seconds(pid))
        return sum(self.used.values())

    def resident_kib(self):
        pages = sum(
            int(read_proc(pid, "statm").split()[1]) for pid in (self.server, self.scheduler)
        )
        return pages * os.sysconf("SC_PAGE_SIZE") / 1024

    def rest(self, looks=2, pause=0.0005):
        """Waits until no process has had work for so many looks in a row."""
        idle = 0
        while idle < looks:
            time.sleep(pause)
            idle = 0 if any(map(is_busy, [*self.pids, *self.peers])) else idle + 1

    def settle(self):
        self.rest(4, 0.02)

    def measure(self, action, background=0):
        """The cpu time, less `background` for each second, and the time that has passed."""
        self.look_for_processes()
        before, began = self.cpu(), time.monotonic()
        action()
        self.look_for_processes()
        took = time.monotonic() - began
        return above_zero(self.cpu() - before - background * took), took

    def share(self, duration):
        """Of one cpu, while the bench does nothing."""
        self.look_for_processes()
        before, took = self.cpu(), seconds(time.sleep, duration)
        return (self.cpu() - before) / took

    def each(self, events, duration, background):
        """The cpu time of an event, in ms. They come one by one, each when the daemons are at rest.

        The mean is over the whole duration, whose last quarter is left for work that was put off.
        The median is of the times from an event to the next rest, with the background left in.
        """
        costs, end = [], time.monotonic() + duration

        def play():
            for event in events:
                before = self.cpu()
                event()
                self.rest()
                costs.append(self.cpu() - before)
                if time.monotonic() > end - duration / 4:
                    break
            time.sleep(max(end - time.monotonic(), 0))
            self.rest()

        used, _ = self.measure(play, background)
        return {"mean": 1000 * used / len(costs), "median": 1000 * statistics.median(costs)}


class Bystander:
    """Another user, who keeps running `qstat -f ID`."""

    PAUSE = 0.02

    def __init__(self, site):
        self.site, self.account = site, ordinary_accounts(2)[1]
        held = submission(member("1:ncpus=1"), Hold_Types="u")
        self.job = ask(site, held, self.account.pw_uid)["id"]
        self.asking_since, self.longest = (multiprocessing.RawValue("d") for _ in range(2))
        self.failed = True  # until it has watched

    def keep_asking(self):
        become(self.account)
        while True:
            self.asking_since.value = time.monotonic()
            self.site.run("qstat", "-f", self.job, stdout=subprocess.DEVNULL)
            self.note_wait()
            self.asking_since.value = 0
            time.sleep(self.PAUSE)

    def note_wait(self):
        if since := self.asking_since.value:
            self.longest.value = max(self.longest.value, time.monotonic() - since)

    @contextlib.contextmanager
    def watching(self):
        self.asking_since.value = self.longest.value = 0
        with in_background(self.keep_asking) as process:
            try:
                yield
            finally:
                self.note_wait()
                self.failed = not process.is_alive()

    def longest_ms(self):
        return Missing("failed") if self.failed else 1000 * self.longest.value
