"""A cluster of each release is filled, and today's build carries on with it."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BIN, SOURCE, is_alive, needs_root
from hook_tools import install, notes
from hosts import Site
from job_tools import (
    UNTIL_GO,
    add_queue,
    held,
    record_types,
    release,
    subjob,
    submit_sh,
    written,
)
from stored_data import check_searches, differences, what_users_see

RELEASES = ["08daa37"]

pytestmark = [needs_root, pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture(params=RELEASES)
def released(request):
    """The programs of that commit. They are built once, and kept."""
    commit, folder = request.param, SOURCE / "build/releases" / request.param
    git = ["git", "-C", SOURCE]
    if subprocess.run([*git, "cat-file", "-e", commit], check=False).returncode:
        pytest.skip("needs the history in git")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        tree = subprocess.run([*git, "archive", commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=tree, check=True)
        for command in ["cmake", "-B", "build", "-G", "Ninja"], ["ninja", "-C", "build"]:
            subprocess.run(command, cwd=folder, check=True, umask=0o022)
    return folder / "build/bin"


@pytest.fixture
def old_site(released, homes, workdir, clusters):
    """Each host has programs of its own."""

    def programs_of(name):
        return Path(shutil.copytree(released, workdir / name / "bin"))

    folder = homes / f"upgrade-{workdir.name}"
    (folder / "new").mkdir(0o755, parents=True)
    folder.chmod(0o755)
    with contextlib.closing(Site(folder, workdir, programs_of)) as site:
        site.start(folder / "new")
        clusters.extend(site.hosts)
        yield site


def upgrade(host):
    """As a package manager does it: each file is replaced while the old one runs."""
    for program in BIN.iterdir():
        Path(shutil.copy(program, host.workdir / "newer")).replace(host.programs / program.name)
    host.down()
    host.up()


def output_of(head, job):
    """It has travelled to the home on the head."""
    name = Path(head.wait_finished(job)["Output_Path"]).name
    return (head.home_of() / name).read_text()


def configure(head):
    add_queue(head, "slow", "resources_max.mem=1gb", "max_run='[u:PBS_GENERIC=5]'")
    add_queue(head, "feed", "route_destinations=slow", kind="route")
    head.qmgr("create resource licence type=long,flag=q", "set node c2 comment='by the door'")
    head.qmgr("set server resources_available.licence=4")
    install(head, "stamp", "queuejob", "j.Account_Name = 'hooked'")
    install(head, "last", "execjob_epilogue", "note(j.id)")
    head.run("pbs_rsub", "-I30", "-N", "course", "-R", "206001010000", "-D", "3600", "-lselect=1")


def store_what_is_refused_today(head):
    """The release took these, and they must still load."""
    head.qmgr("create resource site type=string", "create resource pmem type=size")
    head.qmgr("create resource note type=string,flag=m")
    add_queue(head, "away", "route_destinations=workq@otherhead", kind="route")
    return [
        held(head, "-l", "mem=4000"),
        held(head, "-l", "nfilter=mem >= 64"),
        held(head, "-l", "site=here,pmem=1gb,soft_walltime=60"),
    ]


def make_history(head):
    ended = [
        submit_sh(head, "exit 3", "-l", "licence=1"),
        submit_sh(head, "true", "-l", "select=99||1"),
        submit_sh(head, "exit $PBS_ARRAY_INDEX", "-J", "0-1"),
        held(head),
    ]
    head.run("qdel", ended[-1])
    for job in ended:
        head.wait_finished(job)
    head.accounting(ended[2], until="E")


def test_a_full_cluster_carries_on(old_site, new_cluster):
    head, c1, c2 = old_site.head, old_site.c1, old_site.c2
    configure(head)
    make_history(head)
    odd = store_what_is_refused_today(head)
    text = f"echo $PPID > shepherd; {UNTIL_GO}; {c1.programs}/pbsdsh -n 1 -- hostname; exit 7"
    spread = submit_sh(head, text, "-lselect=1:vnode=c1+1:vnode=c2")
    deleted = submit_sh(head, "exec sleep 600")
    suspended = submit_sh(head, UNTIL_GO)
    array = submit_sh(head, f"{UNTIL_GO}; echo $PBS_ARRAY_INDEX", "-J", "1-4%2")
    for job in spread, deleted, suspended, subjob(array, 1), subjob(array, 2):
        head.accounting(job, until="S")
    head.run("qsig", "-s", "suspend", suspended)
    child = submit_sh(head, "echo child", "-W", f"depend=afternotok:{spread}")
    a_set = head.qsub("-h", "-lselect=99||1", "-lnfilter=ncpus > 1", "-vW=é", input="echo $W")
    routed = submit_sh(head, "true", "-h", "-q", "feed")
    shepherd = int(written(head, "shepherd"))
    head.qmgr("set server scheduling=false")
    head.quiver("backup", head.workdir / "saved")
    before, accounted = what_users_see(head), head.accounting()
    del before["configuration"]["resource/note"]["flag"]  # m, which never did anything
    for job in before["jobs"].values():
        for passing in "resources_used", "comment", "estimated", "mtime":
            if job["job_state"] != "F":
                job.pop(passing, None)

    # The server comes first, and works with the old agents meanwhile.
    upgrade(head)
    old_site.wait_connected()
    assert "\n".join(differences(what_users_see(head), before)) == ""
    check_searches(head)
    head.qmgr("set server scheduling=true")
    for node in "c1", "c2":
        assert output_of(head, submit_sh(head, "hostname", f"-lselect=vnode={node}")) == f"{node}\n"
    for host in old_site.login, c1, c2:
        upgrade(host)
    old_site.wait_connected()
    assert is_alive(shepherd)
    assert os.readlink(f"/proc/{shepherd}/exe").endswith(" (deleted)")

    head.run("qdel", deleted, *odd)
    head.run("qsig", "-s", "resume", suspended)
    head.run("qrls", a_set, routed)
    release(head)
    assert output_of(head, spread) == "c2\n"
    ends = [head.wait_finished(job) for job in (spread, deleted, suspended, routed)]
    assert [job["Exit_status"] for job in ends] == [7, 271, 0, 0]
    assert [job["run_count"] for job in ends] == [1] * 4
    assert [output_of(head, subjob(array, index)) for index in (1, 4)] == ["1\n", "4\n"]
    assert output_of(head, child) == "child\n"
    assert head.wait_finished(a_set)["job_set_member"] == 2
    assert output_of(head, a_set) == "é\n"
    assert head.job(held(head))["Account_Name"] == "hooked"
    assert notes(head).count(spread) == 2
    assert record_types(head, spread, until="E") == "QSE"
    assert head.accounting()[: len(accounted)] == accounted

    restored = new_cluster()
    restored.quiver("restore", head.workdir / "saved")
    (restored.home / "listen").unlink()
    restored.up()
    assert what_users_see(restored)["jobs"].keys() == before["jobs"].keys()


def test_a_run_from_before_is_preempted(old_site):
    """Its shepherd does not say that it has stopped the job."""
    head, whole = old_site.head, "-lselect=1:vnode=c1,place=excl"
    victim = submit_sh(head, f"echo $$ >pid; {UNTIL_GO}", whole)
    pid = int(written(head, "pid"))
    upgrade(head)
    old_site.wait_connected()
    entered = head.run("qattach", victim, "--", "true", check=False)
    assert entered.returncode == 255 and "started by an older release" in entered.stderr
    add_queue(head, "urgent", "Priority=200")
    head.qmgr("set sched preemptive_sched=true")
    state = submit_sh(head, f"cut -d' ' -f3 /proc/{pid}/stat", "-q", "urgent", whole)
    assert output_of(head, state) in ("T\n", "D\n")
    release(head)
    assert record_types(head, victim, until="E") == "QSzrE"


def test_an_old_agent_is_given_no_job_that_needs_a_signal(old_site):
    head = old_site.head
    upgrade(head)
    old_site.wait_connected()
    job = submit_sh(head, "true", "-lselect=1:vnode=c1,walltime=1:00:00", "-Wsignal=USR1@60")
    assert "needs a node whose agent has been upgraded" in head.wait_state(job, "H")["comment"]
    assert (
        output_of(head, submit_sh(head, "echo $PBS_WALLTIME", "-lselect=1:vnode=c1,walltime=90"))
        == "90\n"
    )
