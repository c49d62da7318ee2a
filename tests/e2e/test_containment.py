"""Cpus, memory, GPUs and stray processes, with either version of cgroups and with none."""

import contextlib
import functools
import os
import re
import signal
import stat
from pathlib import Path

import pytest

from harness import is_alive, needs_root, sanitizer_options, wait_gone, wait_until
from job_tools import (
    UNTIL_GO,
    add_queue,
    cgroups_of,
    output_of,
    parent_of,
    process_state,
    release,
    submit_sh,
    written,
)

pytestmark = needs_root

# Each host is a mount namespace. Its own /run keeps other tests' jobs from claiming its cpus.
HOSTS = {
    "as it is": "true",
    "version 2 alone": "umount -a -t cgroup",
    "version 1 alone": "umount -a -t cgroup2",
    "no cgroups": "umount -a -t cgroup,cgroup2",
}
CPUS = sorted(os.sched_getaffinity(0))

# The kernel's zero, full and random stand in for three GPUs.
GPU_NUMBERS = [(1, 5), (1, 7), (1, 8)]

HOG = "dd if=/dev/urandom of=/dev/null bs=64M"


def up_on(cluster, host, *nodes, env=None):
    script = f'mount -t tmpfs none /run && {HOSTS[host]} && exec "$@"'
    up = [cluster.programs / "quiver", "up", "--dir", cluster.home]
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *up]
    variables = sanitizer_options("stderr") | (env or {})
    cluster.run(*command, *(f"--node={node}" for node in nodes), user="root", env=variables)


@pytest.fixture
def cluster_on(new_cluster, new_home, workdir):
    def make(host, *nodes, **options):
        cluster = new_cluster(new_home())
        for index, number in enumerate(GPU_NUMBERS):
            os.mknod(workdir / f"gpu{index}", stat.S_IFCHR | 0o666, os.makedev(*number))
        listing = f"# Three\n{workdir}/gpu0\n{workdir}/gpu1\nGPU-abc {workdir}/gpu2\n"
        (cluster.home / "gpus").write_text(listing)
        up_on(cluster, host, *nodes, **options)
        return cluster

    return make


def shown(cluster, node, attribute):
    lines = cluster.run("pbsnodes", node).stdout.splitlines()
    return dict(line.strip().split(" = ", 1) for line in lines if " = " in line)[attribute]


def enforced(cluster, node="n"):
    return dict(pair.split(":") for pair in shown(cluster, node, "containment").split(","))


def need_cgroup(cluster, purpose):
    if not enforced(cluster)[purpose].startswith("cgroup"):
        pytest.skip(f"this host has no cgroup for {purpose}")


def start(cluster, name, *options, first="true"):
    """Gives the id and the pid of a job that runs until `release`."""
    job = submit_sh(cluster, f"{first}; echo $$ >{name}; {UNTIL_GO}", *options)
    return job, int(written(cluster, name))


@pytest.mark.parametrize("host", ["as it is", "no cgroups"])
def test_overrunning_memory_ends_that_job_alone(cluster_on, host):
    cluster = cluster_on(host, "n:ncpus=4096")
    capped, capped_pid = start(cluster, "capped", "-l", "mem=100mb")
    free, free_pid = start(cluster, "free", first=f"{HOG} count=1")
    scores = [int(Path(f"/proc/{pid}/oom_score_adj").read_text()) for pid in (capped_pid, free_pid)]
    assert scores[0] < scores[1] == 1000

    hog = submit_sh(cluster, f"{HOG}; {UNTIL_GO}", "-l", "select=2:mem=16mb")
    job = cluster.wait_finished(hog)
    assert job["Exit_status"] == -27
    assert job["comment"].endswith("and exceeded resource mem")
    assert int(job["resources_used"]["mem"].removesuffix("kb")) >= 32768
    errors = output_of(cluster, hog, "Error_Path")
    assert errors.endswith("=>> PBS: job killed: mem exceeded limit 32768kb\n")

    release(cluster)
    assert [cluster.wait_finished(job)["Exit_status"] for job in (capped, free)] == [0, 0]


