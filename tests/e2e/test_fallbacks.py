"""Jobs that recover by themselves: members with on=, and -W retry=."""

import os
import signal

import pytest

from harness import wait_until
from hook_tools import install, notes
from job_tools import (
    SLEEP,
    TRUE,
    UNTIL_GO,
    add_queue,
    all_members,
    member_states,
    release,
    subjob,
    submit_sh,
    written,
)

SAY = 'echo "$PBS_RUN_COUNT ${PBS_RETRY_CAUSE:-first}"'
SWEEP_SIZE = int(os.environ.get("QUIVER_SWEEP_SIZE", "40"))


def needs(megabytes):
    """Shell text that fails unless it may hold so much memory."""
    fill = f"dd if=/dev/zero bs={megabytes}M count=1 status=none"
    return f"[ $({fill} | {{ sleep 0.1; wc -c; }}) = {megabytes << 20} ]"


def ends(cluster, job):
    """Its R and E records, once it has finished."""
    return [r for r in cluster.accounting(job, until="E") if r.type in "RE"]


def story(cluster, job, field):
    return [(r.type, r.fields.get("retry_cause"), r.fields[field]) for r in ends(cluster, job)]


def outputs(cluster):
    return {path.name: path.read_text() for path in cluster.workdir.glob("out*")}


def refusal(cluster, *command):
    result = cluster.run(*command, check=False)
    assert result.returncode and not result.stdout
    return result.stderr


def test_memory_doubles_and_the_outside_sees_only_the_last_run(cluster):
    options = ["-h", "-l", "select=1:mem=16mb", "-W", "retry=mem", "-o", "out"]
    job = submit_sh(cluster, f"{SAY}; {needs(40)}", *options)
    after_success = cluster.qsub("-W", f"depend=afterok:{job}", *TRUE)
    after_failure = cluster.qsub("-W", f"depend=afternotok:{job}", *TRUE)
    cluster.run("qrls", job)
    assert cluster.wait_finished(job)["Exit_status"] == 0
    assert story(cluster, job, "Resource_List.mem") == [
        ("R", "mem", "16mb"),
        ("R", "mem", "32mb"),
        ("E", None, "64mb"),
    ]
    assert [r.fields["Exit_status"] for r in ends(cluster, job)] == ["-27", "-27", "0"]
    assert len({r.fields["etime"] for r in ends(cluster, job)}) == 1
    assert outputs(cluster) == {"out.run1": "1 first\n", "out.run2": "2 mem\n", "out": "3 mem\n"}
    assert member_states(cluster, job) == ["finished"] * 3
    assert (
        all_members(cluster, job)[0]["comment"] == "Run 1 ran out of memory, so member 2 took over"
    )
    assert cluster.wait_finished(after_success)["Exit_status"] == 0
    assert "stime" not in cluster.wait_finished(after_failure)


@pytest.mark.parametrize(
    ("setting", "options"),
    [
        ("set queue workq resources_max.mem=21mb", []),
        ("set node n1 resources_available.mem=21mb", []),
        ("set node n1 resources_available.mem=21mb", ["-l", "nfilter=(ncpus > 1)"]),
        ("set server max_run_res.mem='[u:PBS_GENERIC=21mb]'", []),
    ],
)
def test_growth_is_cut_to_what_is_allowed_and_then_the_job_ends(cluster, setting, options):
    cluster.qmgr(setting)
    options = [*options, "-l", "mem=16mb", "-W", "retry=mem", "-o", "out"]
    job = submit_sh(cluster, f"{SAY}; {needs(64)}", *options)
    shown = cluster.wait_finished(job)
    assert shown["Exit_status"] == -27 and "its mem cannot grow" in shown["comment"]
    assert story(cluster, job, "Resource_List.mem") == [("R", "mem", "16mb"), ("E", None, "21mb")]
    assert outputs(cluster) == {"out.run1": "1 first\n", "out": "2 mem\n"}


def test_walltime_grows_by_the_factor(cluster):
    text = '[ -n "$PBS_RETRY_CAUSE" ] || exec sleep 600'
    job = submit_sh(cluster, text, "-l", "walltime=1", "-W", "retry=walltime,retry_factor=90.5")
    assert story(cluster, job, "Resource_List.walltime") == [
        ("R", "walltime", "00:00:01"),
        ("E", None, "00:01:31"),
    ]


