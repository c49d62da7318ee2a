"""Subjobs that may not start yet: aftercorr, and holds of their own. Comments on dependencies."""

import json
import re

from harness import wait_until
from job_tools import SLEEP, TRUE, held, subjob, submit_sh

# Each subjob waits for the file that has its index, and exits with the number in it.
AS_TOLD = "until [ -s $PBS_ARRAY_INDEX ]; do sleep 0.02; done; exit $(cat $PBS_ARRAY_INDEX)"
DELETED = "Job deleted as result of dependency on job {}: aftercorr can no longer be met"
WAITING = "Not Running: Waiting for a dependency: "


def end(cluster, array, index, status):
    (cluster.workdir / str(index)).write_text(str(status))
    cluster.wait_finished(subjob(array, index))


def after(cluster, parent, indices, *options):
    return cluster.qsub("-J", indices, "-W", f"depend=aftercorr:{parent}", *options, *TRUE)


def subjobs(cluster, array):
    jobs = json.loads(cluster.run("qstat", "-xft", "-F", "json", array).stdout)["Jobs"]
    return [job for name, job in jobs.items() if name != array]


def states(cluster, array):
    return "".join(job["job_state"] for job in subjobs(cluster, array))


def statuses(cluster, array):
    cluster.wait_finished(array)
    return [job["Exit_status"] for job in subjobs(cluster, array)]


def restart(cluster):
    cluster.kill("server")
    cluster.up()


def test_each_subjob_follows_its_counterpart_across_restarts(cluster):
    first = submit_sh(cluster, AS_TOLD, "-J", "1-4")
    second = after(cluster, first, "1-4%1")
    third = after(cluster, second, "2-4")
    job = cluster.job(second)
    assert (job["job_state"], job["substate"]) == ("H", 22)
    assert job["depend"].startswith(f"aftercorr:{first}@") and first in job["comment"]
    assert subjob(first, 3) in cluster.job(subjob(second, 3))["comment"]
    assert subjob(first, 3) in cluster.run("qstat", "--why", subjob(second, 3)).stdout

    end(cluster, first, 3, 0)
    assert cluster.wait_finished(subjob(third, 3))["Exit_status"] == 0
    end(cluster, first, 2, 1)
    restart(cluster)
    assert cluster.wait_finished(subjob(third, 2))["comment"] == DELETED.format(subjob(second, 2))
    assert states(cluster, second) == "HXXH"
    cluster.run("qdel", subjob(first, 4))
    end(cluster, first, 1, 0)
    assert statuses(cluster, second) == [0, 265, 0, 265]
    assert statuses(cluster, third) == [265, 0, 265]
    restart(cluster)
    assert cluster.job(subjob(second, 2))["comment"] == DELETED.format(subjob(first, 2))
    assert cluster.job(second)["Exit_status"] == 1


def test_a_parent_that_has_ended_in_part_or_whole(cluster):
    first = submit_sh(cluster, AS_TOLD, "-J", "1-3")
    end(cluster, first, 1, 0)
    end(cluster, first, 2, 7)
    restart(cluster)
    early = after(cluster, first, "1-3")
    wait_until(lambda: states(cluster, early) == "XXH", "the first two to end")
    end(cluster, first, 3, 0)
    assert (
        statuses(cluster, early) == statuses(cluster, after(cluster, first, "1-3")) == [0, 265, 0]
    )
    assert statuses(cluster, after(cluster, first, "1-3:2")) == [0, 0]
    assert cluster.wait_finished(after(cluster, first, "2-2"))["comment"] == DELETED.format(first)