def test_the_cache_of_files_does_not_count_as_overrunning(cluster):
    text = "dd if=/dev/zero of=$TMPDIR/big bs=1M count=48 oflag=dsync"
    job = cluster.wait_finished(submit_sh(cluster, text, "-l", "mem=24mb"))
    assert job["Exit_status"] == 0


def test_a_tiny_limit_still_lets_a_job_start(cluster):
    assert output_of(cluster, submit_sh(cluster, "echo ran", "-l", "mem=1kb")) == "ran\n"


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two cpus")
@pytest.mark.parametrize("host", ["as it is", "no cgroups"])
def test_nodes_of_one_host_share_out_its_cpus(cluster_on, host):
    rest = len(CPUS) - 1
    cluster = cluster_on(host, "n:ncpus=1", f"m:ncpus={rest}", "o:ncpus=1", "big:ncpus=4096")
    assert enforced(cluster, "big")["ncpus"] == "none"
    _, pretending = start(cluster, "a", "-l", "select=1:ncpus=1:host=big")
    first, one = start(cluster, "b", "-l", "select=1:ncpus=1:host=n")
    _, others = start(cluster, "c", "-l", f"select=1:ncpus={rest}:host=m")
    _, surplus = start(cluster, "d", "-l", "select=1:ncpus=1:host=o")
    own = os.sched_getaffinity(one)
    assert len(own) == 1
    assert os.sched_getaffinity(others) == set(CPUS) - own
    assert os.sched_getaffinity(pretending) == os.sched_getaffinity(surplus) == set(CPUS)

    cluster.run("qdel", first)
    widen = f"taskset -pc {','.join(map(str, CPUS))} $$"
    _, heir = start(cluster, "e", "-l", "select=1:ncpus=1:host=n", first=widen)
    held = enforced(cluster)["ncpus"] != "affinity"
    assert os.sched_getaffinity(heir) == (own if held else set(CPUS))


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two cpus")
@pytest.mark.parametrize("host", ["as it is", "no cgroups"])
def test_a_suspended_job_gives_up_its_cpus_and_resumes_on_free_ones(cluster_on, host):
    cluster = cluster_on(host, "n:ncpus=2")
    cluster.qmgr("set sched preemptive_sched=true")
    add_queue(cluster, "urgent", "Priority=200")
    first, _ = start(cluster, "a", "-q", "urgent")
    victim, pid = start(cluster, "b")
    own = os.sched_getaffinity(pid)
    _, heir = start(cluster, "c", "-q", "urgent")
    assert len(own) == 1 and os.sched_getaffinity(heir) == own
    cluster.run("qdel", first)
    cluster.wait_state(victim, "R")
    wait_until(lambda: os.sched_getaffinity(pid) != own, "the move to another cpu")
    assert len(os.sched_getaffinity(pid)) == 1


def start_on_gpus(cluster, name, select):
    """Gives the job, its two variables, and the GPUs that it can open."""
    probe = "for i in 0 1 2; do true <gpu$i && printf $i; done"
    text = f'echo "$CUDA_VISIBLE_DEVICES|${{PBS_GPUS-unset}}|$({probe})" >{name}; {UNTIL_GO}'
    job = submit_sh(cluster, text, "-l", f"select={select}", "-v", "CUDA_VISIBLE_DEVICES=7")
    return job, written(cluster, name)


@pytest.mark.parametrize("host", ["as it is", "version 2 alone"])
def test_gpus_are_given_once_and_closed_to_others(cluster_on, host):
    cluster = cluster_on(host, "n:ncpus=4096", "m:ncpus=4096")
    need_cgroup(cluster, "ngpus")
    assert shown(cluster, "n", "resources_available.ngpus") == "3"
    assert start_on_gpus(cluster, "none", "1:host=n")[1] == "||"
    first, seen = start_on_gpus(cluster, "first", "1:ngpus=1:host=n")
    assert seen == "0|0|0"

    cluster.kill("mom:n")
    up_on(cluster, host)
    assert start_on_gpus(cluster, "second", "1:ngpus=1:host=n")[1] == "0|1|1"
    cluster.run("qdel", first)
    cluster.wait_finished(first)
    assert start_on_gpus(cluster, "third", "2:ngpus=1:host=m")[1] == "0,1|0,2|02"

    refused = submit_sh(cluster, "true", "-l", "select=1:ngpus=1:host=n")
    wait_until(lambda: "of the host's 3 are free" in cluster.log("mom.n"), "the refusal")
    assert cluster.job(refused)["job_state"] != "F"


