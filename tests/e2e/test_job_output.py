"""Where a job's output goes, what happens when it cannot, and staging."""

import os
import re
import stat
from pathlib import Path

from harness import wait_until
from job_tools import UNTIL_GO, home_of, number_of, output_of, release, submit_sh, written

BOTH = "echo out; echo err >&2"


def files_in(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def kept_file(job):
    return Path(re.search(r"standard output is kept in ([^;]+\.OU)", job["comment"])[1])


def test_options_decide_which_files_appear(cluster):
    cases = [
        ("", BOTH, {"o": "out\n", "e": "err\n"}),
        ("-j oe", BOTH, {"o": "out\nerr\n"}),
        ("-j eo", BOTH, {"e": "out\nerr\n"}),
        ("-e o", f"{BOTH}; echo more", {"o": "out\nerr\nmore\n"}),
        ("-e sub/../o", BOTH, {"o": "out\nerr\n"}),
        ("-k oed", BOTH, {"o": "out\n", "e": "err\n"}),
        ("-k oed -e o", BOTH, {"o": "out\nerr\n"}),
        ("-k ed -j eo", BOTH, {"e": "out\nerr\n"}),
        ("-o /dev/null", BOTH, {"e": "err\n"}),
        ("-k oed -o /dev/null -e /dev/null", BOTH, {}),
        ("-o /dev/zero", BOTH, {"e": "err\n"}),
        ("-R oe", BOTH, {}),
        ("-R e -k oed", BOTH, {"o": "out\n"}),
        ("-R oe", f"{BOTH}; false", {"o": "out\n", "e": "err\n"}),
    ]
    jobs = []
    for number, (options, text, _) in enumerate(cases):
        folder = cluster.workdir / str(number)
        (folder / "sub").mkdir(parents=True)
        jobs.append(submit_sh(cluster, text, "-o", "o", "-e", "e", *options.split(), cwd=folder))
    for number, (options, _, expected) in enumerate(cases):
        assert cluster.wait_finished(jobs[number])["Stageout_status"] == 1, options
        assert files_in(cluster.workdir / str(number)) == expected, options
        spooled = f"mom_priv/n1/spool/{number_of(jobs[number])}.*"
        assert not list(cluster.home.glob(spooled)), options


def test_files_are_the_owners_and_follow_the_umask(cluster):
    for name, options, mode in [("plain", [], 0o600), ("open", ["-W", "umask=022"], 0o644)]:
        cluster.wait_finished(submit_sh(cluster, BOTH, "-o", name, *options))
        path = cluster.workdir / name
        assert (path.owner(), stat.S_IMODE(path.stat().st_mode)) == (cluster.manager, mode)


def test_keep_writes_in_the_home(cluster):
    name = cluster.workdir.name
    job = submit_sh(cluster, BOTH, "-N", name, "-k", "o")
    assert output_of(cluster, job, "Error_Path") == "err\n"
    kept = home_of(cluster.manager) / f"{name}.o{number_of(job)}"
    assert kept.read_text() == "out\n"
    kept.unlink()


def test_output_can_be_read_and_added_to_but_appears_only_at_the_end(cluster):
    text = f"{BOTH}; echo > ready; {UNTIL_GO}; echo last"
    job = submit_sh(cluster, text, "-o", "first", "-e", "e")
    written(cluster, "ready")
    cluster.wait_state(job, "R")
    cluster.run("qmsg", "-O", "hello", job)
    wait_until(lambda: cluster.run("qpeek", job).stdout == "out\nhello\n", "the message")
    cluster.run("qalter", "-o", "second", job)
    cluster.run("qmsg", "-E", "altered", job)
    wait_until(lambda: "altered" in cluster.run("qpeek", "-e", job).stdout, "the next message")
    assert files_in(cluster.workdir).keys() == {"ready"}
    release(cluster)
    cluster.wait_finished(job)
    expected = {"ready": "\n", "go": "", "second": "out\nhello\nlast\n", "e": "err\naltered\n"}
    assert files_in(cluster.workdir) == expected


def test_links_and_pipes_are_written_through_and_never_replaced(cluster):
    link, pipe, target = (cluster.workdir / name for name in ("link", "pipe", "target"))
    target.write_text("older and longer\n")
    link.symlink_to(target)
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    cluster.wait_finished(submit_sh(cluster, BOTH, "-o", link, "-e", pipe))
    assert (target.read_text(), os.read(reader, 100)) == ("out\n", b"err\n")
    os.close(reader)
    assert link.is_symlink()
    assert pipe.is_fifo()


def test_what_cannot_be_delivered_is_kept(cluster):
    os.mkfifo(cluster.workdir / "unread")
    cases = {
        cluster.workdir / "missing/o": "No such file or directory",
        cluster.workdir / "unread": "No such device or address",
        "/dev/full": "No space left on device",
    }
    jobs = {path: submit_sh(cluster, BOTH, "-o", path) for path in cases}
    for path, reason in cases.items():
        job = cluster.wait_finished(jobs[path])
        assert (job["Exit_status"], job["Stageout_status"]) == (0, 0)
        assert f"cannot write {path}: {reason}" in job["comment"]
        assert cluster.run("cat", kept_file(job)).stdout == "out\n"
        cluster.run("rm", kept_file(job))
        assert output_of(cluster, jobs[path], "Error_Path") == "err\n"


def test_delivery_has_only_the_owners_rights(cluster, alice, bob):
    guarded = cluster.workdir / "guarded"
    guarded.write_text("root's\n")
    guarded.chmod(0o644)
    job = cluster.wait_finished(
        submit_sh(cluster, f"ln -s guarded o; {BOTH}", "-o", "o", user=alice)
    )
    assert guarded.read_text() == "root's\n"
    assert "Permission denied" in job["comment"]
    assert cluster.run("cat", kept_file(job), user=alice).stdout == "out\n"
    assert "Permission denied" in cluster.run("cat", kept_file(job), user=bob, check=False).stderr


def test_the_output_of_a_run_that_is_rerun_is_set_aside(cluster):
    text = "if [ -e ready ]; then echo again; else echo first; echo > ready; sleep 600; fi"
    job = submit_sh(cluster, text, "-o", "o", "-e", "/dev/null")
    written(cluster, "ready")
    cluster.wait_state(job, "R")
    cluster.run("qrerun", job)
    cluster.wait_finished(job)
    assert files_in(cluster.workdir) == {"ready": "\n", "o.run1": "first\n", "o": "again\n"}


def test_files_and_folders_are_staged_in_and_out(cluster):
    work, host = cluster.workdir, cluster.host
    (work / "data/deep").mkdir(parents=True)
    (work / "data/deep/a").write_text("a\n")
    (work / "in.3").write_text("b\n")
    (work / "texts").mkdir()
    options = [
        *("-J", "3", "-W", "sandbox=PRIVATE"),
        *("-W", f"stagein=folder@{host}:{work}/data,file@{host}:{work}/in.^array_index^"),
        *("-W", f"stageout=made@{host}:{work}/result,*.txt@{host}:{work}/texts"),
    ]
    text = "mkdir made; cat folder/deep/a file > made/both; echo 1 > 1.txt; echo 2 > 2.txt"
    job = cluster.qsub(*options, "--", "sh", "-c", text)
    assert cluster.wait_finished(job)["Exit_status"] == 0
    assert files_in(work / "result") == {"both": "a\nb\n"}
    assert files_in(work / "texts") == {"1.txt": "1\n", "2.txt": "2\n"}
    assert (work / "result/both").owner() == cluster.manager


def test_a_failed_stageout_keeps_the_sandbox(cluster):
    stageout = f"stageout=result@{cluster.host}:{cluster.workdir}/missing/result"
    options = ["-W", "sandbox=PRIVATE", "-W", stageout]
    job = cluster.wait_finished(cluster.qsub(*options, "--", "touch", "result"))
    assert job["Stageout_status"] == 0
    assert f"{cluster.workdir}/missing/result" in job["comment"]
    assert f"its files are kept in {job['jobdir']}" in job["comment"]
    (Path(job["jobdir"]) / "result").unlink()
    Path(job["jobdir"]).rmdir()


def test_a_failed_stagein_keeps_the_job_from_running(cluster):
    job = submit_sh(cluster, "touch ran", "-W", f"stagein=x@{cluster.host}:/nonexistent")
    assert "/nonexistent" in cluster.wait_state(job, "W")["comment"]
    assert files_in(cluster.workdir) == {}


def test_no_manager_chooses_what_another_users_job_runs_or_writes(cluster, alice):
    job = cluster.qsub("-h", input="true", user=alice)
    for option, value in [
        ("-S", "/tmp/shell"),
        ("-W", "Working_Directory=/tmp"),
        ("-o", "/tmp/out"),
        ("-e", "/tmp/err"),
        ("-W", "stagein=a@host:b"),
        ("-W", "stageout=a@host:b"),
        ("-W", "umask=0"),
        ("-W", f"group_list={alice}"),
    ]:
        result = cluster.run("qalter", option, value, job, check=False)
        assert result.returncode != 0 and "only a job's owner may change" in result.stderr
        for user in alice, "root":
            cluster.run("qalter", option, value, job, user=user)
    cluster.run("qalter", "-N", "renamed", job)
