"""What a member has besides its request, and ranges inside a chunk."""

from hook_tools import install, notes
from job_tools import TRUE, all_members, held, member_states, members, output_of, selects, submit_sh

NEVER = "select=1:ncpus=99"
SHOW = 'echo "$PBS_JOB_SET_MEMBER_NAME|$MODE|$mode|$ALL"'


def refusal(cluster, *command):
    result = cluster.run(*command, check=False)
    assert result.returncode and not result.stdout
    return result.stderr


def test_the_winner_has_its_name_and_variables_also_after_a_restart(cluster):
    job = submit_sh(
        cluster,
        SHOW,
        *("-h", "-v", "MODE=common,ALL=all", "-L", f"name=big,{NEVER},v=MODE=gpu,v=ALL=big"),
        *("-L", "name=2small,v=MODE=old,v=MODE='a, b',v=mode=/x:y=z"),
    )
    cluster.kill("server")
    cluster.up()
    assert [row["name"] for row in all_members(cluster, job)] == ["big", "2small"]
    assert "name=big,select=" in cluster.run("qstat", "--members", job).stdout
    assert "name=big,select=" in cluster.run("qstat", "--why", job).stdout
    cluster.run("qrls", job)
    assert output_of(cluster, job) == "2small|a, b|/x:y=z|all\n"
    records = [record for record in cluster.accounting(job, until="E") if record.type == "m"]
    assert [record.fields["Member.name"] for record in records] == ["big", "2small", "big"]


def test_a_member_is_found_by_its_name(cluster):
    job = held(cluster, "-L", "name=a", "-L", "name=b,select=1-2", "-L", "name=c")
    cluster.run("qalter", "--member", "c", "-l", "select=7", job)
    cluster.run("qdel", "--member=a", job)
    assert selects(cluster, job) == ["2", "1", "7"]
    for name, cause in [("a", "has been deleted"), ("b", "both called b"), ("d", "no member d")]:
        assert cause in refusal(cluster, "qdel", "--member", name, job)
    joining = ("qsub", "-W", f"job_set={job}", "-L", "name=c", *TRUE)
    assert "two members are called c" in refusal(cluster, *joining)
    for word in ["name=7", "name=a b", "name", "v=A", "v==1", "v=PBS_O_HOME=/"]:
        assert "illegal -L value" in refusal(cluster, "qsub", "-L", word, *TRUE)


def test_a_new_list_has_only_the_variables_that_all_members_shared(cluster):
    job = submit_sh(cluster, SHOW, "-h", "-v", "ALL=all", "-Lv=MODE=one,v=ALL=one", "-Lv=MODE=two")
    cluster.run("qalter", "-L", NEVER, "-L", "name=new,v=mode=three", job)
    cluster.run("qrls", job)
    assert output_of(cluster, job) == "new||three|all\n"


def test_hooks_see_and_overrule_a_members_variables(cluster):
    text = "note(j.Variable_List['MODE']); j.Variable_List['ALL'] = 'hook'"
    install(cluster, "look", "queuejob", text)
    job = submit_sh(cluster, SHOW, "-v", "MODE=common", "-L", NEVER, "-L", "v=MODE=own,v=ALL=own")
    assert output_of(cluster, job) == "|own||hook\n"
    assert notes(cluster) == ["common", "own"]


def test_a_member_that_joins_keeps_its_working_directory(cluster):
    own = cluster.workdir / "own"
    own.mkdir()
    job = submit_sh(cluster, "pwd", "-h", "-l", NEVER)
    assert not cluster.run("qsub", "-W", f"job_set={job}", "-d", own, "--", "/bin/pwd").stderr
    assert "--member" in refusal(cluster, "qalter", "-W", "Working_Directory=/tmp", job)
    cluster.run("qalter", "--member=1", "-W", "Working_Directory=/tmp", job)
    cluster.run("qrls", job)
    assert output_of(cluster, job) == f"{own}\n"
    assert cluster.job(job)["Working_Directory"] == str(own)


def test_qalter_changes_after(cluster):
    job = cluster.qsub("-L", NEVER, "-L", "name=late,after=10:00:00", *TRUE)
    assert "differ in after" in refusal(cluster, "qalter", "-l", "after=1", job)
    assert "'soon' is not" in refusal(cluster, "qalter", "--member=2", "-l", "after=soon", job)
    cluster.run("qalter", "--member", "late", "-L", "after=5:00:00", job)
    assert members(cluster, job)[1]["after"] == "05:00:00"
    cluster.run("qalter", "--member", "2", "-l", "after=", job)
    cluster.wait_finished(job)
    assert member_states(cluster, job) == ["deleted", "finished"]


def test_an_amount_in_a_chunk_may_be_a_range(cluster):
    cluster.qmgr(
        "create resource rack type=string,flag=h", "create resource seats type=long,flag=nh"
    )
    for select, steps in [
        ("1:ncpus=4-32x2", [f"1:ncpus={n}" for n in (32, 16, 8, 4)]),
        ("1:ngpus=0-1+2:ncpus=1", ["1:ngpus=1+2:ncpus=1", "1:ngpus=0+2:ncpus=1"]),
        ("1:mem=512mb-2gbx2", ["1:mem=2gb", "1:mem=1gb", "1:mem=512mb"]),
        ("1:mem=4-13gb/4", ["1:mem=12gb", "1:mem=8gb", "1:mem=4gb"]),
        ("1:rack=1-4:seats=1-2", ["1:rack=1-4:seats=2", "1:rack=1-4:seats=1"]),
        ("1:ncpus=1-2||2:ncpus=1", ["1:ncpus=2", "1:ncpus=1", "2:ncpus=1"]),
    ]:
        assert selects(cluster, held(cluster, "-l", f"select={select}")) == steps
    job = held(cluster)
    cluster.run("qalter", "-l", "select=1:ncpus=2-4/2,walltime=10", job)
    assert selects(cluster, job) == ["1:ncpus=4", "1:ncpus=2"]
    assert cluster.job(job)["Resource_List"]["walltime"] == "00:00:10"
    for select, cause in [
        ("1-2:ncpus=1-2", "only one range"),
        ("1:ncpus=1-2:mem=1-2gb", "only one range"),
        ("1:ncpus=1-999", "more than 256"),
        *[
            (f"1:ncpus={bad}", "should be a range")
            for bad in ("4-2", "0-4x2", "1-4x1", "1-4/0", "1-")
        ],
        ("1:mem=4-8", "should be a range such as 4-8gb"),
    ]:
        assert cause in refusal(cluster, "qsub", "-l", f"select={select}", *TRUE)


def test_a_members_variables_fare_as_those_of_the_job(cluster):
    def outcome(*options):
        result = cluster.run("qsub", *options, "--", "/usr/bin/env")
        job = result.stdout.strip()
        lines = output_of(cluster, job).splitlines()
        return result.stderr, "1A=3" in lines, f"PBS_JOBID={job}" in lines

    assert outcome("-L", "v=1A=3,v=PBS_JOBID=3") == outcome("-v", "1A=3,PBS_JOBID=3")