def test_a_node_without_devices_numbers_its_own_gpus(make_cluster):
    cluster = make_cluster(["n:ncpus=4096:ngpus=2", "m:ncpus=4096:ngpus=2"])
    if enforced(cluster)["ngpus"] != "environment":
        pytest.skip("this host has GPUs")
    for name, node, expected in [("a", "n", "0"), ("b", "m", "0"), ("c", "n", "1")]:
        seen = start_on_gpus(cluster, name, f"1:ngpus=1:host={node}")[1]
        assert seen == f"{expected}|{expected}|"


def test_a_bad_list_of_gpus_stops_the_agent(new_cluster, new_home):
    cluster = new_cluster(new_home())
    (cluster.home / "gpus").write_text("/etc/passwd\n")
    assert "gpus: /etc/passwd is not a character device" in cluster.up(check=False).stderr


def test_pbsnodes_says_what_is_left_without_cgroups(cluster_on):
    cluster = cluster_on("no cgroups", "n:ncpus=1")
    means = "processes:subreaper,mem:polling,ncpus:affinity,ngpus:environment"
    assert shown(cluster, "n", "containment") == means
    assert start_on_gpus(cluster, "seen", "1:ngpus=3")[1] == "0,1,GPU-abc|0,1,2|012"


# It leaves its session, its parent and its environment behind.
RUNAWAY = "(setsid env -i sh -c 'echo $$ >runaway; exec sleep 600' &)"


@pytest.mark.parametrize(
    ("host", "end"),
    [
        ("as it is", "by itself"),
        ("as it is", "shepherd killed"),
        ("as it is", "everything killed"),
        ("version 1 alone", "shepherd killed"),
    ],
)
def test_nothing_is_left_of_a_job(cluster_on, host, end):
    cluster = cluster_on(host, "n:ncpus=1")
    need_cgroup(cluster, "processes")
    job, top = start(cluster, "top", "-l", "select=1:mem=100mb:ngpus=1", first=RUNAWAY)
    runaway, shepherd, folders = int(written(cluster, "runaway")), parent_of(top), cgroups_of(top)
    assert folders
    assert cgroups_of(runaway) == folders
    assert not set(cgroups_of(shepherd)) & set(folders)
    variables = Path(f"/proc/{top}/environ").read_text()
    tmpdir = Path(re.search("\0TMPDIR=([^\0]*)", variables)[1])
    (tmpdir / "file").touch()

    if end == "by itself":
        release(cluster)
        cluster.wait_finished(job)
    elif end == "shepherd killed":
        os.kill(shepherd, signal.SIGKILL)
        wait_until(lambda: not any(map(Path.exists, folders)), "the cgroup to go")
    else:
        cluster.kill("mom:n")
        os.kill(shepherd, signal.SIGKILL)
        wait_gone(shepherd)
        cluster.down("--kill")
    assert not is_alive(runaway)
    assert not any(map(Path.exists, folders))
    wait_until(lambda: not tmpdir.exists(), "TMPDIR to go")


@contextlib.contextmanager
def delegating(folder, name, cluster_on, host):
    """Gives a cluster whose jobs go beneath a new cgroup, which it must leave empty."""
    with contextlib.ExitStack() as cleanup:
        folder.mkdir()
        cleanup.callback(folder.rmdir)
        cluster = cluster_on(host, "n:ncpus=4096", env={"QUIVER_CGROUP": name})
        cleanup.callback(cluster.down, "--kill")
        yield cluster


def test_jobs_go_beneath_the_cgroup_that_was_delegated(cluster_on):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [fields[1] for fields in mounts if fields[2] == "cgroup2" and fields[3][:2] == "rw"]
    if not roots:
        pytest.skip("this host has no cgroups of version 2")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip().rstrip("/")
    name = f"{own}/delegated-{os.getpid()}"
    delegated = Path(roots[0] + name)
    with delegating(delegated, name, cluster_on, "version 2 alone") as cluster:
        _, top = start(cluster, "top")
        assert [folder.parent for folder in cgroups_of(top)] == [delegated]


