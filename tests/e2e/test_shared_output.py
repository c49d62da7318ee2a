"""No output replaces other output of the same job, and what was delivered stays."""

import fcntl
import itertools
import os
import signal
import time
from pathlib import Path

import pytest

from harness import wait_gone, wait_until
from job_tools import UNTIL_GO, release, subjob, submit_sh, written

LINES = 20000
BLOCK = f"yes $PBS_ARRAY_INDEX | head -n {LINES}"


def blocks_in(path):
    """The index of each subjob whose BLOCK stands whole in the file, which holds nothing else."""
    blocks = [(line, len(list(run))) for line, run in itertools.groupby(path.read_text().split())]
    assert {size for _, size in blocks} == {LINES}
    return sorted(int(line) for line, _ in blocks)


@pytest.mark.parametrize("options", ["-J 1-3%1", "-J 1-8", "-J 1-8 -k oed"])
def test_subjobs_that_share_a_file_each_add_theirs_whole(cluster, options):
    out, err = cluster.workdir / "same.out", cluster.workdir / "same.err"
    out.write_text("an earlier job's\n")
    os.utime(out, (time.time() + 3600,) * 2)
    count = int(options[5])
    meet = f"touch $PBS_ARRAY_INDEX; until [ $(ls [0-9] | wc -l) = {count} ]; do sleep 0.01; done"
    half = BLOCK.replace(str(LINES), str(LINES // 2))
    text = f"{half}; {'true' if '%' in options else meet}; {half}; {BLOCK} >&2"
    for _ in range(2):
        array = submit_sh(cluster, text, *options.split(), "-o", out, "-e", err)
        followed = cluster.run("qpeek", "-f", subjob(array, 2)).stdout.split()
        assert (set(followed), len(followed)) == ({"2"}, LINES)
        cluster.wait_finished(array)
        assert blocks_in(out) == blocks_in(err) == list(range(1, count + 1))
    assert not list(cluster.workdir.glob(".*"))


def test_a_subjobs_part_stays_its_own_once_its_spooled_file_is_the_output(cluster):
    """Standard error is added to that very file, before the parts are measured."""
    size = 2 << 20
    (cluster.workdir / "err").symlink_to("out")
    text = f"yes $PBS_ARRAY_INDEX | head -c {size}; echo error >&2"
    array = submit_sh(cluster, text, "-J", "1-2%1", "-o", "out", "-e", "err")
    cluster.wait_finished(array)
    parts = [f"{index}\n" * (size // 2) for index in (1, 2)]
    out = cluster.workdir / "out"
    assert out.read_text().split("error\n") == [*parts, ""]
    assert out.stat().st_nlink == 1
    assert [cluster.run("qpeek", subjob(array, index)).stdout for index in (1, 2)] == parts


def test_subjobs_on_several_hosts_share_a_file(site, workdir):
    """Those on c1 and c2 go through the courier, to a folder that their nodes cannot see."""
    out = site.login.home_of() / "same.out"
    site.login.run("sh", "-c", "echo earlier > same.out")
    options = ["-J", "1-8", "-o", "same.out", "-j", "oe", "-d", workdir]
    options += ["-W", "stageout=result.$PBS_ARRAY_INDEX@login:result"]
    text = f"{BLOCK}; echo $PBS_ARRAY_INDEX > result.$PBS_ARRAY_INDEX; {UNTIL_GO}"
    array = site.login.qsub(*options, "--", "sh", "-c", text)
    wait_until(lambda: len(list(workdir.glob("result.*"))) == 8, "every subjob to run")
    (workdir / "go").touch()
    site.login.wait_finished(array)
    assert blocks_in(out) == list(range(1, 9))
    results = [int(path.read_text()) for path in out.parent.glob("result*")]
    assert sorted(results) == list(range(1, 9))

    text = "echo own > o; echo out"
    site.login.wait_finished(submit_sh(site.login, text, "-o", workdir / "o", "-e", "$PBS_JOBID/e"))
    assert (workdir / "o").read_text() == "own\nout\n"
    assert len(list(out.parent.glob("*.head/e"))) == 1


def test_what_else_the_job_put_in_the_file_stays(cluster):
    """Each `o` begins as an earlier job's file, and `link` leads to it."""
    fails_first = "echo $PBS_ARRAY_INDEX; [ $PBS_ARRAY_INDEX = 2 ]"
    cases = [
        ("", "echo out", "out\n"),
        ("", "true", ""),
        ("", "echo own > o; echo out", "own\nout\n"),
        ("", "echo own > o; touch -d @5 o", "own\n"),
        ("", "echo out | tee o", "out\n"),
        ("-e link", "echo same; echo same >&2", "same\nsame\n"),
        ("-e link -k od", "echo out; echo err >&2", "out\nerr\n"),
        ("-e o -R o", "echo err >&2", "err\n"),
        ("-e link -k oed -R o", "echo err >&2", "err\n"),
        ("-J 1-2%1 -k oed -R oe", fails_first, "1\n"),
        ("-J 1-2%1 -e link -j eo", "echo done", "done\ndone\n"),
        ("-J 1-2%1 -k oed -o link$PBS_ARRAY_INDEX", "echo $PBS_ARRAY_INDEX", "1\n2\n"),
        ("-W stageout=r@localhost:HERE/o", "echo result > r; echo out", "result\nout\n"),
    ]
    jobs = []
    for number, (options, text, _) in enumerate(cases):
        folder = cluster.workdir / str(number)
        folder.mkdir()
        (folder / "o").write_text("an earlier job's\n")
        os.chown(folder / "o", Path(f"~{cluster.manager}").expanduser().stat().st_uid, -1)
        for link in "link", "link1", "link2":
            (folder / link).symlink_to("o")
        words = ["-o", "o", "-e", "/dev/null", *options.replace("HERE", str(folder)).split()]
        jobs.append(submit_sh(cluster, text, *words, "-d", folder, cwd=folder))
    found = []
    for number, job in enumerate(jobs):
        cluster.wait_finished(job)
        path = cluster.workdir / str(number) / "o"
        found.append((*cases[number][:2], path.read_text() if path.exists() else None))
    assert found == cases


def test_a_rerun_keeps_what_the_first_run_wrote_in_place(cluster):
    (cluster.workdir / "e").symlink_to("target")
    again = "echo again; echo again >&2"
    first = "echo first; echo first >&2; echo $PPID > ready; sleep 600"
    job = submit_sh(
        cluster, f"if [ -e ready ]; then {again}; else {first}; fi", "-koed", "-oo", "-ee"
    )
    written(cluster, "ready")
    cluster.wait_state(job, "R")
    cluster.run("qrerun", job)
    cluster.wait_finished(job)
    texts = [(cluster.workdir / name).read_text() for name in ("o.run1", "o", "target")]
    assert texts == ["first\n", "again\n", "first\nagain\n"]


def test_a_dead_nodes_run_and_the_next_leave_each_others_output_alone(make_cluster):
    cluster = make_cluster(["n1:ncpus=2", "n2:ncpus=2"])
    work = cluster.workdir
    (work / "o.run1").write_text("an earlier job's\n")
    first = "echo first; echo $PPID > ready; exec sleep 600"
    text = f"if [ -e ready ]; then echo again; echo again >&2; else {first}; fi"
    job = submit_sh(cluster, text, "-k", "oed", "-o", "o", "-e", "e")
    shepherd = int(written(cluster, "ready"))
    (node,) = cluster.wait_nodes(job)
    text = "echo so far; echo > begun; exec sleep 600"
    deleted = submit_sh(cluster, text, f"-lvnode={node}", "-joe", "-o", "deleted")
    written(cluster, "begun")
    cluster.kill(f"mom:{node}")
    os.kill(shepherd, signal.SIGKILL)
    wait_until(lambda: "down" in cluster.nodes()[node]["state"], "the node to be down")
    cluster.run("qdel", "-Wforce", deleted)
    assert cluster.wait_finished(deleted)["comment"].endswith(f"goes to {work}/deleted.run1")
    cluster.run("pbsnodes", "--dead", node)
    cluster.wait_finished(job)
    cluster.up()
    records = cluster.home / f"mom_priv/{node}/runs"
    wait_until(lambda: not list(records.glob("[0-9]*")), "the lost runs to be finished")
    texts = [(work / name).read_text() for name in ("o.run1", "o", "e")]
    assert texts == ["first\n", "again\n", "again\n"]
    assert (work / "deleted.run1").read_text().startswith("so far\n")


def test_a_stream_that_is_opened_by_name_keeps_what_it_has(cluster):
    text = "echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr; seq 5 50000"
    rest = "".join(f"{number}\n" for number in range(5, 50001))
    killed = "trap 'echo 3; exit' TERM; echo 1; echo 2 > $LOG; echo > ready; sleep 600 & wait"
    jobs = [
        cluster.qsub("-oo", "-ee", input=text),
        submit_sh(cluster, text, "-koed", "-joe", "-ojoined"),
        submit_sh(cluster, killed, "-vLOG=/dev/fd/1", "-okilled"),
    ]
    written(cluster, "ready")
    cluster.run("qdel", jobs[2])
    for job in jobs:
        assert "killed" not in cluster.wait_finished(job)["comment"]
    texts = [(cluster.workdir / name).read_text() for name in ("o", "e", "joined", "killed")]
    assert texts == [f"1\n3\n{rest}", "2\n4\n", f"1\n2\n3\n4\n{rest}", "1\n2\n3\n"]


def test_stage_out_keeps_what_another_subjob_put_there(cluster):
    work = cluster.workdir
    (work / "results").mkdir()
    (work / "results/r").write_text("an earlier job's\n")
    text = "mkdir d; echo same > d/log; echo $PBS_ARRAY_INDEX > r"
    staging = f"stageout=*@{cluster.host}:{work}/results"
    array = cluster.qsub("-J1-3%1", "-W", "sandbox=PRIVATE", "-W", staging, "--", "sh", "-c", text)
    cluster.wait_finished(array)
    files = {path.name: path.read_text() for path in work.glob("results/**/*") if path.is_file()}
    assert files == {"r": "3\n", "r.~2~": "1\n", "r.~3~": "2\n", "log": "same\n"}
    assert f"is kept as {work}/results/r.~2~" in cluster.job(subjob(array, 2))["comment"]


def test_a_delivery_that_is_cut_short_is_finished_and_not_repeated(cluster):
    """The second subjob has added its output, and waits to add its errors."""
    out, err = cluster.workdir / "o", cluster.workdir / "e"
    wait = f"if [ $PBS_ARRAY_INDEX = 2 ]; then echo $PPID > ready; {UNTIL_GO}; fi"
    text = f"echo same; echo same >&2; {wait}"
    array = submit_sh(cluster, text, "-J", "1-2%1", "-o", out, "-e", err)
    shepherd = int(written(cluster, "ready"))
    with err.open() as locked:
        fcntl.flock(locked, fcntl.LOCK_EX)
        before = out.stat()
        release(cluster)
        wait_until(lambda: out.stat().st_ctime_ns != before.st_ctime_ns, "its output")
        os.kill(shepherd, signal.SIGKILL)
        wait_gone(shepherd)
    cluster.wait_finished(array)
    assert (out.read_text(), err.read_text()) == ("same\nsame\n", "same\nsame\n")
