"""Finished jobs and accounting are searched by columns, which the prune keeps in step."""

import time
import zlib

from harness import SOURCE, wait_until
from job_tools import TRUE, add_queue, held, number_of, submit_sh
from stored_data import check_searches, psql, psql_command


def test_searches_find_what_a_whole_listing_has(make_cluster, alice):
    cluster = make_cluster()
    add_queue(cluster, "other")
    odd, long = "a'b\\%é;", "p" * 1000
    jobs = [
        submit_sh(cluster, "exit 3", "-N", "failing", "-P", odd, user=alice),
        cluster.qsub("-q", "other", "-P", f"{long}1", *TRUE),
        cluster.qsub("-J", "1-2", "-P", f"{long}2", *TRUE),
        cluster.qsub("-l", "select=99||1", *TRUE),
    ]
    deleted, live = held(cluster), held(cluster, "-N", "failing")
    cluster.run("qdel", deleted)
    for job in jobs:
        cluster.accounting(job, until="E")
    check_searches(cluster)

    def selected(*words):
        return cluster.run("qselect", "-x", *words).stdout.split()

    assert selected("-N", "failing") == [jobs[0], live]
    assert selected("-u", f"{alice},nobody,{alice}") == [jobs[0]]
    assert selected("-H", "-u", f"{cluster.manager},{alice}") == [*jobs, deleted]
    runs = cluster.run("qacct", "--format=csv", "--user", alice, "--user", "nobody").stdout
    assert len(runs.splitlines()) == 2 and jobs[0] in runs
    for exits, count in ("failed", 1), ("3,4", 1), ("00,3", 5):
        runs = cluster.run("qacct", "--format=csv", "--exit", exits).stdout
        assert len(runs.splitlines()) == 1 + count and jobs[0] in runs
    assert selected("-s", "H") == [live]
    assert selected("-s", "FH") == selected("-tc.ge.200001010000") == [*jobs, deleted, live]
    assert selected("-tm.lt.200001010000") == selected("-N", "nosuch") == []
    assert selected("-ts.ne.200001010000", "-H") == [*jobs, deleted]
    assert selected(*["-N", "failing"] * 70) == [jobs[0], live]

    def found(*where):
        reply = cluster.request("job.status", history=True, where=where)
        return reply.get("text") or [job["id"] for job in reply["jobs"] if job["id"] != live]

    assert found({"column": "state", "one_of": ["failed", "deleted"]}) == [jobs[0], deleted]
    assert found({"column": "name", "one_of": [b"\xff')--".decode("latin-1")]}) == []
    assert "no column colour" in found({"column": "colour", "least": 1})
    assert "takes one_of" in found({"column": "name", "least": 1})
    assert "takes least or most" in found({"column": "created", "one_of": ["x"]})
    assert "at most 64" in found(*[{"column": "created", "least": 1}] * 65)
    fields = cluster.request("accounting.runs", as_user=alice)["runs"].decode().split("\0")
    assert len(fields) == 22 and fields[:5] == ["E", jobs[0], "failing", "", alice]
    assert (fields[7], fields[14]) == (odd, "3")


def test_live_jobs_are_found_by_what_they_are_now(make_cluster):
    cluster = make_cluster()
    add_queue(cluster, "other")
    first, second = held(cluster, "-N", "before"), held(cluster)
    running = cluster.qsub("-J", "1-2%1", "--", "sleep", "600")
    cluster.wait_state(running.replace("[]", "[1]"), "R")
    cluster.run("qalter", "-N", "after", "-P", "p", first)
    cluster.run("qmove", "other", first)
    cluster.run("qorder", second, held(cluster, "-N", "third"))

    def selected(*words):
        return cluster.run("qselect", *words).stdout.split()

    assert selected("-N", "before") == selected("-s", "R") == []
    assert selected("-N", "after") == selected("-P", "p") == selected("-q", "other") == [first]
    assert len(selected("-N", "third")) == 1 and selected("-s", "H")[-1] == second
    assert selected("-T", "-s", "R") == [running.replace("[]", "[1]")]
    assert selected("-ts.le.209901010000") == selected("-te.gt.200001010000") == [running]
    listed = cluster.request("job.status", states="Q", subjobs=True)["jobs"]
    assert [job["id"] for job in listed] == [running.replace("[]", "[2]")]
    assert "does not go with ids" in cluster.request("job.status", states="Q", ids=[first])["text"]


def test_a_stuck_search_holds_up_no_start_and_no_look_up(make_cluster):
    cluster = make_cluster()
    old, waiting = cluster.qsub(*TRUE), cluster.qsub("-h", input="true")
    cluster.wait_finished(old)
    cluster.down()
    cluster.up()
    owner = (cluster.home / "db").owner()
    with cluster.spawn(*psql_command(cluster), user=owner) as locker:
        print("begin; lock quiver.charge; select 1;", file=locker.stdin, flush=True)
        locker.stdout.readline()
        with cluster.spawn("qacct") as search:
            try:
                stuck = "select 1 from pg_locks where not granted"
                wait_until(lambda: psql(cluster, "-c", stuck), "the search to wait")
                assert old in cluster.run("qstat", "-x", old).stdout
                cluster.run("qrls", waiting)
                assert cluster.wait_finished(waiting)["Exit_status"] == 0
            finally:
                locker.stdin.close()
            assert old in search.communicate()[0]