def test_cpu_time_that_no_parent_waits_for_is_counted(cluster):
    if not enforced(cluster, "n1")["processes"].startswith("cgroup"):
        pytest.skip("this host has no cgroup")
    program = (
        "import os, signal, time\n"
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)\n"
        "if os.fork() == 0:\n"
        "    while time.process_time() < 1: pass\n"
        "else:\n"
        "    os.wait()\n"
    )
    job = cluster.qsub("--", "/usr/bin/python3", "-c", program)
    assert cluster.wait_finished(job)["resources_used"]["cput"] == "00:00:01"


def test_tasks_on_another_node_are_held_to_its_share(make_cluster):
    cluster = make_cluster(["n:ncpus=4096", "m:ncpus=4096:ngpus=1"])
    select = "select=1:mem=1gb:host=n+1:mem=32mb:ngpus=1:host=m"
    task = f"pbsdsh -n 1 -- /bin/sh -c 'echo $PBS_GPUS >$0/seen; {HOG}' $PWD"
    job = cluster.wait_finished(submit_sh(cluster, f"{task}; {UNTIL_GO}", "-V", "-l", select))
    assert (written(cluster, "seen"), job["Exit_status"]) == ("0", -27)
    assert "exceeded resource mem" in job["comment"]


def test_an_uncapped_job_goes_first_when_the_node_runs_out(cluster_on):
    own = Path("/proc/self/cgroup").read_text().partition(":memory:")[2].partition("\n")[0]
    name = f"{own.rstrip('/')}/small-{os.getpid()}"
    small = Path(f"/sys/fs/cgroup/memory{name}")
    if not own or not os.access(small.parent, os.W_OK):
        pytest.skip("this host has no memory controller of version 1")
    with delegating(small, name, cluster_on, "as it is") as cluster:
        (small / "memory.limit_in_bytes").write_text("100M")
        (small / "memory.swappiness").write_text("0")
        holder = "import time; data = b'x' * (40 << 20); print(flush=True); time.sleep(600)"
        free = submit_sh(cluster, f'exec /usr/bin/python3 -c "{holder}" >holding')
        written(cluster, "holding")
        capped = submit_sh(cluster, f"{HOG} count=1", "-l", "mem=1gb")
        assert cluster.wait_finished(capped)["Exit_status"] == 0
        victim = cluster.wait_finished(free)
        assert victim["Exit_status"] == 256 + signal.SIGKILL
        assert "its node ran out of memory" in victim["comment"]


def test_a_suspended_job_keeps_its_gpus_and_nothing_else(make_cluster):
    cluster = make_cluster(["n:ncpus=2:ngpus=1"])
    first, _ = start_on_gpus(cluster, "first", "1:ncpus=2:ngpus=1")
    cluster.accounting(first, until="S")
    second = submit_sh(cluster, "true", "-l", "select=1:ngpus=1")
    whole_node = "select=1:ncpus=2,place=excl,walltime=60"
    cluster.run("qsig", "-s", "suspend", first)
    for _ in range(2):
        cluster.wait_finished(submit_sh(cluster, "true", "-l", whole_node))
        assert shown(cluster, "n", "resources_assigned.ngpus") == "1"
        assert cluster.job(second)["job_state"] == "Q"
        assert "ngpus" in cluster.job(second)["comment"]
        cluster.kill("server")
        cluster.up()
    cluster.run("qsig", "-s", "resume", first)
    assert shown(cluster, "n", "resources_assigned.ngpus") == "1"
    cluster.run("qsig", "-s", "suspend", first)
    cluster.run("qdel", first)
    assert cluster.wait_finished(second)["run_count"] == 1
    assert shown(cluster, "n", "resources_assigned.ngpus") == "0"


def peak_mb(cluster, job):
    found = cluster.wait_finished(job)
    assert found["Exit_status"] == 0
    mem, vmem = (int(found["resources_used"][name][:-2]) >> 10 for name in ("mem", "vmem"))
    assert vmem >= mem
    return mem


def four_at_once(cluster, seconds, *options):
    """They share 50 MB, have 50 MB each besides, and end that long after the last has got it."""
    program = (
        "import multiprocessing as mp, os, time\n"
        "shared, all_there = b'x' * (50 << 20), mp.Barrier(4)\n"
        "def hold():\n"
        f"    own = b'x' * (50 << 20); all_there.wait(); time.sleep({seconds})\n"
        "for _ in range(4): mp.Process(target=hold).start()\n"
    )
    return cluster.qsub(*options, "--", "/usr/bin/python3", "-c", program)


