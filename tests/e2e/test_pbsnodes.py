"""pbsnodes' layouts, its filter, and taking nodes out of service."""

import json
import re

from harness import wait_until
from job_tools import SLEEP


def pbsnodes(cluster, *arguments, **options):
    return cluster.run("pbsnodes", *arguments, **options).stdout


def nodes(cluster, *arguments):
    return json.loads(pbsnodes(cluster, *arguments, "-F", "json"))["nodes"]


def test_every_attribute(cluster):
    assert nodes(cluster, "-a")["n1"]["resources_assigned"] == {}
    job = cluster.qsub("-l", "select=2:ncpus=1:mem=100mb", *SLEEP)
    cluster.wait_state(job, "R")

    text = pbsnodes(cluster, "-a")
    assert re.fullmatch(r"n1\n(     \S+ = .+\n)+\n", text)
    for line in ["state = free", f"jobs = {job}/0, {job}/1", "resources_assigned.mem = 204800kb"]:
        assert f"\n     {line}\n" in text
    assert re.search(r"last_state_change_time = \w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\n", text)
    for arguments in ["-av", "n1", "-v n1", "-H n1", f"-a -s {cluster.server}"]:
        assert pbsnodes(cluster, *arguments.split()) == text

    node = nodes(cluster, "n1", "n1")["n1"]
    assert node["jobs"] == [job]
    assert node["resources_available"].items() >= {"mem": "16gb", "ncpus": 8}.items()
    assert node["resources_assigned"] == {"mem": "204800kb", "ncpus": 2}
    fields = pbsnodes(cluster, "-a", "-F", "dsv", "-D", ";").rstrip("\n").split(";")
    assert fields[0] == "Name=n1"
    assert f"jobs={job}/0,{job}/1" in fields
    assert f"last_state_change_time={node['last_state_change_time']:d}" in fields


def test_summaries(cluster):
    cluster.qmgr("set node n1 resources_available.host=a-rather-long-host-name")
    running = cluster.qsub("-l", "select=1:ncpus=3:mem=4gb", *SLEEP)
    suspended = cluster.qsub(*SLEEP)
    for job in running, suspended:
        cluster.wait_state(job, "R")
    cluster.run("qsig", "-s", "suspend", suspended)
    numbers = ",".join(job.split(".")[0] for job in (running, suspended))

    assert pbsnodes(cluster, "-aS").splitlines() == [
        "vnode           state           OS       hardware host            queue        mem   "
        "  ncpus   nmics   ngpus  comment",
        "--------------- --------------- -------- -------- --------------- ---------- --------"
        " ------- ------- ------- ---------",
        "n1              free            --       --       a-rather-long-* --             16gb"
        "       8       0       0 --",
    ]
    assert " a-rather-long-host-name " in pbsnodes(cluster, "-aSL")
    assert pbsnodes(cluster, "-aSj").splitlines() == [
        "                                                        mem       ncpus   nmics   ngpus",
        "vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t "
        "  jobs",
        "--------------- --------------- ------ ----- ------ ------------ ------- ------- -------"
        " -------",
        "n1              free                 2     1      1    12gb/16gb     5/8     0/0     0/0"
        f" {numbers}",
    ]
    assert nodes(cluster, "-aSj")["n1"] == {
        "State": "free",
        "Total Jobs": 2,
        "Running Jobs": 1,
        "Suspended Jobs": 1,
        "mem f/t": "12gb/16gb",
        "ncpus f/t": "5/8",
        "nmics f/t": "0/0",
        "ngpus f/t": "0/0",
        "jobs": [running, suspended],
    }
    assert pbsnodes(cluster, "-S", "-F", "dsv", "n1").startswith("vnode=n1|state=free|OS=--|")


def test_out_of_service_and_back(cluster):
    assert pbsnodes(cluster, "-l") == ""
    pbsnodes(cluster, "-o", "-C", "disk swap\x1b", "n1")
    assert pbsnodes(cluster, "-l") == "n1                   offline disk swap\\x1b\n"
    job = cluster.qsub("--", "/bin/true")
    wait_until(lambda: "comment" in cluster.job(job), "the scheduler's verdict")
    assert cluster.job(job)["job_state"] == "Q"

    pbsnodes(cluster, "-r", "n1")
    assert cluster.wait_finished(job)["Exit_status"] == 0
    assert nodes(cluster, "n1")["n1"]["comment"] == "disk swap\x1b"
    pbsnodes(cluster, "-o", "-C", "", "n1")
    assert nodes(cluster, "n1")["n1"]["state"] == "offline"
    assert "comment" not in nodes(cluster, "n1")["n1"]
    pbsnodes(cluster, "-c", "n1")
    assert pbsnodes(cluster, "-l") == ""


