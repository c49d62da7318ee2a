"""The events of nodes."""

import os
import signal
from pathlib import Path

from harness import is_alive, wait_gone, wait_until
from hook_tools import install, notes
from job_tools import UNTIL_GO, children_of, output_of, release, submit_sh, written

ALL = "execjob_begin,execjob_prologue,execjob_launch,execjob_epilogue,execjob_end"
BEGIN, PROLOGUE, EPILOGUE, END, LAUNCH = 0x40, 0x80, 0x100, 0x200, 0x800


def node_of(cluster, name="n1"):
    return cluster.request("config.list", kind="node", names=[name])["objects"][0]["attributes"]


def test_a_job_passes_every_event_in_order(cluster):
    cluster.qmgr("create resource joules type=long")
    text = """
        note([e.type, os.getuid(), e.requestor, j.id, j.euser, j.in_ms_mom(), j.Exit_status,
              list(e.vnode_list), j.Resource_List["ncpus"]])
        if e.type == pbs.EXECJOB_BEGIN:
            j.Variable_List["BEGIN"] = pbs.get_local_nodename()
        if e.type == pbs.EXECJOB_LAUNCH:
            e.env["LAUNCH"] = os.path.basename(e.progname); e.env["GONE"] = None
        if e.type == pbs.EXECJOB_EPILOGUE:
            j.resources_used["joules"] = 42 + j.resources_used["walltime"] * 0
        """
    install(cluster, "ex", ALL, text)
    job = cluster.qsub("-v", "GONE=1", input="echo $BEGIN $LAUNCH ${GONE-unset}; exit 4")
    assert output_of(cluster, job) == "n1 bash unset\n"
    same = [os.getuid(), "pbs_mom", job, cluster.manager, True]
    assert notes(cluster) == [
        [event, *same, 4 if event in (EPILOGUE, END) else None, ["n1"], 1]
        for event in (BEGIN, PROLOGUE, LAUNCH, EPILOGUE, END)
    ]
    assert cluster.job(job)["resources_used"]["joules"] == 42
    assert cluster.accounting(job, until="E")[-1].fields["resources_used.joules"] == "42"


def template_of(cluster):
    found = wait_until(lambda: children_of(cluster.pid("mom:n1"), "pbs_hook_worker"), "a worker")
    return found[0]


def has_waiting_caller(template):
    """A connection that is not yet accepted is listed with the name of the socket."""
    rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    own = os.readlink(f"/proc/{template}/fd/3")
    name = next(row[7] for row in rows if own == f"socket:[{row[6]}]")
    return any(row[6:] == ["0", name] for row in rows)


def test_each_event_gets_a_fresh_copy_of_one_worker_and_can_do_without(cluster):
    text = """
        grandparent = open(f"/proc/{os.getppid()}/stat").read().split()[3]
        note([int(grandparent), hasattr(json, "mark")]); json.mark = 1
        """
    install(cluster, "ex", "execjob_begin,execjob_end", text)
    template = template_of(cluster)
    cluster.wait_finished(submit_sh(cluster, "true"))
    assert notes(cluster) == [[template, False]] * 2

    # Once the agent runs again, it kills the stopped worker, for which an event is waiting.
    job = submit_sh(cluster, f"echo >began; {UNTIL_GO}")
    written(cluster, "began")
    os.kill(cluster.pid("mom:n1"), signal.SIGSTOP)
    os.kill(template, signal.SIGSTOP)
    release(cluster)
    wait_until(lambda: has_waiting_caller(template), "the event")
    os.kill(cluster.pid("mom:n1"), signal.SIGCONT)
    assert cluster.wait_finished(job)["Exit_status"] == 0
    wait_gone(template)
    assert [parent == template for parent, _ in notes(cluster)] == [True, True, True, False]


def test_the_waiting_worker_goes_with_the_last_hook_or_the_agent(cluster):
    install(cluster, "ex", "execjob_begin", "pass")
    template = template_of(cluster)
    cluster.qmgr("delete hook ex")
    wait_gone(template)
    install(cluster, "ex", "execjob_begin", "pass")
    template = wait_until(lambda: {template_of(cluster)} - {template}, "another").pop()
    cluster.kill("mom:n1")
    wait_gone(template)


def test_a_launch_hook_wraps_the_program(cluster):
    text = "e.progname = '/usr/bin/env'\ne.argv = ['env', 'WRAPPED=yes', *e.argv]"
    install(cluster, "wrap", "execjob_launch", text)
    assert output_of(cluster, submit_sh(cluster, "echo $WRAPPED")) == "yes\n"


