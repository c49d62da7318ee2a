"""Finished jobs and accounting are searched by columns, which the prune keeps in step."""

import time

from harness import SOURCE
from job_tools import number_of
from stored_data import psql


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

    now = int(time.time())
    day = 24 * 60 * 60
    psql(cluster, "-c", f"update quiver.history set finished = 1 where id = {number_of(old)}")
    psql(cluster, "-c", "update quiver.content set used_until = 1 where body like 'true old%'")
    assert left_after(now - day, now - day) == ([recent, live], ["erased", "live", "old", "recent"])
    assert left_after(now - day, now + day) == ([recent, live], ["live", "recent"])
    assert left_after(now + day, now + day) == ([live], ["live"])
    assert psql(cluster, "-c", "select count(*) from quiver.reply") == "0\n"
