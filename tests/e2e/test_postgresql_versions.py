"""A host whose PostgreSQL changes under a cluster. ./run test slow fetches a newer one."""

import contextlib
import os
from pathlib import Path

import pytest

from harness import SOURCE, Cluster, needs_root
from hosts import Namespaces
from job_tools import UNTIL_GO, held, output_of, release, submit_sh
from stored_data import psql

INSTALLED = Path("/usr/lib/postgresql")
NEWER = SOURCE / "build/postgresql"


def test_up_names_the_version_that_the_data_needs(new_cluster, new_home):
    cluster = new_cluster(new_home())
    (cluster.home / "db/data/PG_VERSION").write_text("11\n")
    refused = cluster.up(check=False).stderr
    assert "needs PostgreSQL 11" in refused
    assert "quiver upgrade-db" in refused


def test_a_new_database_is_sized_for_many_jobs_and_the_admin_has_the_last_word(cluster):
    shown = psql(cluster, "-c", "show max_wal_size", "-c", "show shared_buffers")
    assert shown.split() == ["4GB", "64MB"]


@pytest.fixture
def host(workdir, monkeypatch):
    """Every command runs in a mount namespace, with the old version in `old/`, and no pg_config."""
    if not NEWER.exists():
        pytest.skip("needs micromamba, to fetch a newer PostgreSQL")
    spawn = Cluster.spawn
    with contextlib.closing(Namespaces("--mount")) as private:
        old = max(os.listdir(INSTALLED))
        private.shell(
            f"mkdir {workdir}/old; mount --bind {INSTALLED}/{old} {workdir}/old\n"
            f"mount -t tmpfs -o mode=755 none {INSTALLED}; cd {INSTALLED}; mkdir {old} 18\n"
            f"mount --bind {workdir}/old {old}\n"
            "mount --bind /bin/false /usr/bin/pg_config"
        )

        def spawn_inside(cluster, *command, user=None, **options):
            inside = private.entry(f"--wd={workdir}") if user == "root" else []
            return spawn(cluster, *inside, *command, user=user, **options)

        monkeypatch.setattr(Cluster, "spawn", spawn_inside)
        private.install_newer = lambda: private.shell(f"mount --bind {NEWER} {INSTALLED}/18")
        private.remove_old = lambda: private.shell(f"umount -l {INSTALLED}/{old}")
        private.reinstall_old = lambda: private.shell(f"mount -B {workdir}/old {INSTALLED}/{old}")
        yield private


def version_of(cluster):
    return (cluster.home / "db/data/PG_VERSION").read_text().strip()


@needs_root
@pytest.mark.slow
def test_the_data_moves_to_a_newer_version_under_a_running_job(host, make_cluster):
    cluster = make_cluster()
    running = submit_sh(cluster, f"{UNTIL_GO}; echo done")
    waiting = held(cluster)
    cluster.accounting(running, until="S")
    before = cluster.job(waiting), cluster.configuration()
    host.install_newer()
    assert "quiver down" in cluster.quiver("upgrade-db", check=False).stderr
    cluster.down()
    host.remove_old()
    needed = f"needs PostgreSQL {version_of(cluster)}"
    assert needed in cluster.up(check=False).stderr
    assert needed in cluster.quiver("upgrade-db", check=False).stderr

    host.reinstall_old()
    # As an attempt that was cut short leaves it.
    (cluster.home / "db").rename(cluster.home / "db_upgrading")
    assert "did not finish" in cluster.up(check=False).stderr
    cluster.quiver("upgrade-db")
    host.remove_old()
    cluster.up()
    assert version_of(cluster) == "18"
    assert (cluster.job(waiting), cluster.configuration()) == before
    release(cluster)
    assert output_of(cluster, running) == "done\n"


@needs_root
@pytest.mark.slow
def test_a_backup_restores_into_its_own_version_and_a_later_one(host, make_cluster, new_cluster):
    cluster, site = make_cluster(), make_cluster()
    job = held(cluster)
    cluster.quiver("backup", "saved")
    cluster.down()
    psql(site, "-c", "create database older")
    host.install_newer()
    on_older = new_cluster()
    on_older.quiver("restore", "--db", f"host={site.home}/db dbname=older", "saved")
    on_older.up()
    assert on_older.run("qselect").stdout.split() == [job]
    for each in on_older, site:
        each.down()

    host.remove_old()
    cluster.quiver("restore", "--replace", "saved")
    cluster.up()
    assert version_of(cluster) == "18"
    assert cluster.run("qselect").stdout.split() == [job]
