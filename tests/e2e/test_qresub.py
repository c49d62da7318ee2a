"""qresub and qstat --script."""

from pathlib import Path

from hook_tools import REJECTED, install
from job_tools import TRUE, add_queue, all_members, held, number_of, output_of, subjob, submit_sh

SHELL = ("-S", "/bin/sh")


def qresub(cluster, *arguments, **how):
    return cluster.run("qresub", *arguments, **how).stdout.strip()


def test_a_job_comes_back_as_it_was_stored(cluster):
    text = '#PBS -N first -l walltime=9:00\necho "$1|$A|$B|$C|$PBS_O_WORKDIR"\n'
    (cluster.workdir / "job.sh").write_text(text)
    options = ["-V", "-v", 'A="a,\'b",B=old', "-l", "select=1:mem=50mb", "-a", "200001010000"]
    job = cluster.qsub(*SHELL, *options, "job.sh", "x y", env={"C": "then"})
    assert output_of(cluster, job) == f"x y|a,'b|old|then|{cluster.workdir}\n"
    (cluster.workdir / "job.sh").unlink()
    assert cluster.run("qstat", "--script", job).stdout == text

    again = qresub(cluster, job, "-v", "B=new", "-l", "mem=80mb", cwd="/", env={"C": "now"})
    assert output_of(cluster, again) == f"x y|a,'b|new|then|{cluster.workdir}\n"
    shown = cluster.job(again)
    assert shown["Output_Path"].endswith(f"{cluster.workdir}/first.o{number_of(again)}")
    asked = shown["Resource_List"]
    assert (asked["mem"], asked["walltime"]) == ("80mb", "00:09:00")
    exported = qresub(cluster, again, "-V", "-W", "block=true", env={"C": "now"})
    assert "|a,'b|new|now|" in output_of(cluster, exported)


def test_only_failed_subjobs(cluster):
    script = "echo $PBS_ARRAY_INDEX; case $PBS_ARRAY_INDEX in 1|3) exit 1;; 4) exit 42;; esac"
    array = submit_sh(cluster, script, "-h", "-J", "1-5%3", "-o", "all")
    cluster.run("qdel", subjob(array, 5))
    cluster.run("qrls", array)
    cluster.wait_finished(array)
    for arguments, indices in [
        (["--failed", array], "1,3-4"),
        (["--failed=exit:42+deleted", array.partition("[")[0]], "4-5"),
        ([subjob(array, "2-3"), "--failed"], "3"),
        ([subjob(array, 2)], "2"),
        ([array], "1-5"),
    ]:
        shown = cluster.job(qresub(cluster, *arguments, "-h"))
        assert (shown["array_indices_submitted"], shown["max_run_subjobs"]) == (indices, 3)
    again = qresub(cluster, "--failed=exit:42", array)
    assert output_of(cluster, subjob(again, 4)) == "4\n"
    assert sorted(Path(cluster.workdir / "all").read_text().split()) == list("1234")
    result = cluster.run("qresub", "--failed=mem", array, check=False)
    assert (result.returncode, result.stdout) == (1, "") and "no such failure" in result.stderr


def described(cluster, job):
    rows = all_members(cluster, job)
    return [{key: row[key] for key in row.keys() - {"state", "comment"}} for row in rows]


def test_a_set_keeps_its_members_and_their_scripts(cluster):
    add_queue(cluster, "stopped", "started=false")
    members = ["-L", "queue=stopped,name=a,v=M=1", "-L", "select=2,after=1h,walltime=7:00"]
    members += ["-L", "select=1,v=M=3", "-W", "walltime_formula=60*nodect"]
    job = cluster.qsub("-h", *SHELL, *members, "-v", "M=0", input="echo first $M")
    again = qresub(cluster, job)
    assert described(cluster, again) == described(cluster, job)
    assert output_of(cluster, again) == "first 3\n"
    for new in ["-L", "select=1,queue=workq"], ["-l", "select=1||2", "-q", "workq"]:
        assert output_of(cluster, qresub(cluster, job, *new)) == "first 0\n"

    cluster.run("qdel", "--member", "3", job)
    cluster.qsub("-W", f"job_set={job}", "-v", "M=4", input="echo second $M")
    again = qresub(cluster, job)
    assert output_of(cluster, again) == "second 4\n"
    assert cluster.run("qstat", "--script", again).stdout == "echo second $M\n"
    assert len(all_members(cluster, again)) == 3


def test_a_pinned_default_path_is_not_used_again(cluster):
    job = held(cluster)
    cluster.run("qalter", "-N", "renamed", job)
    again = qresub(cluster, job)
    cluster.wait_finished(again)
    assert [path.name for path in cluster.workdir.glob("*.o*")] == [f"renamed.o{number_of(again)}"]


def test_refusals(cluster):
    job, array = cluster.qsub(*TRUE), held(cluster, "-J", "1-2")
    cluster.wait_finished(job)
    install(cluster, "closed", "queuejob", "e.reject('closed today')")
    for command, status, complaint in [
        (["qresub", job], REJECTED, "closed today"),
        (["qresub", "--failed", job], 1, "no such failure"),
        (["qresub", "--failed=oom", job], 2, "'oom' is not a cause"),
        (["qresub", job, "other.sh"], 2, "is no option"),
        (["qresub", subjob(array, 1), "-J", "1-3"], 2, "-J does not go"),
        (["qresub", "999999"], 153, "Unknown Job Id"),
        (["qstat", "--script", job], 1, "has no script"),
    ]:
        result = cluster.run(*command, check=False)
        assert (result.returncode, result.stdout) == (status, "") and complaint in result.stderr


def test_a_job_that_recovered_starts_from_its_first_member(cluster):
    members = ["-L", "v=STATUS=42", "-L", "v=STATUS=0,on=exit:42"]
    job = submit_sh(cluster, "exit $STATUS", *members, "-W", "retry=walltime")
    assert cluster.run("qwait", job).stderr == ""
    again = qresub(cluster, job)
    cluster.run("qwait", again)
    assert (cluster.job(again)["run_count"], cluster.job(again)["retry"]) == (2, "walltime")