def test_written_fallbacks_are_used_in_order_and_once(cluster):
    add_queue(cluster, "other")
    members = [
        "ncpus=1",
        "ncpus=2,on=mem",
        "ncpus=3,on=node+exit:42,queue=other",
        "ncpus=4,on=exit",
    ]
    options = [word for member in members for word in ("-L", member)]
    job = submit_sh(cluster, f"{SAY}; {UNTIL_GO}; exit 42", *options, "-o", "out")
    wait_until(lambda: cluster.job(job).get("session_id"), "its start")
    assert member_states(cluster, job) == ["running", "set-aside", "set-aside", "set-aside"]
    release(cluster)
    assert story(cluster, job, "job_set_member") == [
        ("R", "exit", "1"),
        ("R", "exit", "3"),
        ("E", None, "4"),
    ]
    assert member_states(cluster, job) == ["finished", "deleted", "finished", "finished"]
    assert outputs(cluster)["out"] == "3 exit\n"


def test_a_queue_gives_a_default_and_the_limit_ends_it(cluster):
    add_queue(cluster, "kind", "default_retry=exit:7", "retry_limit=2")

    def runs(status, *options):
        job = submit_sh(cluster, f"exit {status}", "-q", "kind", *options)
        return cluster.wait_finished(job)

    exhausted = runs(7)
    assert (exhausted["run_count"], exhausted["Exit_status"]) == (3, 7)
    assert "reached its retry_limit of 2" in exhausted["comment"]
    assert runs(7, "-W", "retry_limit=1")["run_count"] == 2
    for others in [(8,), (7, "-r", "n"), (7, "-W", "retry=none")]:
        assert runs(*others)["run_count"] == 1


def test_the_node_hears_of_fallbacks_and_settings_that_change_under_a_run(cluster):
    def files(name, options, *change):
        text = f"{SAY}; [ $PBS_RUN_COUNT = 2 ] || {{ echo >{name}; exec sleep 600; }}"
        job = submit_sh(cluster, text, "-o", f"out.{name}", *options)
        written(cluster, name)
        cluster.run(*[word.replace("JOB", job) for word in change])
        # The signal reaches the node behind the change.
        cluster.run("qsig", job)
        cluster.wait_finished(job)
        found = cluster.workdir.glob(f"out.{name}*")
        return {path.suffix.replace(f".{name}", ""): path.read_text() for path in found}

    once, twice = {"": "1 first\n"}, {".run1": "1 first\n", "": "2 exit\n"}
    with_fallback = ["-L", "name=a", "-L", "name=b,on=exit"]
    assert files("deleted", with_fallback, "qdel", "--member", "b", "JOB") == once
    join = ["qsub", "-W", "job_set=JOB", "-L", "on=exit", "--", "/bin/sh", "-c", SAY]
    assert files("joined", ["-W", "run_criteria=finish_one"], *join) == twice
    assert files("set", [], "qmgr", "-c", "set queue workq default_retry=exit") == twice
    assert files("limited", [], "qmgr", "-c", "set server retry_limit=0") == once


def test_an_array_is_not_expected_to_start_while_its_only_retry_is_held(cluster):
    text = f"[ $PBS_ARRAY_INDEX = 2 ] || {{ echo >up; {UNTIL_GO}; exit 1; }}"
    array = submit_sh(cluster, text, "-J", "1-2", "-W", "retry=exit")
    written(cluster, "up")
    cluster.wait_finished(subjob(array, 2))
    cluster.run("qhold", subjob(array, 1))
    release(cluster)
    cluster.wait_state(subjob(array, 1), "H")
    assert "cannot start yet" in cluster.run("qstat", "--why", array).stdout


def test_block_and_mail_see_only_the_last_run(cluster):
    mailer = cluster.workdir / "mailer"
    mailer.write_text(f"#!/bin/sh\ngrep Exit_status >>{cluster.workdir}/mail\n")
    mailer.chmod(0o755)
    cluster.qmgr(f"set server mailer={mailer}")
    options = ["-m", "ae", "-W", "block=true,retry=exit:1:2"]
    result = cluster.run(
        "qsub", *options, "--", "/bin/sh", "-c", "exit $PBS_RUN_COUNT", check=False
    )
    assert result.returncode == 3
    assert written(cluster, "mail") == "Exit_status=3"


