"""A batch system that is up for the length of a measurement, and the clock around its commands."""

import contextlib
import json
import os
import pwd
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("QUIVER_BUILD", Path(__file__).resolve().parents[2] / "build"))
PATIENCE = 1200


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_ms(action, times):
    return 1000 * statistics.median(seconds(action) for _ in range(times))


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the batch system did not get there")
        time.sleep(pause)


def ordinary_accounts(count):
    """Root makes them, and they are kept for later runs. Anyone else has only their own."""
    if os.geteuid() != 0:
        return [pwd.getpwuid(os.geteuid())]
    names = [f"quiverbench{number}" for number in range(count)]
    for name in sorted(set(names) - {entry.pw_name for entry in pwd.getpwall()}):
        subprocess.run(["/usr/sbin/useradd", "-m", "-s", "/bin/bash", name], check=True)
    return [pwd.getpwnam(name) for name in names]


@dataclass
class Site:
    folder: Path
    environment: dict

    def run(self, *command, stdin="", **options):
        options = {"stdout": subprocess.PIPE, "env": self.environment, "text": True} | options
        words = [str(word) for word in command]
        return subprocess.run(words, input=stdin, cwd=self.folder, check=True, **options).stdout

    def quiver(self, verb, *arguments):
        return self.run(BUILD.resolve() / "bin/quiver", verb, "--dir", "home", *arguments)

    def pid(self, daemon):
        return json.loads(self.quiver("status", "--json"))[daemon]["pid"]


@contextlib.contextmanager
def site_folder():
    """On a real disk, since commits must pay for their fsync."""
    with tempfile.TemporaryDirectory(prefix="quiver-bench-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextlib.contextmanager
def quiver_site(node):
    with site_folder() as folder:
        path = f"{folder}/home/bin:{BUILD.resolve()}/bin:/usr/bin:/bin"
        site = Site(folder, {"PATH": path, "PBS_CONF_FILE": f"{folder}/home/pbs.conf"})
        site.quiver("up", "--node", node)
        try:
            yield site
        finally:
            site.quiver("down", "--kill")