def test_each_task_passes_the_launch_hook(make_cluster):
    cluster = make_cluster(["a:ncpus=2", "b:ncpus=2"])
    text = """
        if "forbidden" in e.argv[-1:]: e.reject("not that")
        if "fatal" in e.argv[-1:]: j.delete()
        if "endless" in e.argv[-1:]: note(os.getpid()); time.sleep(600)
        if e.env["PBS_TASKNUM"] != "1":
            e.env["WHERE"] = pbs.get_local_nodename() + e.env["PBS_VNODENUM"]
            e.env["GONE"] = None
            e.progname, e.argv = "/usr/bin/env", ["env", "WRAPPED=yes", *e.argv]
        """
    install(cluster, "wrap", "execjob_launch", text, alarm=600)
    script = """
        pbsdsh -- sh -c 'echo $WHERE $WRAPPED ${GONE-unset}' | sort
        pbs_tmrsh b forbidden 2>&1; echo $?
        """
    both = ["-l", "select=2:ncpus=2:mpiprocs=2", "-v", f"GONE=1,PATH={cluster.programs}:/usr/bin"]
    assert output_of(cluster, submit_sh(cluster, script, *both)).splitlines() == [
        *(f"{where} yes unset" for where in ("a0", "a1", "b2", "b3")),
        "=>> PBS: the task was not started: not that",
        "254",
    ]
    cluster.wait_finished(submit_sh(cluster, "pbs_tmrsh b fatal; sleep 600", *both))

    stuck = submit_sh(cluster, "pbsdsh -- endless", *both)
    hooks = notes(cluster, 2)
    cluster.run("qdel", stuck)
    cluster.wait_finished(stuck)
    wait_until(lambda: not any(map(is_alive, hooks)), "the hooks to end with the job")


def test_what_rejections_come_to(cluster):
    text = """
        how, _, event = str(j.Job_Name).partition("_")
        if e.type == getattr(pbs, "EXECJOB_" + event):
            if how == "delete": j.delete()
            if how == "crash": os.abort()
            if how == "rerun" and j.run_count == 1: j.rerun()
            if how == "once" and j.run_count == 1 or how in ("reject", "delete"): e.reject("no way")
        """
    install(cluster, "ex", ALL, text)
    expected = {  # exit status, runs, whether the script ran
        "once_BEGIN": (0, 2, True),
        "delete_BEGIN": (-19, 1, False),
        "reject_LAUNCH": (-17, 1, False),
        "crash_LAUNCH": (-17, 1, False),
        "reject_EPILOGUE": (-19, 1, True),
        "rerun_EPILOGUE": (0, 2, True),
        "reject_END": (0, 1, True),
    }
    jobs = {name: submit_sh(cluster, f"touch {name}", "-N", name) for name in expected}
    for name, job in jobs.items():
        found = cluster.wait_finished(job)
        ran = (cluster.workdir / name).exists()
        assert (found["Exit_status"], found["run_count"], ran) == expected[name], name
    assert cluster.accounting(jobs["once_BEGIN"], until="E")[-1].fields["failed_starts"] == "1"
    assert ", wait " in cluster.run("qacct", jobs["once_BEGIN"]).stdout
    assert "no way" in cluster.job(jobs["reject_LAUNCH"])["comment"]
    assert output_of(cluster, jobs["reject_LAUNCH"], "Error_Path") == "=>> PBS: no way\n"


def test_a_refused_start_says_why_and_a_broken_hook_can_close_the_node(cluster):
    text = "if j.Job_Name == 'bad': 1/0\ne.reject('no scratch')"
    install(cluster, "ex", "execjob_prologue", text, fail_action="offline_vnodes")
    job = submit_sh(cluster, "true")
    wait_until(lambda: "no scratch" in cluster.job(job).get("comment", ""), "the reason")
    cluster.run("qdel", job)
    assert "offline" not in node_of(cluster)["state"]
    submit_sh(cluster, "true", "-N", "bad")
    wait_until(lambda: "offline" in node_of(cluster)["state"], "the node to go offline")
    assert node_of(cluster)["comment"] == "offlined by hook 'ex' due to hook error"
    assert "ZeroDivisionError" in cluster.log("mom.n1")


def test_a_job_that_is_deleted_during_its_begin_hook_never_runs(cluster):
    text = """
        if j.Job_Name == "other": e.accept()
        note(e.type)
        while not os.path.exists(j.Working_Directory + "/go"): time.sleep(0.02)
        """
    install(cluster, "ex", "execjob_begin,execjob_end", text)
    job = submit_sh(cluster, "touch ran")
    notes(cluster, 1)
    cluster.run("qdel", job)
    # By its end, the order to kill has long reached the node.
    cluster.wait_finished(submit_sh(cluster, "true", "-N", "other"))
    release(cluster)
    assert cluster.wait_finished(job)["Exit_status"] == 265
    assert notes(cluster) == [BEGIN, END] and not (cluster.workdir / "ran").exists()


