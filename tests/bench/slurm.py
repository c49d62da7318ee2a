"""A private Slurm on loopback, set up for short jobs as its high-throughput guide advises."""

import contextlib
import os
import shutil
import socket
import subprocess

from figures import attempt, wait_until
from site_under_test import Site, site_folder

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PORT = 16817


def is_usable():
    programs = "munged", "slurmctld", "slurmd", "sbatch"
    return os.geteuid() == 0 and all(shutil.which(name, path=PATH) for name in programs)


def release():
    """Such as "Slurm 22.05.8"."""
    words = shutil.which("slurmctld", path=PATH), "-V"
    return "Slurm " + subprocess.check_output(words, text=True).split()[-1]


def settings(folder, slots):
    host = socket.gethostname().partition(".")[0]
    return {
        "ClusterName": "bench",
        "SlurmUser": "root",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": PORT,
        "SlurmdPort": PORT + 1,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        **{f"{name}PidFile": folder / f"{name}.pid" for name in ("Slurmctld", "Slurmd")},
        **{f"{name}Debug": "error" for name in ("Slurmctld", "Slurmd")},
        "MailProg": "/bin/true",
        "ProctrackType": "proctrack/pgid",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerType": "sched/builtin",
        "SchedulerParameters": f"batch_sched_delay=0,default_queue_depth={slots + 100}",
        # The end of an epilog starts a scheduling pass; without one, cpus wait for a tick.
        "Epilog": "/bin/true",
        "MaxJobCount": 1_000_000,
        "MaxArraySize": 100_001,
        "MinJobAge": 2,
        "MessageTimeout": 60,
        "SlurmdParameters": "config_overrides",
        "NodeName": f"n0 NodeHostname={host} NodeAddr=127.0.0.1 CPUs={slots}",
        "PartitionName": "all Nodes=n0 Default=YES MaxTime=INFINITE State=UP",
    }


@contextlib.contextmanager
def daemon(site, *command):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, env=site.environment | {"HWLOC_COMPONENTS": "-x86"}, **quiet
    ) as process:
        try:
            yield
        finally:
            process.terminate()
            attempt(20, process.wait)
            process.kill()


@contextlib.contextmanager
def slurm_site(slots):
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        raise OSError("Slurm would listen beyond loopback: the host name is not 127.0.0.1")
    with site_folder() as folder, contextlib.ExitStack() as daemons:
        site = Site(folder, {"PATH": PATH, "SLURM_CONF": f"{folder}/slurm.conf"})
        lines = (f"{name}={value}\n" for name, value in settings(folder, slots).items())
        (folder / "slurm.conf").write_text("".join(lines))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "spool").mkdir()
        (folder / "munge.key-file").touch(0o600)
        (folder / "munge.key-file").write_bytes(os.urandom(128))
        files = (
            f"--{n}={folder}/munge.{n}" for n in ("key-file", "socket", "pid-file", "seed-file")
        )
        munged = "munged", "--foreground", "--num-threads=10", "--origin=127.0.0.1", *files
        daemons.enter_context(daemon(site, *munged))
        wait_until((folder / "munge.socket").exists)
        daemons.enter_context(daemon(site, "slurmctld", "-D", "-c"))
        daemons.enter_context(daemon(site, "slurmd", "-D", "-c", "-N", "n0"))
        wait_until(lambda: site.run("sh", "-c", "sinfo -ho %t 2>/dev/null || :") == "idle\n", 0.2)
        try:
            yield site
        finally:
            attempt(30, site.run, "scancel", "--quiet", "--partition=all")