def test_a_deletion_is_no_cause(cluster):
    text = f"trap 'exit 1' TERM; {SAY}; echo >up; {UNTIL_GO}"
    job = submit_sh(cluster, text, "-W", "retry=exit", "-o", "out")
    written(cluster, "up")
    cluster.run("qdel", job)
    assert [r.type for r in ends(cluster, job)] == ["E"]
    assert outputs(cluster) == {"out": "1 first\n"}
    install(cluster, "judge", "execjob_epilogue", "e.reject('no')")
    job = submit_sh(cluster, "exit 1", "-W", "retry=exit")
    assert story(cluster, job, "Exit_status") == [("E", None, "-19")]


def test_refusals(cluster):
    def qsub(*options):
        return refusal(cluster, "qsub", *options, *TRUE)

    assert "-r n" in qsub("-r", "n", "-W", "retry=mem")
    assert "-r n" in qsub("-r", "n", "-L", "ncpus=1", "-L", "ncpus=2,on=mem")
    assert "only fallbacks" in qsub("-L", "ncpus=1,on=mem", "-L", "ncpus=2,on=exit")
    assert "after=" in qsub("-L", "ncpus=1", "-L", "ncpus=2,on=mem,after=10")
    assert "exit:N" in qsub("-L", "ncpus=1", "-L", "ncpus=2,on=memory")
    for setting in ["retry=mem:", "retry=exit:0", "retry_limit=-1", "retry_factor=1"]:
        assert setting.partition("=")[0] in qsub("-W", setting)
    job = cluster.qsub("-h", "-L", "ncpus=2,on=mem", "-L", "ncpus=1", *TRUE)
    assert cluster.job(job)["Resource_List"]["ncpus"] == 1
    assert "-r n" in refusal(cluster, "qalter", "-r", "n", job)
    assert "only fallbacks" in refusal(cluster, "qalter", "-L", "ncpus=3,on=mem", job)
    cluster.run("qdel", "--member", "2", job)
    assert cluster.job(job)["job_state"] == "F"


def test_subjobs_share_a_copy_that_passes_the_hooks_once(cluster):
    install(cluster, "see", "queuejob", "note(str(j.Resource_List['mem']))")
    text = f"[ $PBS_ARRAY_INDEX = 1 ] || {needs(20)}"
    array = submit_sh(
        cluster, text, "-J", "1-6", "-l", "mem=16mb", "-W", "retry=mem,retry_factor=4"
    )
    assert cluster.wait_finished(array)["Exit_status"] == 0
    assert notes(cluster) == ["16mb", "64mb"]
    assert len(all_members(cluster, array)) == 2
    assert [cluster.job(subjob(array, index))["run_count"] for index in (1, 2, 6)] == [1, 2, 2]


def test_a_copy_that_a_hook_refuses_ends_the_job_and_one_that_waits_outlasts_a_crash(cluster):
    text = """
        if j.job_set_member:
            note(j.job_set_member)
            while not os.path.exists(%r): time.sleep(0.02)
        if j.job_set_member == 3: e.reject('enough')
    """
    install(cluster, "slow", "queuejob", text % str(cluster.workdir / "go"))
    options = ["-l", "mem=16mb", "-W", "retry=mem", "-o", "out"]
    job, deleted = (submit_sh(cluster, needs(64), *options) for _ in range(2))
    for each in job, deleted:
        wait_until(lambda j=each: "being admitted" in cluster.job(j).get("comment", ""), "a kill")
    assert cluster.job(job)["job_state"] == "Q"
    cluster.run("qdel", deleted)
    cluster.kill("server")
    release(cluster)
    cluster.up()
    comment = cluster.wait_finished(job)["comment"]
    assert "enough" in comment and "out.run2" in comment
    assert story(cluster, job, "Resource_List.mem") == [("R", "mem", "16mb"), ("E", None, "32mb")]
    assert story(cluster, deleted, "Exit_status") == [("E", None, "-27")]


