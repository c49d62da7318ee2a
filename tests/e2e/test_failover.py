"""Two heads on a PostgreSQL of the site's own, each on its own host."""

import contextlib
import glob
import os
import signal
import time
from pathlib import Path

import pytest

from harness import is_alive, needs_root, soak, wait_until
from hosts import PORT, Site
from job_tools import UNTIL_GO, number_of, release, submit_sh, written

pytestmark = needs_root

POSTGRES = Path(max(glob.glob("/usr/lib/postgresql/*/bin"), default=""))
SERVICE = {"user": "quiver", "cwd": "/"}
TAKEOVER_SECONDS = 10


class Database:
    def __init__(self, site, name, data):
        self.host, self.data = site.add(name), data
        self.conninfo = f"host={self.host.address} dbname=postgres"
        self.process = None

    def start(self):
        options = ["-D", self.data, "-h", self.host.address, "-k", ""]
        with (self.host.folder / "log").open("a") as log:
            self.process = self.host.spawn(
                POSTGRES / "postgres", *options, stdin=None, stdout=log, stderr=log, **SERVICE
            )
        wait_until(lambda: self.sql("select 1", check=False), "PostgreSQL")

    def sql(self, statement, check=True):
        result = self.host.run("psql", "-XAtc", statement, self.conninfo, check=check, **SERVICE)
        return result.stdout.strip()

    def crash(self):
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()


class Heads(Site):
    """`head`, `spare` with a standby, the compute node `c1`, and room for two databases."""

    def start(self, home):
        self.db = Database(self, "db", home / "db/data")
        self.replica = Database(self, "replica", home / "db/replica")
        with (self.db.data / "pg_hba.conf").open("a") as rules:
            print("host all all 10.77.0.0/24 trust", file=rules)
            print("host replication all 10.77.0.0/24 trust", file=rules)
        self.db.start()
        # The replica comes first, so that a server which would settle for it shows.
        self.conninfo = (
            f"host={self.replica.host.address},{self.db.host.address} dbname=postgres "
            "connect_timeout=2"
        )
        self.head = self.add("head")
        self.head.up(*self.options(self.head), "--node=head:ncpus=1")
        self.head.qmgr(f"set server managers = {self.head.manager}@*")
        self.c1, self.spare = self.join("c1"), self.join("spare", "--login")
        self.lasting = [self.head, self.spare, self.c1]
        assert (
            "standing by for head:"
            in self.spare.quiver("standby", *self.options(self.spare)).stdout
        )

    def options(self, host):
        return [f"--db={self.conninfo}", f"--listen={host.address}:{PORT}"]

    def wait_active(self, host):
        """Gives the seconds that it took."""
        began = time.monotonic()
        wait_until(lambda: host.pid("sched"), f"{host.name} to be active")
        return time.monotonic() - began

    def wait_standing_by(self, host):
        def forwards():
            status = host.quiver("status", check=False).stdout
            return "standing by for" in status and ", but" not in status

        wait_until(forwards, f"{host.name} to stand by")

    def close(self):
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(super().close)
            cleanup.callback(self.db.crash)
            cleanup.callback(self.replica.crash)
            for host in self.hosts[2:]:
                cleanup.callback(self.remove, host)


@pytest.fixture
def heads(homes, new_home, workdir, clusters):
    folder = homes / workdir.name
    folder.mkdir(0o755)
    with contextlib.closing(Heads(folder, workdir)) as site:
        site.start(new_home())
        clusters.extend(site.lasting)
        yield site


def start_job(host, node):
    """It notes each of its runs, and ends on `release`."""
    job = submit_sh(host, f"echo $$ >> {node}.runs; {UNTIL_GO}", "-l", f"select=1:host={node}")
    written(host, f"{node}.runs")
    return job


def check_ran_once(heads, host, jobs):
    release(host)
    for node, job in jobs.items():
        assert host.wait_finished(job)["Exit_status"] == 0
        assert len(written(host, f"{node}.runs").split()) == 1
        for head in heads.head, heads.spare:
            assert [record.type for record in head.accounting(job, until="E")] == ["Q", "S", "E"]


def test_a_standby_takes_over_and_the_old_head_stands_by(heads, alice):
    head, spare = heads.head, heads.spare
    jobs = {node: start_job(spare, node) for node in ("head", "c1")}
    assert all(job.endswith(".head") for job in jobs.values())
    head.kill("server")
    assert "standing by" not in head.up().stdout

    # `quiver down` finds a server by this lock, so it must hold while the standby starts anew.
    waiter = spare.spawn("flock", "--shared", spare.home / "run/server.pid", "true")
    head.kill("server")
    held = heads.c1.qsub("-h", "--", "true", user=alice)
    assert waiter.poll() is None
    assert "server_host = spare" in heads.c1.qmgr("list server").stdout
    assert "standing by for spare:" in head.up().stdout
    for host in head, spare:
        host.qmgr("set server fence_command = /bin/false", "unset server fence_command")
        assert "Unauthorized" in host.qmgr("create queue q", user=alice, check=False).stderr
    assert head.job(held)["job_state"] == "H"
    check_ran_once(heads, head, jobs)

    output = head.qsub("-l", "select=1:host=c1", "-o", "out", "--", "echo", "hello", user=alice)
    head.wait_finished(output)
    assert (head.home_of(alice) / "out").read_text() == "hello\n"

    spare.quiver("standby", "--off")
    waiter.communicate()
    heads.wait_active(head)
    assert list(spare.pids()) == ["mom:spare"]
    assert spare.job(held)["job_state"] == "H"


