"""A batch system that is up for the length of a measurement, and its users' accounts."""

import contextlib
import functools
import json
import multiprocessing
import os
import pwd
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from figures import attempt

BUILD = Path(os.environ.get("QUIVER_BUILD", Path(__file__).resolve().parents[2] / "build"))
ACCOUNTS_WITH_HOMES = 16


@functools.cache
def ordinary_accounts(count):
    """Root makes them, and they are kept for later runs. Anyone else has only their own."""
    if os.geteuid() != 0:
        return [pwd.getpwuid(os.geteuid())]
    names = [f"quiverbench{number}" for number in range(count)]
    known = {entry.pw_name for entry in pwd.getpwall()}
    for number, name in enumerate(names):
        login = ["-m", "-s", "/bin/bash"]
        options = login if number < ACCOUNTS_WITH_HOMES else ["-MNl", "-s", "/usr/sbin/nologin"]
        if name not in known:
            subprocess.run(["/usr/sbin/useradd", *options, name], check=True)
    return [pwd.getpwnam(name) for name in names]


def become(account):
    if os.geteuid() == 0:
        os.initgroups(account.pw_name, account.pw_gid)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)


@contextlib.contextmanager
def in_background(work):
    """In a process group of its own, which is killed when the body ends."""
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    os.setpgid(process.pid, process.pid)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()


@dataclass
class Site:
    folder: Path
    environment: dict

    def run(self, *command, stdin="", **options):
        options = {"stdout": subprocess.PIPE, "env": self.environment, "text": True} | options
        options = {"cwd": self.folder} | options
        words = [str(word) for word in command]
        return subprocess.run(words, input=stdin, check=True, **options).stdout

    def quiver(self, verb, *arguments):
        return self.run(BUILD.resolve() / "bin/quiver", verb, "--dir", "home", *arguments)

    def qmgr(self, *lines):
        self.run("qmgr", "-a", stdin="\n".join(lines) + "\n")

    def sql(self, statements):
        database = self.folder / "home/db"
        words = "psql", "-XqAt", "--set=ON_ERROR_STOP=1", f"host={database} dbname=postgres"
        return self.run(*words, stdin=statements, user=database.owner())

    def pids(self):
        daemons = json.loads(self.quiver("status", "--json"))
        return {name: daemon["pid"] for name, daemon in daemons.items() if daemon}

    def folder_of(self, account):
        folder = self.folder / account.pw_name
        folder.mkdir(exist_ok=True)
        os.chown(folder, account.pw_uid, account.pw_gid)
        return folder


@contextlib.contextmanager
def site_folder():
    with tempfile.TemporaryDirectory(prefix="quiver-bench-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextlib.contextmanager
def quiver_site(*options):
    """They are those of `quiver up`."""
    with site_folder() as folder:
        path = f"{folder}/home/bin:{BUILD.resolve()}/bin:/usr/bin:/bin"
        site = Site(folder, {"PATH": path, "PBS_CONF_FILE": f"{folder}/home/pbs.conf"})
        try:
            site.quiver("up", *options)
            yield site
        finally:
            attempt(120, site.quiver, "down", "--kill")