def test_the_next_run_avoids_the_hosts_that_failed_while_another_could_take_it(make_cluster):
    cluster = make_cluster(["n1:ncpus=2", "n2:ncpus=1"])
    blocker = submit_sh(cluster, UNTIL_GO, "-l", "select=1:host=n2")
    cluster.wait_state(blocker, "R")
    job = submit_sh(cluster, "[ $PBS_RUN_COUNT = 3 ]", "-W", "retry=exit")
    cluster.accounting(job, until="R")
    cluster.wait_finished(cluster.qsub(*TRUE))
    assert cluster.job(job)["job_state"] == "Q"
    why = cluster.run("qstat", "--why", job).stdout
    assert "1 of the 2 is open to its retry" in why and "may use" not in why
    release(cluster)
    assert [r.fields["exec_host"][:2] for r in ends(cluster, job)][:2] == ["n1", "n2"]
    assert cluster.job(job)["Exit_status"] == 0

    lost = cluster.qsub("-W", "retry=node", *SLEEP)
    wait_until(lambda: cluster.job(lost).get("session_id"), "its start")
    (node,) = cluster.wait_nodes(lost)
    cluster.kill(f"mom:{node}", signal.SIGKILL)
    wait_until(lambda: "down" in cluster.nodes()[node]["state"], "the node to be down")
    cluster.run("pbsnodes", "--dead", node)
    assert cluster.accounting(lost, until="R")[2].fields["retry_cause"] == "node"
    cluster.up()


def test_a_limit_on_another_node_counts_and_direct_output_is_set_aside(make_cluster):
    cluster = make_cluster(["n1:ncpus=1:mem=1gb", "n2:ncpus=1:mem=1gb"])
    (cluster.workdir / "task").write_text(needs(40))
    text = f'{SAY}; pbsdsh -n 1 -- /bin/sh $PWD/task; [ "$PBS_RETRY_CAUSE" ] || exec sleep 600'
    options = ["-V", "-l", "select=2:mem=16mb", "-W", "retry=mem,retry_factor=4", "-o", "out"]
    job = submit_sh(cluster, text, *options, "-k", "oed")
    assert story(cluster, job, "Resource_List.mem") == [("R", "mem", "32mb"), ("E", None, "128mb")]
    assert outputs(cluster) == {"out.run1": "1 first\n", "out": "2 mem\n"}


def test_each_run_is_charged_and_a_copy_must_be_affordable(cluster):
    cluster.qmgr("set server budgets=true", "set server charge_formula='3600 * ncpus'")
    project = cluster.workdir.name
    cluster.run("qbudget", "grant", project, "50")
    options = ["-P", project, "-l", "walltime=1", "-W", "retry=walltime"]
    poor = cluster.qsub(*options, "-W", "retry_factor=100", *SLEEP)
    text = '[ "$PBS_RETRY_CAUSE" ] || exec sleep 600'
    job = submit_sh(cluster, text, *options, "-W", "retry_factor=20")
    assert "its walltime cannot grow" in cluster.wait_finished(poor)["comment"]
    assert story(cluster, poor, "charge") == [("E", None, "1")]
    assert story(cluster, job, "charge")[0] == ("R", "walltime", "1")
    assert cluster.job(job)["Exit_status"] == 0


def test_a_scavenging_set_keeps_its_slot_and_at_last_gives_up_scavenging(cluster):
    add_queue(cluster, "idle", "preemptible=true")
    cluster.qmgr("set server backfill_depth=2")

    def submit(cpus, hours, *options):
        return cluster.qsub("-l", f"ncpus={cpus},walltime={hours}:00:00", *options, *SLEEP)

    def expected_start(job):
        return cluster.request("job.why", id=job)["start"].seconds

    first = submit(4, 1)
    cluster.wait_state(first, "R")
    wide = submit(8, 1)
    options = ["-L", "queue=workq", "-L", "queue=idle", "-W", "retry=preempt,retry_limit=1"]
    job = submit(4, 5, *options)
    behind = submit(8, 1)
    assert cluster.wait_state(job, "R")["queue"] == "idle"
    wait_until(lambda: cluster.job(job).get("session_id"), "its start")
    assert expected_start(behind) - expected_start(wide) >= 6 * 3600

    cluster.run("qdel", first)
    cluster.wait_state(wide, "R")
    (requeue,) = (r for r in cluster.accounting(job, until="R") if r.type == "R")
    assert requeue.fields["retry_cause"] == "preempt"
    assert member_states(cluster, job) == ["queued", "finished"]
    cluster.run("qdel", wide)
    assert cluster.wait_state(job, "R")["queue"] == "workq"
    assert cluster.job(behind)["job_state"] == "Q"