def test_a_restore_waits_until_both_heads_are_down_and_then_serves_both(heads):
    head, spare, saved = heads.head, heads.spare, heads.workdir / "saved"
    jobs = {"c1": start_job(head, "c1")}
    held = head.qsub("-h", "--", "true")
    head.accounting(jobs["c1"], until="S")
    head.quiver("backup", saved)
    lost = head.qsub("-h", "--", "true")
    head.down()
    heads.wait_active(spare)
    refusal = head.quiver("restore", "--replace", saved, check=False).stderr
    assert "a server is using the database" in refusal
    assert spare.job(lost)["job_state"] == "H"

    spare.down()
    head.quiver("restore", "--replace", saved)
    assert "the active one" in spare.up().stdout
    assert "standing by for spare:" in head.up().stdout
    assert head.run("qselect", "-s", "H").stdout.split() == [held]
    assert "restored from a backup" in head.job(held)["comment"]
    spare.down()
    spare.up()
    fresh = jobs["head"] = start_job(heads.c1, "head")
    assert number_of(fresh) > number_of(lost)
    check_ran_once(heads, head, jobs)


@soak
def test_a_frozen_head_writes_and_starts_nothing_when_it_wakes(heads):
    head, spare = heads.head, heads.spare
    jobs = {"c1": start_job(head, "c1")}
    held = submit_sh(head, "echo $$ >> head.runs", "-h", "-l", "select=1:host=head")
    os.kill(frozen := head.pid("server"), signal.SIGSTOP)
    try:
        with head.spawn("qrls", held) as late:
            assert heads.wait_active(spare) < TAKEOVER_SECONDS
            spare.run("qdel", held)
            heads.c1.run("qstat")
            os.kill(frozen, signal.SIGCONT)
            assert "finished" in late.communicate()[1]
    finally:
        os.kill(frozen, signal.SIGCONT)
    heads.wait_standing_by(head)
    check_ran_once(heads, head, jobs)
    assert not (head.workdir / "head.runs").exists()


@soak
def test_a_head_that_loses_only_the_database_lets_its_agents_go(heads):
    jobs = {node: start_job(heads.head, node) for node in ("head", "c1")}
    routes = [f"blackhole {each.host.address}" for each in (heads.db, heads.replica)]
    heads.head.namespaces.shell("\n".join(f"ip route add {route}" for route in routes))
    assert heads.wait_active(heads.spare) < TAKEOVER_SECONDS
    heads.c1.qsub("-h", "--", "true")
    heads.head.namespaces.shell("\n".join(f"ip route del {route}" for route in routes))
    heads.wait_standing_by(heads.head)
    check_ran_once(heads, heads.head, jobs)


@soak
def test_a_promoted_replica_has_everything_and_fails_over_too(heads):
    db, replica = heads.db, heads.replica
    copy = ["--write-recovery-conf", "--checkpoint=fast", "-D", replica.data, "-d", db.conninfo]
    replica.host.run(POSTGRES / "pg_basebackup", *copy, **SERVICE)
    replica.start()
    db.sql("alter system set synchronous_standby_names = '*'")
    db.sql("select pg_reload_conf()")
    wait_until(
        lambda: db.sql("select sync_state from pg_stat_replication") == "sync", "the replica"
    )
    heads.head.down()
    heads.wait_active(heads.spare)
    heads.head.up()

    jobs = {node: start_job(heads.head, node) for node in ("head", "c1")}
    held = [heads.c1.qsub("-h", "--", "true") for _ in range(20)]
    db.crash()
    wait_until(lambda: "serving nobody" in heads.spare.log("server"), "the lease to run out")
    assert all(is_alive(int(written(heads.head, f"{node}.runs"))) for node in jobs)
    replica.sql("select pg_promote()")
    held.append(heads.c1.qsub("-h", "--", "true"))

    hosts = heads.head, heads.spare
    active, other = wait_until(
        lambda: next((pair for pair in (hosts, hosts[::-1]) if not pair[1].pid("sched")), None),
        "one head to stand by",
    )
    active.kill("server")
    assert heads.wait_active(other) < TAKEOVER_SECONDS
    active.up()
    assert heads.c1.run("qselect", "-s", "H").stdout.split() == held
    check_ran_once(heads, other, jobs)


@soak
def test_a_standby_is_refused_what_could_not_work(heads):
    heads.db.sql("create database other")
    c1, (database, listen) = heads.c1, heads.options(heads.c1)
    for host, options, phrase in [
        (heads.head, [database, listen], "after `quiver join`"),
        (c1, [database], "both --db and --listen"),
        (c1, ["--off"], "has no standby"),
        (c1, [f"{database} dbname=other", listen], "not the database of the cluster"),
        (c1, [database, f"--listen={heads.head.address}:1"], "cannot listen"),
    ]:
        result = host.quiver("standby", *options, check=False)
        assert result.returncode != 0
        assert phrase in result.stderr
    c1.run("qstat")
    assert list(c1.pids()) == ["mom:c1"]
    stranger = heads.add("stranger").up(database, check=False)
    assert "is using this database" in stranger.stderr
