"""Whatever a job names, it reaches only what its owner could reach anyway."""

import os
import shutil
from pathlib import Path

import pytest

from harness import wait_until
from job_tools import UNTIL_GO, children_of, output_of, release, submit_sh, written

SECRET = "not for alice\n"


@pytest.fixture(params=["root", "bob"])
def closed(request, cluster, bob):
    """A folder with the file `secret`. Its owner's group may use it too, and it must not change."""
    owner = bob if request.param == "bob" else "root"
    folder = cluster.workdir / "closed"
    folder.mkdir(0o770)
    (folder / "secret").write_text(SECRET)
    for path in folder, folder / "secret":
        shutil.chown(path, owner, owner)
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"secret": SECRET}
    assert (folder.owner(), (folder / "secret").owner()) == (owner, owner)


def test_a_link_in_place_of_live_output_leads_nowhere(cluster, alice, closed):
    text = f"ln -sf {closed}/secret o; echo > linked; {UNTIL_GO}"
    job = submit_sh(cluster, text, "-k", "oed", "-o", "o", "-e", "e", user=alice)
    written(cluster, "linked")
    peeked = cluster.run("qpeek", job, user=alice, check=False)
    assert (peeked.stdout, "Permission denied" in peeked.stderr) == ("", True)
    cluster.run("qmsg", "-O", "-E", "a note", job, user=alice)
    assert written(cluster, "e") == "a note"
    release(cluster)
    cluster.wait_finished(job)


def test_paths_are_followed_with_the_owners_rights(cluster, alice, closed):
    work, host = cluster.workdir, cluster.host
    (work / "link").symlink_to(closed)
    (work / "mine").write_text("alice's\n")
    cases = [
        ["-o", f"{closed}/new"],
        ["-o", "link/secret"],
        ["-o", "link/secret", "-k", "oed"],
        ["-o", "link/", "-R", "oe"],
        ["-d", "link"],
        ["-W", f"stagein={work}/copy@{host}:{closed}/secret"],
        ["-W", f"stagein={closed}/secret@{host}:{work}/mine"],
        ["-W", f"stageout={closed}/secret@{host}:{work}/copy"],
        ["-W", f"stageout={work}/mine@{host}:{work}/link/secret"],
    ]
    jobs = [submit_sh(cluster, "echo out; cat secret", *case, user=alice) for case in cases]
    for job in jobs:
        cluster.wait_state(job, "FHW")
    assert not [path for path in work.iterdir() if path.is_file() and SECRET in path.read_text()]


def test_variables_steer_nothing_that_has_more_rights(cluster, alice, closed):
    traces = cluster.workdir / "traces"
    traces.mkdir()
    # Each program that is loaded with the first two leaves a file, owned by whoever ran it.
    variables = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": traces / "trace"}
    variables |= dict.fromkeys(["TMPDIR", "HOME", "PBS_JOBDIR", "PBS_O_HOME", "PBS_HOME"], closed)
    variables |= dict.fromkeys(["USER", "LOGNAME", "PBS_O_LOGNAME"], closed.owner())
    variables["PBS_NODEFILE"] = closed / "secret"
    listed = ",".join(f"{name}={value}" for name, value in variables.items())
    job = submit_sh(cluster, "id -un", "-v", listed, "-W", "sandbox=PRIVATE", user=alice)
    assert output_of(cluster, job) == f"{alice}\n"
    assert {trace.owner() for trace in traces.iterdir()} == {alice}


@pytest.mark.parametrize(
    "options",
    [["-N", "../x"], ["-N", "a\nb"], ["-N", "$(id)"], ["-u", "root"], ["-W", "group_list=root"]],
    ids=" ".join,
)
def test_names_that_would_reach_further_are_refused(cluster, alice, options):
    result = cluster.run("qsub", "-h", *options, "--", "true", user=alice, check=False)
    assert (result.returncode != 0, result.stdout) == (True, "")


def test_a_job_learns_nothing_of_its_neighbour(cluster, alice, bob):
    script = f'echo hush-output; echo $$ $PPID "$PBS_JOBCOOKIE" > pids; {UNTIL_GO} # hush-script'
    theirs = cluster.qsub("-d", cluster.workdir, "-v", "A=hush-variable", input=script, user=bob)
    pid, shepherd, cookie = written(cluster, "pids").split()
    wait_until(lambda: cluster.run("qpeek", theirs, user=bob).stdout, "the output")
    looks = f"""
        grep -rsa -D skip --exclude-dir=bin hush- {cluster.home}
        for p in {pid} {shepherd}; do cat /proc/$p/environ /proc/$p/cmdline; done
        qstat -f {theirs}; qpeek {theirs}; tracejob {theirs}
        kill -0 {pid} && echo hush-signal
        PBS_JOBID={theirs} PBS_JOBCOOKIE={cookie} pbsdsh -n 0 -- echo hush-task"""
    path = f"PATH={cluster.programs}:/usr/bin:/bin"
    seen = output_of(cluster, submit_sh(cluster, f"{path}; {looks}", "-j", "oe", user=alice))
    assert f"Job Id: {theirs}" in seen
    assert "hush-" not in seen
    assert b"hush-variable" in Path(f"/proc/{pid}/environ").read_bytes()


def test_a_users_text_stays_text_in_logs_accounting_and_sql(cluster, alice):
    text = "x');DROP TABLE quiver.job;--\x1b[2J\nforged"
    assert "error" in cluster.request("agent.hello", as_user=alice, node=text)
    assert "error" in cluster.request("config.change", as_user=alice, kind="queue", name=text)
    options = ["-A", text.partition("\x1b")[0], "-d", cluster.workdir / text, "-v", "TEXT"]
    job = cluster.qsub(*options, "--", text, user=alice, env={"TEXT": text})
    cluster.wait_state(job, "HF")
    cluster.run("qdel", job, check=False)
    shown = cluster.wait_finished(job)
    assert shown["Variable_List"]["TEXT"] == text
    assert shown["Account_Name"] == text.partition("\x1b")[0]
    texts = [*cluster.unread_logs().values(), *(record.line for record in cluster.accounting(job))]
    texts += [cluster.run(*view, job).stdout for view in (["qstat", "-xfw"], ["tracejob"])]
    assert "\\x1b[2J" in cluster.unread_logs()["server.log"] + cluster.unread_logs()["mom.n1.log"]
    for each in texts:
        assert "\x1b" not in each and "\nforged" not in each


def test_the_checker_of_users_filters_is_confined(cluster):
    """tests/unit/hooks/test_confine.c shows what that forbids."""
    (checker,) = children_of(cluster.pid("server"), "(pbs_checker")
    assert "Seccomp:\t2" in Path(f"/proc/{checker}/status").read_text()
    assert sorted(os.listdir(f"/proc/{checker}/fd")) == ["0", "1", "2", "3"]