def test_a_slot_that_has_come_stays_booked_and_does_not_stop_the_scavenger(cluster):
    add_queue(cluster, "idle", "preemptible=true")
    options = ["-L", "queue=idle", "-L", "queue=workq", "-W", "retry=preempt"]
    job = cluster.qsub("-l", "ncpus=6,walltime=1:00:00", *options, *SLEEP)
    assert cluster.wait_state(job, "R")["queue"] == "idle"
    behind = cluster.qsub("-l", "ncpus=4", *TRUE)
    cluster.wait_finished(cluster.qsub("-l", "ncpus=2,walltime=10", *TRUE))
    assert (cluster.job(job)["run_count"], cluster.job(behind)["job_state"]) == (1, "Q")
    cluster.run("qdel", job)
    assert cluster.wait_finished(behind)["Exit_status"] == 0


def test_a_sweep_ends_whole_despite_memory_a_bad_node_and_two_crashes(make_cluster):
    """QUIVER_SWEEP_SIZE sets the number of subjobs."""
    cluster = make_cluster([f"{name}:ncpus=4:mem=1gb" for name in ("bad", "n1", "n2")])
    gates = [SWEEP_SIZE // 3, 2 * SWEEP_SIZE // 3]
    text = f"""
        grep -q bad $PBS_NODEFILE && exit 1
        for gate in {gates[0]} {gates[1]}; do
            [ $PBS_ARRAY_INDEX -le $gate ] || until [ -e go$gate ]; do sleep 0.1; done
        done
        [ $((PBS_ARRAY_INDEX % 10)) != 0 ] || {needs(40)} || exit
        echo $PBS_ARRAY_INDEX >>done
    """
    options = ["-J", f"1-{SWEEP_SIZE}", "-l", "select=1:mem=16mb", "-W", "retry=mem:exit"]
    array = submit_sh(cluster, text, *options, "-j", "oe", "-o", "out.^array_index^")
    dependent = cluster.qsub("-W", f"depend=afterok:{array}", *TRUE)
    done = cluster.workdir / "done"
    patience = 60 + SWEEP_SIZE // 10

    def count_done():
        return len(done.read_text().split()) if done.exists() else 0

    for gate in gates:
        wait_until(lambda g=gate: count_done() >= g // 2, "progress", patience)
        cluster.kill("server")
        (cluster.workdir / f"go{gate}").touch()
        cluster.up()
    wait_until(lambda: cluster.job(dependent)["job_state"] == "F", "the dependent", patience)
    assert cluster.job(dependent)["Exit_status"] == 0
    indices = list(range(1, SWEEP_SIZE + 1))
    assert sorted(map(int, done.read_text().split())) == indices
    cluster.accounting(dependent, until="E")
    last_runs = [r for r in cluster.accounting() if r.type == "E" and "[" in r.id]
    assert sorted(r.id for r in last_runs) == sorted([array, *(subjob(array, i) for i in indices)])
    assert {r.fields.get("retry_cause") for r in cluster.accounting()} == {None, "mem", "exit"}
    assert all((cluster.workdir / f"out.{index}").exists() for index in indices)
    assert len(all_members(cluster, array)) == 3


def test_a_subjob_that_needs_no_larger_copy_is_not_accounted_as_a_set(cluster):
    options = ["-J", "1-2", "-l", "select=1:mem=16mb", "-W", "retry=mem"]
    script = f"if [ $PBS_ARRAY_INDEX = 1 ]; then {needs(20)}; else {UNTIL_GO}; fi"
    array = submit_sh(cluster, script, *options)
    assert int(ends(cluster, subjob(array, 1))[-1].fields["job_set_member"]) > 1
    release(cluster)
    (end,) = ends(cluster, subjob(array, 2))
    assert "job_set" not in end.fields and "job_set_member" not in end.fields