def test_pages_of_runs_keep_their_order_within_a_row(make_cluster):
    cluster = make_cluster()
    job = cluster.qsub(*TRUE)
    cluster.accounting(job, until="E")
    cluster.run("qacct")
    copies = f"""
        insert into quiver.charge
        select 100 + n / 7, 0, 0, 0, 0, 0, 0, case when n % 3 = 0 then 'a' else 'b' end::bytea,
            '', '', '', '', n % 7,
            'E\\000'::bytea || n::text::bytea || substring(packed from {len(job) + 3})
        from quiver.charge, generate_series(8999, 0, -1) as n
    """
    psql(cluster, "-c", copies)
    lines = cluster.run("qacct").stdout.splitlines()[1:-2]
    assert [line.split()[0] for line in lines] == [job, *map(str, range(9000))]
    for owners, step in (["a"], 3), (["b", "a", "b"], 1):
        where = [{"column": "owner", "one_of": owners}]
        ids, page = [], {"next": 0}
        while "next" in page:
            page = cluster.request("accounting.runs", where=where, **{"from": page["next"]})
            ids += page["runs"].split(b"\0")[1::21]
        assert list(map(int, ids)) == list(range(0, 9000, step))


def test_a_large_prune_goes_on_until_it_is_done(make_cluster):
    cluster = make_cluster()
    numbers, texts = "0, 0, 0, 0, 1, 0", "'', '', '', '', 'failed'"
    rows = f"select n, {numbers}, {texts} from generate_series(1, 4500) as n"
    psql(cluster, "-c", f"insert into quiver.history {rows}")
    cluster.down()
    cluster.up()
    wait_until(lambda: not psql(cluster, "-c", "select id from quiver.history"), "the prune")


def test_the_prune_drops_what_has_expired_and_nothing_in_use(make_cluster):
    cluster = make_cluster()
    old, recent = (cluster.qsub(input=f"true {name}") for name in ("old", "recent"))
    live = cluster.qsub("-h", input="true live")
    erased = cluster.qsub("-h", input="true erased")
    cluster.run("qdel", "-x", erased)
    for job in old, recent:
        cluster.wait_finished(job)
    scripts = (
        "select encode(body, 'escape') from quiver.content where body like 'true %' order by 1"
    )
    prune = (SOURCE / "db/prune.sql").read_text()

    def left_after(history_start, grace_start):
        run = f"execute prune({history_start}, {grace_start}, 0)"
        psql(cluster, "-c", f"prepare prune as {prune}", "-c", run)
        jobs = cluster.run("qselect", "-x").stdout.split()
        assert psql(cluster, "-c", "select count(*) from quiver.job") == f"{len(jobs)}\n"
        return jobs, [word for word in psql(cluster, "-c", scripts).split() if word != "true"]

    # A search has the summaries filed.
    cluster.run("qselect", "-x")
    now = int(time.time())
    day = 24 * 60 * 60
    psql(cluster, "-c", f"update quiver.history set finished = 1 where id = {number_of(old)}")
    psql(cluster, "-c", "update quiver.content set used_until = 1 where body like 'true old%'")
    assert left_after(now - day, now - day) == ([recent, live], ["erased", "live", "old", "recent"])
    assert left_after(now - day, now + day) == ([recent, live], ["live", "recent"])
    assert left_after(now + day, now + day) == ([live], ["live"])
    assert psql(cluster, "-c", "select count(*) from quiver.reply") == "0\n"


def test_a_search_finds_what_a_killed_server_left_unfiled(make_cluster):
    cluster = make_cluster()
    kept, erased = (held(cluster, "-N", "sought") for _ in range(2))
    cluster.run("qdel", kept, erased)
    assert cluster.run("qselect", "-x", "-N", "sought").stdout.split() == [kept, erased]
    cluster.kill("server")
    unfile = f"""
        insert into quiver.unfiled
        values (2, '{{}}', '{{}}', '{{}}', '{{}}', array[{number_of(erased)}]);
        with taken as (delete from quiver.history returning *) insert into quiver.unfiled
        select 1, array_agg(array[id, created, queued, eligible, started, finished, exit_status]),
            array_agg(array[owner, queue, project, name, state]), '{{}}', '{{}}', '{{}}' from taken
    """
    psql(cluster, "-c", unfile)
    cluster.up()
    assert cluster.run("qselect", "-x", "-N", "sought").stdout.split() == [kept]


def test_the_words_that_stored_accounting_refers_to_never_change():
    words = (SOURCE / "db/accounting_words.txt").read_bytes()
    assert zlib.crc32(words) == 352299287