def test_a_periodic_hook_sees_the_nodes_jobs(cluster):
    job = submit_sh(cluster, "sleep 600")
    cluster.wait_state(job, "R")
    text = "for k, job in e.job_list.items(): note([k, job.euser]); job.delete()"
    install(cluster, "tick", "exechost_periodic", text, freq=1)
    cluster.wait_finished(job)
    assert notes(cluster)[0] == [job, cluster.manager]


def test_startup_comes_before_jobs_and_every_node_of_a_job_has_its_hooks(make_cluster):
    cluster = make_cluster(["a:ncpus=1", "b:ncpus=1"])
    text = """
        node = pbs.get_local_nodename()
        if e.type == pbs.EXECHOST_STARTUP: e.vnode_list[node].resources_available["ngpus"] = 2
        note([e.type, node, j and j.in_ms_mom()])
        """
    install(cluster, "all", "exechost_startup,execjob_begin,execjob_launch,execjob_end", text)
    cluster.kill("mom:b")
    job = submit_sh(cluster, "true", "-l", "select=1:host=a+1:host=b")
    cluster.up()
    assert cluster.wait_finished(job)["Exit_status"] == 0
    assert notes(cluster) == [
        [0x2000, "b", None],
        [BEGIN, "b", False],
        [BEGIN, "a", True],
        [LAUNCH, "a", True],
        [END, "a", True],
        [END, "b", False],
    ]
    assert node_of(cluster, "b")["resources_available"]["ngpus"] == 2

    # The server, and then the second node, each turn the next job away once.
    text = """
        mark = f"{j.Working_Directory}/{e.type}"
        if not j.in_ms_mom() and not os.path.exists(mark):
            open(mark, "w").close()
            e.reject("not yet")
        """
    install(cluster, "once", "runjob,execjob_begin", text)
    job = submit_sh(cluster, "echo >> ran", "-l", "select=1:host=a+1:host=b")
    found = cluster.wait_finished(job)
    assert (found["Exit_status"], found["run_count"]) == (0, 2)
    assert (cluster.workdir / "ran").read_text() == "\n"


def test_hooks_reach_a_joined_host_whose_root_may_not_touch_them(site):
    head = site.head
    text = """
        note([e.requestor, os.uname().nodename, os.getuid() == 0, str(pbs.server().default_queue)])
        if e.type == pbs.EXECJOB_BEGIN: e.vnode_list["c1"].comment = "visited"
        """
    script = head.workdir / "far.py"
    install(head, "far", "execjob_begin", text)
    job = site.login.qsub("-l", "select=1:host=c1", "--", "/bin/true")
    assert head.wait_finished(job)["Exit_status"] == 0
    assert notes(head) == [["pbs_mom", "c1", True, "workq"]]
    assert site.node("c1")["comment"] == "visited"
    head.qmgr("set server managers += root@*")
    for command in ["list hook far", f"import hook far application/x-python default {script}"]:
        assert "is unauthorized to access hooks" in site.c1.qmgr(command, check=False).stderr


def test_a_broken_epilogue_is_the_admins_trouble_and_not_the_jobs(make_cluster):
    cluster = make_cluster(["a:ncpus=8", "b:ncpus=1"])
    text = """
        if e.type == pbs.EXECJOB_EPILOGUE:
            if j.Job_Name == "raises": 1 / 0
            if j.Job_Name == "crashes": os.abort()
            if j.Job_Name == "exits": sys.exit(1)
            if j.Job_Name == "hangs": time.sleep(600)
            if j.Job_Name == "far" and not j.in_ms_mom(): 1 / 0
        """
    install(cluster, "tidy", "execjob_begin,execjob_epilogue,execjob_end", text, alarm=2)
    jobs = [
        submit_sh(cluster, "true", "-N", name) for name in ("raises", "crashes", "exits", "hangs")
    ]
    jobs.append(submit_sh(cluster, "true", "-N", "far", "-l", "select=1:host=a+1:host=b"))
    assert [cluster.wait_finished(job)["Exit_status"] for job in jobs] == [0] * 5
    assert [output_of(cluster, job, "Error_Path") for job in jobs] == [""] * 5
    assert "ZeroDivisionError" in cluster.log("mom.b")
    assert "Hook 'tidy' failed on node" in cluster.log("server")

    def complaints():
        return cluster.quiver("status", check=False).stdout

    depend = "depend=afterok:" + ":".join(jobs)
    child = submit_sh(cluster, "true", "-W", depend, "-l", "select=1:host=a")
    assert cluster.wait_finished(child)["Exit_status"] == 0
    assert "Hook 'tidy' failed on node b" in complaints() and "on node a" not in complaints()
    cluster.qmgr("delete hook tidy")
    assert "tidy" not in complaints()