def test_an_ordinary_user_may_only_look(cluster, alice):
    result = cluster.run("pbsnodes", "-o", "n1", user=alice, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("Error marking node n1 - Unauthorized Request ")
    assert "state = free" in pbsnodes(cluster, "n1", user=alice)


def test_refusals(cluster):
    cases = {
        "": "usage:\tpbsnodes",
        "-o": "pbsnodes: name the nodes to change\nSee `pbsnodes --help`\n",
        "-a n1": "pbsnodes: -a, -l and --filter choose the nodes",
        "-aj": "pbsnodes: -j and -L need -S",
        "-a -F xml": "pbsnodes: illegal -F value",
        "--summary -F dsv": "pbsnodes: --summary takes -F json",
        "-o -r n1": "pbsnodes: conflicting options. -o cannot be used with -r",
        "-l -S": "pbsnodes: conflicting options. -l cannot be used with -S",
        "-o --filter True": "pbsnodes: conflicting options. -o cannot be used with --filter",
        "nosuch": "Node: nosuch,  Error: Unknown node \n",
        "-o nosuch": "Error marking node nosuch - Unknown node ",
    }
    for arguments, complaint in cases.items():
        result = cluster.run("pbsnodes", *arguments.split(), check=False)
        assert (result.returncode, result.stdout) == (1, ""), arguments
        assert result.stderr.startswith(complaint)

    result = cluster.run("pbsnodes", "nosuch", "n1", "-F", "json", check=False)
    assert result.returncode == 1
    assert list(json.loads(result.stdout)["nodes"]) == ["n1"]


def test_filter(cluster):
    assert pbsnodes(cluster, "--filter", "mem >= 16gb") == "n1\n"
    assert pbsnodes(cluster, "--filter", "resources_free['ncpus'] > 8") == ""
    assert list(nodes(cluster, "--filter", "ncpus == 8")) == ["n1"]
    assert nodes(cluster, "--filter", "ncpus == 9") == {}

    result = cluster.run("pbsnodes", "--filter", "ncpu > 1", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("pbsnodes: ")
    assert "ncpus" in result.stderr


def test_a_summary_has_a_line_for_each_kind(cluster):
    script = [
        "create resource model,rack,serial flag=h",
        "create resource speed type=float,flag=h",
        "create resource fast type=boolean,flag=h",
    ]
    for number in range(200):
        values = f"ncpus=4 mem={(64 << 20) + number}kb serial=s{number} rack=r{number % 50}".split()
        values += ["model=xeon", "ngpus=2"] if number >= 190 else ["model=epyc", "speed=2.5"]
        values += ["fast=false"] * (number % 2)
        script.append(
            f"create node c{number} {','.join(f'resources_available.{v}' for v in values)}"
        )
    cluster.run("qmgr", "-a", input="\n".join(script))
    cluster.wait_state(cluster.qsub("-l", "select=1:ncpus=3:mem=4gb", *SLEEP), "R")

    lines = [" ".join(line.split()) for line in pbsnodes(cluster, "--summary").splitlines()]
    assert lines[0] == "Nodes Idle Unavail Free ncpus Free mem Free ngpus First Each has"
    assert sorted(lines[1:]) == [
        "1 0 0 5/8 12gb/16gb -- n1 ncpus=8 mem=16gb arch=linux",
        "10 0 10 0/40 0/640gb 0/20 c190 ncpus=4 mem=64gb ngpus=2 "
        "model=xeon rack=(10 values) serial=(10 values)",
        "190 0 190 0/760 0/11tb -- c0 ncpus=4 mem=64gb "
        "model=epyc rack=(50 values) serial=(190 values) speed=2.5",
    ]

    def kinds(*arguments):
        return json.loads(pbsnodes(cluster, "--summary", "-F", "json", *arguments))["kinds"]

    assert kinds()["n1"]["resources_free"] == {"ncpus": 5, "mem": "12gb"}
    assert kinds()["c0"]["resources_available"] == {"ncpus": 4, "model": "epyc", "speed": 2.5}
    (kind,) = kinds("--filter", "ngpus > 0").values()
    assert kind["nodes"] == [f"c{number}" for number in range(190, 200)]
    assert kind["resources_varying"]["serial"] == [f"s{number}" for number in range(190, 200)]
    assert list(kinds("n1")) == ["n1"]
    assert kinds("--filter", "ncpus > 99") == {}
