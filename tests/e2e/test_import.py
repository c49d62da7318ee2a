"""quiver import, on what an OpenPBS site prints."""

import json
import re

from stored_data import psql

SITE = """\
#
# Create resources and set their properties.
#
create resource ngpus
set resource ngpus type = long
set resource ngpus flag = hn
create resource scratch
set resource scratch type = size
set resource scratch flag = hn
#
# Create queues and set their attributes.
#
create queue entry
set queue entry queue_type = Route
set queue entry route_destinations = gpu
set queue entry route_destinations += workq
set queue entry enabled = True
set queue entry started = True
create queue workq
set queue workq queue_type = Execution
set queue workq resources_max.walltime = 48:00:00
set queue workq resources_max.hbmem = 8gb
create queue gpu
set queue gpu queue_type = Execution
set queue gpu acl_users = ann
set queue gpu acl_users += ben
set queue gpu resources_min.ngpus = 1
set queue gpu resources_default.ngpus = 0
set queue gpu default_chunk.scratch = 10gb
set queue gpu enabled = True
set queue gpu started = True
#
# Set server attributes.
#
set server default_queue = entry
set server log_events = 511
set server comment = "Ask at the desk, room 4"
set server node_fail_requeue = 310
set server pbs_license_min = 0
create node n1 Mom=n1.example.org
set node n1 state = job-busy
set node n1 resources_available.scratch = 1tb
set node n1 resv_enable = True
"""
LEFT_OUT = ["hbmem", "log_events", "node_fail_requeue", "pbs_license_min", "resv_enable"]


def run_import(cluster, text, *options, **keywords):
    (cluster.workdir / "site.txt").write_bytes(text.encode())
    return cluster.run("quiver", "import", "site.txt", *options, check=False, **keywords)


def reported(result, outcome):
    """{line number: statement}"""
    found = re.findall(rf"^site\.txt:(\d+): {outcome}: (.*)$", result.stdout, re.MULTILINE)
    return {int(number): statement for number, statement in found}


def test_what_quiver_has_is_applied_and_the_rest_listed(cluster):
    result = run_import(cluster, SITE)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert reported(result, "left out") == {
        number: line
        for number, line in enumerate(SITE.splitlines(), 1)
        if any(word in line for word in LEFT_OUT)
    }
    assert "never started twice" in result.stdout
    assert result.stdout.endswith(" applied, 5 left out, 0 failed.\n")

    found = cluster.configuration()
    assert found["queue", "entry"]["route_destinations"] == "gpu,workq"
    assert found["queue", "gpu"]["acl_users"] == "ann,ben"
    assert found["server", cluster.server]["comment"] == "Ask at the desk, room 4"
    assert found["node", "n1"]["resources_available.scratch"] == "1tb"
    job = cluster.wait_finished(cluster.qsub("--", "/bin/true"))
    assert (job["queue"], job["Resource_List"]["walltime"]) == ("workq", "48:00:00")


def test_importing_again_changes_nothing(cluster):
    first = run_import(cluster, SITE)
    cluster.qsub("-h", "-q", "gpu", "-l", "select=1:ngpus=1:scratch=1gb", "--", "/bin/true")
    before = cluster.configuration()
    saved_on_windows = "\ufeff" + SITE.replace("\n", "\r\n").rstrip()
    second = run_import(cluster, saved_on_windows)
    assert (second.returncode, second.stdout) == (0, first.stdout)
    assert cluster.configuration() == before


def test_a_bad_line_fails_alone(cluster):
    lines = ["set queue workq priority = high", "delete queue workq", "s s comment = a b"]
    result = run_import(cluster, "\n".join([*lines, "set server comment = kept"]))
    assert result.returncode == 1
    assert reported(result, "failed") == dict(enumerate(lines, 1))
    assert cluster.configuration()["server", cluster.server]["comment"] == "kept"


def test_job_numbers_continue_and_never_go_back(cluster):
    def next_number():
        return int(cluster.qsub("-h", "-q", "workq", "--", "/bin/true").partition(".")[0])

    wanted = next_number() + 1000
    for expected in [wanted, wanted + 1]:
        assert run_import(cluster, "set server comment = a", "--next-id", wanted).returncode == 0
        assert next_number() == expected


def test_importing_takes_a_manager(cluster, alice):
    before = cluster.configuration()
    result = run_import(cluster, SITE, user=alice)
    assert result.returncode == 1
    assert result.stderr.startswith("quiver import: Unauthorized Request")
    assert cluster.configuration() == before


def test_a_file_that_cannot_be_read_changes_nothing(cluster):
    before = cluster.configuration()
    for text, cause in [("create queue a\n\0", "line 2"), ("# nothing\n", "no commands")]:
        result = run_import(cluster, text)
        assert result.returncode == 1
        assert cause in result.stderr
    missing = cluster.quiver("import", "missing.txt", check=False)
    assert (missing.returncode, "missing.txt" in missing.stderr) == (1, True)
    assert run_import(cluster, SITE, "--next-id", "0").returncode == 2
    assert cluster.configuration() == before


def test_many_nodes_are_imported_in_few_commits_and_listed_whole(cluster):
    names = [f"w{number}" for number in range(620)]
    lines = []
    for name in names:
        lines += [f"create node {name}", f"set node {name} comment = {name}"]
    lines[701] = f"set node {names[350]} priority = high"
    commits = int(psql(cluster, "-c", "select sequence from quiver.writer"))
    result = run_import(cluster, "\n".join(lines))
    assert reported(result, "failed") == {702: lines[701]}
    assert result.stdout.endswith(f"{len(lines) - 1} applied, 0 left out, 1 failed.\n")
    assert int(psql(cluster, "-c", "select sequence from quiver.writer")) - commits < 30

    page = cluster.request("config.list", kind="node", most=2)
    assert [node["name"] for node in page["objects"]] + page["rest"] == ["n1", *names]
    listed = json.loads(cluster.run("pbsnodes", "-a", "-F", "json").stdout)["nodes"]
    assert list(listed) == ["n1", *names]
    assert [name for name in names if listed[name].get("comment") != name] == [names[350]]
    printed = cluster.qmgr("print node @default").stdout
    assert re.findall(r"^create node (\S+)", printed, re.MULTILINE) == ["n1", *names]
    named = cluster.run("pbsnodes", *names[:300], "nosuch", check=False)
    assert re.findall(r"^w\d+$", named.stdout, re.MULTILINE) == names[:300]
    assert (named.returncode, "nosuch" in named.stderr) == (1, True)


def test_each_formula_gets_its_own_verdict(cluster):
    formulas = ["ncpus", "ncpus +", "2 * ncpus", "nosuch"]
    lines = [f'set server job_sort_formula = "{formula}"' for formula in formulas]
    result = run_import(cluster, "\n".join(lines))
    assert [*(reported(result, "failed") | reported(result, "left out"))] == [2, 4]
    assert cluster.configuration()["server", cluster.server]["job_sort_formula"] == "2 * ncpus"
