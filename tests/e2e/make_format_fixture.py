#!/usr/bin/python3
"""usage: make_format_fixture.py FOLDER

Makes a fixture for test_formats.py with the build that QUIVER_BUILD names. Run it as root, once for
each release that changes a stored format. It works in namespaces of its own, so that the fixture
holds no name or path of this machine.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BIN, Cluster, wait_until
from job_tools import UNTIL_GO, release, submit_sh
from stored_data import what_users_see

DISGUISE = """
hostname head
mount -t tmpfs -o mode=755 none /mnt
mkdir /mnt/bin /mnt/work /mnt/reports
mount --bind "$0" /mnt/bin
echo 00000000-0000-0000-0000-000000000000 > /mnt/boot_id
mount --bind /mnt/boot_id /proc/sys/kernel/random/boot_id
exec "$@"
"""
HOOK = "import pbs\npbs.event().job.Account_Name = 'hooked'\n"
AWAY = "-lselect=1:vnode=away"


def configure(cluster):
    (cluster.workdir / "hook.py").write_text(HOOK)
    cluster.qmgr(
        "set server job_history_duration=876000:00:00,max_run='[u:PBS_GENERIC=50]'",
        "create resource licence type=long,flag=q",
        "set server resources_available.licence=4",
        "create queue slow queue_type=e,enabled=t,resources_max.mem=1gb",
        "set queue slow max_queued='[o:PBS_ALL=20]'",
        "create queue feed queue_type=r,enabled=t,route_destinations=slow",
        "set node here comment='by the door'",
        "create hook stamp event=queuejob",
        "import hook stamp application/x-python default hook.py",
    )
    cluster.run("pbs_rsub", "-N", "course", "-R", "206001010000", "-D", "3600", "-lselect=1")


def make_history(cluster):
    ended = [
        cluster.qsub("-N", "script", "-v", "WORD=é", input="echo $WORD"),
        submit_sh(cluster, "exit 3", "-l", "licence=1"),
        submit_sh(cluster, "true", "-l", "select=" + "99||" * 15 + "1"),
        submit_sh(cluster, "exit $PBS_ARRAY_INDEX", "-J", "0-1"),
        submit_sh(cluster, "true", "-h"),
    ]
    cluster.run("qdel", ended[-1])
    for job in ended:
        cluster.wait_finished(job)


def make_running(cluster):
    """On a node whose agent is not started when the fixture is opened, so they stay as they are."""
    running, suspended = (submit_sh(cluster, "exec sleep 600", AWAY) for _ in range(2))
    spread = submit_sh(cluster, "exec sleep 600", f"{AWAY}+1:vnode=beyond")
    array = submit_sh(cluster, "exec sleep 600", AWAY, "-J", "1-9:2%2")
    for job in running, suspended, spread, array.replace("[]", "[1]"), array.replace("[]", "[3]"):
        cluster.accounting(job, until="S")
    cluster.run("qsig", "-s", "suspend", suspended)
    cluster.run("qdel", array.replace("[]", "[7]"))
    return running


def make_waiting(cluster, parent):
    for options in [
        [],
        ["-h", "-J", "1-3"],
        ["-a", "206001020304"],
        ["-h", "-q", "feed"],
        ["-W", f"depend=afterok:{parent}"],
        ["-L", "select=2:ncpus=2,walltime=60", "-L", "select=1,after=9"],
        ["-l", "nfilter=model == 'epyc'", "-N", "filtered"],
    ]:
        submit_sh(cluster, "true", *options)


def fill(cluster):
    """Gives the id of the job whose end is in the spool alone, and what users see."""
    cluster.start(["here:ncpus=8:mem=8gb:model=epyc", "away:ncpus=8:mem=8gb", "beyond:mem=8gb"])
    configure(cluster)
    make_history(cluster)
    parent = make_running(cluster)
    spooled = submit_sh(cluster, f"{UNTIL_GO}; exit 42", "-lselect=1:vnode=here")
    cluster.accounting(spooled, until="S")
    cluster.qmgr("set server scheduling=false")
    make_waiting(cluster, parent)
    cluster.down()
    (cluster.home / "nodes").write_text("here:ncpus=8:mem=8gb:model=epyc\n")
    cluster.up()
    seen = what_users_see(cluster)
    cluster.down()
    return spooled, seen


def without_cgroups(record):
    """Blots out where this machine keeps its cgroups, and keeps every length."""
    parents = rb"(?<=/sys/fs/cgroup/)[\w/.@-]+(?=/quiver\.)"
    return re.sub(parents, lambda found: b"x" * len(found[0]), record)


def make(folder):
    cluster = Cluster("/mnt/quiver", "/mnt/work", programs=Path("/mnt/bin"))
    cluster.manager = "root"
    os.environ["TZ"] = "UTC"
    try:
        spooled, seen = fill(cluster)
        release(cluster)
        (record,) = cluster.home.glob("mom_priv/here/runs/[0-9]*")
        wait_until(lambda: b"run.ended" in record.read_bytes(), "the spooled run to end")
        (folder / "spool/runs").mkdir(parents=True)
        (folder / "spool/runs" / record.name).write_bytes(without_cgroups(record.read_bytes()))
        shutil.copyfile(record.parent.parent / "epoch", folder / "spool/epoch")
        cluster.quiver("backup", folder / "backup")
        (folder / "backup").chmod(0o644)
    finally:
        (cluster.home / "nodes").write_text("here\naway\nbeyond\n")
        cluster.down("--kill")
    del seen["jobs"][spooled], seen["members"][spooled]
    lines = [record.line for record in cluster.accounting()]
    expected = {"spooled": spooled, "seen": seen, "accounting": lines}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--disguised"]:
        make(Path(sys.argv[2]).resolve())
    elif len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit(f"{__doc__}\nFOLDER must not exist yet.")
    else:
        again = [sys.executable, __file__, "--disguised", sys.argv[1]]
        unshare = ["unshare", "--uts", "--mount", "sh", "-ec", DISGUISE, BIN]
        sys.exit(subprocess.run([*unshare, *again], check=False).returncode)
