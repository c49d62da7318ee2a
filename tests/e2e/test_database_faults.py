"""A database that lacks a right, or holds a damaged record."""

import pytest

from harness import is_alive, wait_until
from job_tools import TRUE, UNTIL_GO, held, output_of, problems, release, subjob, submit_sh, written
from stored_data import psql


def test_up_says_at_once_that_the_temp_right_is_missing(cluster, new_cluster):
    """The private database admits its own account alone, which then takes the lesser role."""
    psql(cluster, "-c", "create role lesser", "-c", "create database strict_site")
    rights = "revoke temp on database strict_site from public"
    psql(cluster, "-c", rights, "-c", "grant create on database strict_site to lesser")
    site = new_cluster()
    conninfo = f"host={cluster.home}/db dbname=strict_site options=-crole=lesser"
    try:
        refused = site.up("--db", conninfo, check=False, timeout=30)
        assert refused.returncode == 1
        assert "GRANT TEMP ON DATABASE strict_site" in refused.stderr
        psql(cluster, "-c", "grant temp on database strict_site to lesser")
        site.up()
    finally:
        site.down()
        psql(cluster, "-c", "drop database strict_site with (force)", "-c", "drop role lesser")


def test_too_few_connections_are_named(make_cluster, new_cluster):
    host, site = make_cluster(), new_cluster()
    psql(
        host, "-c", "create role few login connection limit 3", "-c", "create database d owner few"
    )
    (host.home / "db/data/pg_hba.conf").write_text("local all all trust\n")
    psql(host, "-c", "select pg_reload_conf()")
    conninfo = f"host={host.home}/db dbname=d user=few"
    wait_until(
        lambda: "needs 4 connections" in site.up("--db", conninfo, check=False).stderr, "a refusal"
    )
    psql(host, "-c", "alter role few connection limit 4")
    site.up()
    assert site.wait_finished(site.qsub("--", "/bin/true"))["Exit_status"] == 0

    pruner = "usename = 'few' and query ~ 'expired|file_summaries'"
    psql(host, "-c", "alter role few connection limit 3")
    psql(host, "-c", f"select pg_terminate_backend(pid) from pg_stat_activity where {pruner}")
    wait_until(lambda: "lacks a connection" in str(problems(site)), "status to name it")
    psql(host, "-c", "alter role few connection limit 4")
    wait_until(lambda: not problems(site), "nothing to be wrong")


@pytest.mark.parametrize("record", [r"\xc1", r"\x80"], ids=["garbage", "empty"])
def test_a_damaged_job_is_set_aside_and_reported(make_cluster, alice, record):
    cluster = make_cluster(["a:ncpus=4", "b:ncpus=4"])
    on_a, on_b = "-lselect=1:vnode=a", "-lselect=1:vnode=b"
    waiting = held(cluster, user=alice)
    running = submit_sh(cluster, f"echo $$ > pid; {UNTIL_GO}", on_a)
    array = submit_sh(cluster, UNTIL_GO, "-J", "1-2", on_a)
    child = submit_sh(cluster, "true", "-W", f"depend=afterany:{waiting}", user=alice)
    sound = submit_sh(cluster, "echo sound", "-h", on_b)
    for job in running, subjob(array, 1), subjob(array, 2):
        cluster.accounting(job, until="S")
    cluster.kill("server")
    psql(cluster, "-c", f"update quiver.job set record = '{record}' where id in (1, 2)")
    psql(cluster, "-c", f"update quiver.subjob set record = '{record}' where index = 1")
    cluster.up()

    cluster.run("qrls", sound)
    assert output_of(cluster, sound) == "sound\n"
    status = cluster.quiver("status", "--check", check=False)
    assert status.returncode == 1
    assert all(f"Job {n}.{cluster.server} is set aside" in status.stdout for n in (1, 2, 3))
    assert "damaged" in cluster.run("qstat", waiting, check=False).stderr
    assert cluster.job(child)["job_state"] == "H"
    assert cluster.run("qsub", "-W", f"depend=afterok:{array}", *TRUE, check=False).returncode != 0
    assert is_alive(int(written(cluster, "pid")))
    release(cluster)
    wait_until(lambda: cluster.nodes()["a"]["state"] == "free", "the runs to end")

    assert cluster.run("qdel", waiting, user=alice, check=False).returncode != 0
    cluster.run("qdel", waiting, running, array)
    cluster.kill("server")
    cluster.up()
    cluster.quiver("status", "--check")
    assert cluster.job(child)["job_state"] == "H"
    cluster.run("qrls", "-h", "s", child)
    assert cluster.wait_finished(child)["Exit_status"] == 0