def test_the_peak_of_memory_misses_no_spike_and_is_enough_to_run_again(cluster):
    if not enforced(cluster, "n1")["mem"].startswith("cgroup"):
        pytest.skip("this host has no cgroup for mem")
    spike = peak_mb(cluster, four_at_once(cluster, 0))
    assert 245 < spike < 300
    peak_mb(cluster, four_at_once(cluster, 0, "-l", f"mem={spike * 12 // 10}mb"))

    crowd = "for i in $(seq 200); do sleep 1 & done; wait"
    limit = peak_mb(cluster, submit_sh(cluster, crowd)) * 12 // 10
    peak_mb(cluster, submit_sh(cluster, crowd, "-l", f"mem={limit}mb"))

    write = "dd if=/dev/zero bs=1M count=100 of="
    assert peak_mb(cluster, submit_sh(cluster, f"{write}$TMPDIR/a; rm $TMPDIR/a")) < 20
    assert peak_mb(cluster, submit_sh(cluster, f"{write}$TMPDIR/a")) < 20
    shm = f"/dev/shm/{cluster.workdir.name}"
    try:
        assert 100 <= peak_mb(cluster, submit_sh(cluster, write + shm)) < 120
    finally:
        Path(shm).unlink(missing_ok=True)


def test_polling_adds_up_short_processes_and_counts_shared_pages_once(cluster_on):
    cluster = cluster_on("no cgroups", "n:ncpus=4096")
    assert 245 < peak_mb(cluster, four_at_once(cluster, 2)) < 300


COUNTER = "echo $$ > pid; while :; do echo >> count; sleep 0.01; done"


def suspend(cluster, *options):
    job = submit_sh(cluster, COUNTER, *options)
    pid = int(written(cluster, "pid"))
    cluster.wait_state(job, "R")
    cluster.run("qsig", "-s", "suspend", job, user="root")
    wait_until(lambda: process_state(pid) in "TD", "the job to stop")
    return job, pid


def is_frozen(pid):
    files = [
        folder / name for folder in cgroups_of(pid) for name in ("cgroup.events", "freezer.state")
    ]
    return any(re.search("frozen 1|FROZEN", file.read_text()) for file in files if file.exists())


@pytest.mark.parametrize("host", ["as it is", "version 1 alone"])
def test_a_suspended_job_stays_frozen_and_can_still_be_ended(cluster_on, host):
    cluster = cluster_on(host, "n:ncpus=4096")
    need_cgroup(cluster, "processes")
    count = cluster.workdir / "count"
    for end, status in [("qdel", 271), ("qsig", 265), ("shepherd", -4), ("down", None)]:
        (cluster.workdir / "pid").unlink(missing_ok=True)
        job, pid = suspend(cluster, "-r", "n")
        wait_until(functools.partial(is_frozen, pid), "the job to be frozen")
        before = count.stat().st_size
        cluster.wait_finished(submit_sh(cluster, f"kill -CONT -{pid}; sleep 0.1"))
        assert count.stat().st_size == before
        if end == "qdel":
            cluster.run("qdel", job)
        elif end == "qsig":
            cluster.run("qsig", "-s", "KILL", job)
        elif end == "shepherd":
            os.kill(parent_of(pid), signal.SIGKILL)
        else:
            cluster.down("--kill")
        wait_gone(pid)
        assert not status or cluster.wait_finished(job)["Exit_status"] == status


def test_without_a_freezer_a_job_that_is_continued_pays_for_it(cluster_on):
    cluster = cluster_on("no cgroups", "n:ncpus=4096")
    job, pid = suspend(cluster, "-l", "walltime=600")
    os.kill(pid, signal.SIGCONT)
    wait_until(lambda: process_state(pid) == "T", "the job to be stopped again")
    cluster.run("qalter", "-l", "walltime=1", job, user="root")
    submit_sh(cluster, f"while kill -CONT -{pid}; do sleep 0.01; done")
    assert cluster.wait_finished(job)["Exit_status"] == -29
