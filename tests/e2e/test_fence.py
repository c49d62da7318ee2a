"""The database itself stops a stale server's batch, and takes a repeated one once."""

from harness import wait_gone, wait_until
from job_tools import record_types, submit_sh
from stored_data import psql, psql_command


def waiting_backend(cluster, event):
    query = (
        f"select pid from pg_stat_activity where wait_event = '{event}' and query ~ 'batch\\(\\$1'"
    )
    return wait_until(lambda: psql(cluster, "-c", query).strip(), f"a batch to wait for {event}")


def test_a_batch_that_is_under_way_at_a_takeover_writes_and_starts_nothing(make_cluster):
    cluster = make_cluster()
    job = submit_sh(cluster, "touch ran", "-h")
    server = cluster.pid("server")
    stored = ["-c", "select sequence from quiver.writer", "-c", "table quiver.job"]
    before = psql(cluster, *stored)
    with cluster.spawn(*psql_command(cluster), user=(cluster.home / "db").owner()) as successor:
        # Only the epoch changes, so the batch's sequence number is the right one.
        successor.stdin.write(
            "begin; update quiver.writer set epoch = epoch + 1 returning epoch;\n"
        )
        successor.stdin.flush()
        assert successor.stdout.readline()
        with cluster.spawn("qrls", job, env={"PBS_CONNECT_TIMEOUT": "0"}) as qrls:
            waiting_backend(cluster, "transactionid")
            successor.communicate("commit;\n")
            assert qrls.wait() != 0
    wait_gone(server)
    assert psql(cluster, *stored) == before
    cluster.up()
    assert cluster.job(job)["job_state"] == "H"
    assert not (cluster.workdir / "ran").exists()


def test_a_batch_whose_answer_was_lost_is_sent_again_and_counts_once(make_cluster):
    def set_replicas(names):
        setting = f"alter system set synchronous_standby_names = '{names}'"
        psql(cluster, "-c", setting, "-c", "select pg_reload_conf()")

    def commit_hangs():
        """PostgreSQL takes the setting up in its own time."""
        hanging = "select pid from pg_stat_activity where wait_event = 'SyncRep'"
        qsub = cluster.spawn("qsub", "-h", "--", "true")
        wait_until(lambda: qsub.poll() is not None or psql(cluster, "-c", hanging), "a commit")
        if qsub.poll() is None:
            return qsub
        earlier.append(qsub.communicate()[0].strip())
        return None

    cluster, earlier = make_cluster(), []
    server = cluster.pid("server")
    # A commit that waits for a replica is on the disk already, and stays when its backend is ended.
    set_replicas("absent")
    with wait_until(commit_hangs, "a commit to wait for the replica") as qsub:
        try:
            psql(
                cluster, "-c", f"select pg_terminate_backend({waiting_backend(cluster, 'SyncRep')})"
            )
            count = "select count(*) from quiver.job"
            wait_until(lambda: int(psql(cluster, "-c", count)) > len(earlier), "the job's row")
            assert qsub.poll() is None
        finally:
            set_replicas("")
        job = qsub.communicate()[0].strip()
    assert cluster.run("qselect").stdout.split() == [*earlier, job]
    cluster.run("qrls", job)
    assert record_types(cluster, job, until="E") == "QSE"
    assert cluster.pid("server") == server