def test_large_arrays_and_several_parents(cluster):
    one, other = held(cluster, "-J", "1-9999"), held(cluster, "-J", "1-9999")
    child = after(cluster, f"{one}:{other}", "1-9999")
    cluster.run("qdel", subjob(one, "1-9997:2"), subjob(other, "2-9998:2"))
    wait_until(lambda: cluster.job(child)["array_indices_remaining"] == "9999", "one to be left")
    restart(cluster)
    assert "aftercorr can no longer be met" in cluster.job(subjob(child, 5000))["comment"]
    cluster.run("qdel", subjob(one, "2-9998:2"))
    cluster.run("qrls", one)
    wait_until(lambda: one not in cluster.job(child)["depend"], "one need to be met")
    assert other in cluster.wait_state(child, "H")["comment"]
    cluster.run("qalter", "-W", "depend=", child)
    assert cluster.wait_finished(subjob(child, 9999))["Exit_status"] == 0


def test_aftercorr_needs_arrays_whose_indices_match(cluster):
    array, plain = held(cluster, "-J", "1-9:2"), held(cluster)
    for options, cause in [
        (["-J", "1-4", "-W", f"depend=aftercorr:{array}"], f"{array} has no subjobs 2,4"),
        (["-W", f"depend=aftercorr:{array}"], "only an array"),
        (["-J", "1-3", "-W", f"depend=aftercorr:{plain}"], "not a whole array"),
        (["-J", "1-3:2", "-W", f"depend=aftercorr:{subjob(array, 1)}"], "not a whole array"),
        (["-J", "1-3:2", "-W", f"depend=beforecorr:{array}"], "no kind of dependency"),
    ]:
        result = cluster.run("qsub", *options, *TRUE, check=False)
        assert result.returncode and cause in result.stderr


def test_a_subjob_is_held_and_released_by_itself(cluster, alice):
    array = cluster.qsub("-J", "1-5", "-W", "max_run_subjobs=0", *TRUE, user=alice)
    cluster.run("qhold", subjob(array, "2-3"), subjob(array, 5), user=alice)
    cluster.run("qhold", "-h", "o", subjob(array, 3))
    cluster.run("qalter", "-W", "max_run_subjobs=2", array)
    wait_until(lambda: states(cluster, array) == "XHHXH", "the others to end")
    restart(cluster)
    assert cluster.job(subjob(array, 3))["Hold_Types"] == "ou"
    assert "hold of its own" in cluster.run("qstat", "--why", subjob(array, 2)).stdout
    assert cluster.run("qhold", subjob(array, 1), check=False).returncode == 55
    cluster.run("qrls", subjob(array, 5), user=alice)
    wait_until(lambda: states(cluster, array) == "XHHXX", "the released one to end")
    cluster.run("qrls", array, user=alice)
    wait_until(lambda: states(cluster, array) == "XXHXX", "all but the operator's to end")
    cluster.run("qrls", "-h", "o", subjob(array, 3))
    assert statuses(cluster, array) == [0] * 5
    trace = cluster.run("tracejob", subjob(array, 3)).stdout
    holds = re.findall(r"Hold_Types=(\w+)", trace)
    assert holds == ["u", "ou", "o", "n"]


def test_an_owner_reruns_a_subjob_which_keeps_its_hold(cluster, alice):
    array = cluster.qsub("-J", "1-2", *SLEEP, user=alice)
    one = subjob(array, 1)
    cluster.wait_state(one, "R")
    cluster.run("qhold", one, user=alice)
    cluster.run("qrerun", one, user=alice)
    assert cluster.wait_state(one, "H")["comment"].startswith(f"Job held by {alice}")
    cluster.run("qrls", one, user=alice)
    assert cluster.wait_state(one, "R")["run_count"] == 2


def test_the_comment_names_the_dependency(cluster):
    one, other = held(cluster), held(cluster)
    job = cluster.qsub("-W", f"depend=afterany:{one},afterok:{other}", *TRUE)
    cluster.wait_comment(job, f"{WAITING}job {one} to end (depend=afterany), and for 1 more")
    cluster.run("qdel", one)
    cluster.wait_comment(job, f"{WAITING}job {other} to finish successfully (depend=afterok)")
