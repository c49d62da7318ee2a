"""qmgr's language, layouts, messages and exit statuses."""

import pytest

from harness import wait_until

NO_JOBS = "Transit:0 Queued:0 Held:0 Waiting:0 Running:0 Exiting:0 Begun:0 "
GREETING = "Max open servers: 49\n"
ILLEGAL = "Illegal attribute or resource value"


def shown(cluster, command):
    return cluster.qmgr(command).stdout


def listed(cluster, command):
    """The attributes of one object."""
    lines = shown(cluster, command).splitlines()[1:-1]
    return dict(line.removeprefix("    ").split(" = ", 1) for line in lines)


def script(cluster, text, *options):
    return cluster.run("qmgr", *options, input=text, user=cluster.owner, check=False)


def assert_refused(cluster, command, name, code, phrase, **options):
    result = cluster.qmgr(command, check=False, **options)
    assert result.stderr.startswith(f"qmgr obj={name} svr=default: {phrase}"), command
    assert result.stderr.splitlines()[1:] == [f"qmgr: Error ({code}) returned from server"], command
    assert (result.returncode, result.stdout) == (code % 256, ""), command
    return result.stderr


def test_a_fresh_cluster(cluster):
    assert shown(cluster, "print server").startswith(
        "#\n# Create queues and set their attributes.\n#\n"
        "#\n# Create and define queue workq\n#\n"
        "create queue workq\n"
        "set queue workq queue_type = Execution\n"
        "set queue workq enabled = True\n"
        "set queue workq started = True\n"
        "#\n# Set server attributes.\n#\n"
        "set server scheduling = True\n"
    )
    assert shown(cluster, "list queue workq") == (
        "Queue workq\n"
        "    queue_type = Execution\n"
        "    total_jobs = 0\n"
        f"    state_count = {NO_JOBS}\n"
        "    enabled = True\n"
        "    started = True\n\n"
    )
    assert shown(cluster, "l s").startswith(f"Server {cluster.server}\n    server_state = Active\n")
    assert shown(cluster, "list sched").startswith("Sched default\n")
    assert listed(cluster, "list server default_queue,default_chunk") == {
        "default_queue": "workq",
        "default_chunk.ncpus": "1",
    }


def test_server_attributes_are_set_and_unset(cluster):
    before = shown(cluster, "p s")
    cluster.qmgr(
        "set server comment = 'hello world'",
        "s s default_chunk.mem=1GB, Resources_Default.walltime=3600, flatuid=y",
        "set server operators += one@*; set server operators += 'two@*,three@*'",
        "set server operators -= two@*, max_array_size=5",
    )
    assert set(shown(cluster, "p s").splitlines()) - set(before.splitlines()) == {
        'set server comment = "hello world"',
        "set server default_chunk.mem = 1gb",
        "set server resources_default.walltime = 01:00:00",
        "set server flatuid = True",
        "set server operators = one@*",
        "set server operators += three@*",
        "set server max_array_size = 5",
    }
    assert listed(cluster, "list server operators") == {"operators": "one@*,three@*"}
    cluster.qmgr("unset server comment,default_chunk.mem,resources_default.walltime")
    cluster.qmgr("unset server flatuid, operators, max_array_size")
    assert shown(cluster, "p s") == before


def test_unsetting_a_group_unsets_each_of_its_resources(cluster):
    cluster.qmgr("set queue workq resources_max.mem=1gb,resources_max.ncpus=2")
    cluster.qmgr("unset queue workq resources_max")
    assert listed(cluster, "list queue workq resources_max") == {}


def test_refusals_change_nothing(cluster):
    cluster.qmgr("create queue bare", "create resource note")
    before = cluster.configuration()
    for command, name, code, phrase in [
        ("set server flatuid=yes", "", 15014, ILLEGAL),
        ("set server max_array_size=abc", "", 15014, ILLEGAL),
        ("set server total_jobs=1", "", 15003, "Cannot set attribute, read only"),
        ("set server default_queue=nosuch", "", 15018, "Unknown queue"),
        ("set server resources_max.foo=1", "", 15035, "Unknown resource resources_max.foo"),
        ("set server managers=bob", "", 15008, "Access from host not allowed"),
        ("create queue workq", "workq", 15025, "Queue already exists"),
        ("create queue abcdefghijklmnop", "abcdefghijklmnop", 15028, "Queue name too long"),
        ("create queue half priority=x", "half", 15014, ILLEGAL),
        ("set queue bare enabled=true", "bare", 15030, "Cannot enable queue, incomplete"),
        ("set queue bare queue_type=other", "bare", 15014, ILLEGAL),
        ("set queue nosuch enabled=true", "nosuch", 15018, "Unknown queue"),
        ("set queue workq priority=20,nosuch=1", "workq", 15002, "Undefined attribute  nosuch"),
        ("delete queue workq", "workq", 15027, "Cannot delete busy object"),
        ("create resource note", "note", 15055, "Duplicate entry in list "),
        ("create resource ncpus", "ncpus", 15055, "Duplicate entry in list "),
        ("create resource x type=bogus", "x", 15014, ILLEGAL),
        ("create resource x type=string,flag=nh", "x", 15014, "Erroneous to have flag"),
        ("delete resource ncpus", "ncpus", 15004, "Invalid request"),
        ("create node n1", "n1", 15066, "Node name already exists"),
        ("set node n1 state=bogus", "n1", 15067, "Illegal value for node state"),
        ("set node n1 queue=nosuch", "n1", 15018, "Unknown queue"),
        ("set node nosuch comment=x", "nosuch", 15062, "Unknown node "),
    ]:
        assert_refused(cluster, command, name, code, phrase)
    assert cluster.configuration() == before


def test_scheduler_iteration_is_a_bound_that_always_holds(cluster):
    cluster.qmgr("set server scheduler_iteration=100000")
    assert cluster.wait_finished(cluster.qsub("--", "true"))["Exit_status"] == 0
    listed = cluster.qmgr("unset server scheduler_iteration", "list server scheduler_iteration")
    assert "    scheduler_iteration = 600\n" in listed.stdout


def test_what_only_openpbs_has_is_refused_with_advice(cluster):
    for attribute, advice in [
        ("node_fail_requeue", "never started twice"),
        ("log_events", "logging has no settings"),
    ]:
        phrase = f"Undefined attribute  {attribute}"
        assert advice in assert_refused(cluster, f"set server {attribute}=1", "", 15002, phrase)
        result = cluster.qmgr(f"list server {attribute}", check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert advice in result.stderr


def test_a_syntax_error_points_at_its_place(cluster):
    for command, column, status in [
        ("set server nosuch=1", 18, 4),
        ("unset server nosuch", 19, 4),
        ("set server comment=a b", 21, 4),
        ("set server", 10, 4),
        ("create queue 1q", 13, 3),
        ("create resource 9x", 16, 3),
    ]:
        result = cluster.qmgr(command, check=False)
        assert result.stderr.startswith("qmgr: Syntax error")
        assert result.stderr.splitlines()[1:] == [command, " " * column + "^"]
        assert result.returncode == status


def test_other_mistakes(cluster):
    for command, status, message in [
        ("bogus", 1, "qmgr: Illegal operation: bogus\nTry 'help' if you are having trouble.\n"),
        ("set bogus x=1", 2, "qmgr: Illegal object type: bogus.\n"),
        ("list queue", 0, "No Active Queues, nothing done.\n"),
        ("set node comment=x", 1, "No Active Nodes, nothing done.\n"),
        ("list queue nosuch", 1, "qmgr obj=nosuch svr=default: Unknown queue"),
        ("list queue workq nosuch", 1, "Undefined attribute  nosuch"),
        ("set server node_sort_key=x", 4, "no attribute node_sort_key; it is a sched attribute"),
        ("set server max_runn=3", 4, "`man quiver-attributes` lists them"),
        ("set queue workq flatuid=true", 154, "it is a server attribute"),
        ("set server scheduling", 4, "expected ATTRIBUTE=VALUE"),
        ("set server comment=\u201ca b\u201d", 4, "typographic"),
        ("list queue workq@elsewhere", 255, "cannot connect to server elsewhere"),
    ]:
        result = cluster.qmgr(command, check=False)
        assert (result.returncode, result.stdout) == (status, ""), command
        assert message in result.stderr


def test_a_queue_from_creation_to_deletion(cluster):
    cluster.qmgr("create queue q1")
    assert listed(cluster, "list queue q1") == {"total_jobs": "0", "state_count": NO_JOBS}
    cluster.qmgr(
        "set queue q1 queue_type=e,enabled=true,started=true,priority=10",
        "set queue q1 resources_max.walltime=3600,resources_max.mem=1024MB",
        "set queue q1 acl_user_enable=true,acl_users='ann,ben'",
    )
    assert shown(cluster, "print queue q1").splitlines()[6:] == [
        "create queue q1",
        "set queue q1 queue_type = Execution",
        "set queue q1 Priority = 10",
        "set queue q1 acl_user_enable = True",
        "set queue q1 acl_users = ann",
        "set queue q1 acl_users += ben",
        "set queue q1 resources_max.mem = 1024mb",
        "set queue q1 resources_max.walltime = 01:00:00",
        "set queue q1 enabled = True",
        "set queue q1 started = True",
    ]
    assert shown(cluster, "list queue q1,workq priority") == (
        "Queue q1\n    Priority = 10\n\nQueue workq\n\n"
    )
    cluster.qmgr("set queue @default priority=3")
    assert shown(cluster, "list queue @default priority") == (
        "Queue workq\n    Priority = 3\n\nQueue q1\n    Priority = 3\n\n"
    )
    cluster.qmgr("delete queue q1")
    assert "q1" not in shown(cluster, "list queue @default")


def test_every_named_object_is_tried(cluster):
    result = cluster.qmgr("set queue nosuch,workq priority=7", check=False)
    assert result.returncode == 170
    assert listed(cluster, "list queue workq priority") == {"Priority": "7"}


def test_resources(cluster):
    cluster.qmgr("create resource scratch type=size,flag=nh", "create resource note")
    assert shown(cluster, "list resource scratch") == (
        "Resource scratch\n    type = size\n    flag = hn\n\n"
    )
    assert listed(cluster, "list resource ncpus") == {"type": "long", "flag": "hqnm"}
    assert shown(cluster, "print resource scratch,note") == (
        "#\n# Create and define resource scratch\n#\n"
        "create resource scratch\n"
        "set resource scratch type = size\n"
        "set resource scratch flag = hn\n"
        "#\n# Create and define resource note\n#\n"
        "create resource note\n"
        "set resource note type = string\n"
    )
    cluster.qmgr("delete resource note")
    assert shown(cluster, "list resource") == shown(cluster, "list resource scratch")


def test_a_resource_that_a_job_asks_for_is_fixed(cluster):
    cluster.qmgr("create resource lic type=long,flag=q", "create resource ratio type=float")
    job = cluster.qsub("-h", "-l", "lic=2,ratio=1.50", "--", "/bin/true")
    assert cluster.job(job)["Resource_List"]["ratio"] == 1.5
    for command in ["delete resource lic", "set resource lic type=float"]:
        assert_refused(cluster, command, "lic", 15174, "Resource busy on job")
    cluster.run("qdel", job)
    cluster.qmgr("delete resource lic")


def test_nodes(cluster):
    cluster.qmgr(
        "create resource color type=string_array,flag=h",
        "create resource speed type=float,flag=h",
        "set node n1 resources_available.color='red,blue',resources_available.speed=2.50",
        "set node n1 resources_available.color+=green, state=offline",
    )
    node = listed(cluster, "list node n1")
    assert node["resources_available.color"] == "red,blue,green"
    assert node["resources_available.speed"] == "2.5"
    assert node["last_state_change_time"].isdigit()
    printed = shown(cluster, "print node n1").splitlines()
    assert printed[1] == "# Create nodes and set their properties."
    assert printed[6:8] == [f"create node n1 Mom={node['Mom']}", "set node n1 state = offline"]
    assert "set node n1 resources_available.ncpus = 8" in printed
    assert not [line for line in printed if "resources_assigned" in line or "pcpus" in line]
    assert [line for line in printed if "color" in line] == [
        "set node n1 resources_available.color = red",
        "set node n1 resources_available.color += blue",
        "set node n1 resources_available.color += green",
    ]
    cluster.qmgr("set node n1 state=free", "unset node n1 resources_available.color")
    assert shown(cluster, "list node @default state,resources_available.color") == (
        "Node n1\n    state = free\n\n"
    )


def test_a_node_with_a_job_is_not_deleted(cluster):
    cluster.wait_state(cluster.qsub("-l", "ncpus=8", "--", "/bin/sleep", "600"), "R")
    assert_refused(cluster, "delete node n1", "n1", 15027, "Cannot delete busy object")
    assert listed(cluster, "list node n1 state") == {"state": "job-busy"}
    assert "set node n1 state = free\n" in shown(cluster, "print node n1")


def test_a_script_goes_on_after_an_error(cluster):
    result = script(
        cluster,
        "# a comment\n"
        "set server comment=a; list server comment\n"
        "set server nosuch=1\n"
        "active queue workq\n"
        "set queue priority=3\n"
        "l q priority\n"
        "quit\n"
        "set server comment=late\n",
    )
    assert result.returncode == 0
    assert result.stdout == (
        f"{GREETING}Server {cluster.server}\n    comment = a\n\nQueue workq\n    Priority = 3\n\n"
    )
    assert result.stderr.startswith("qmgr: Syntax error")
    assert "(line 3)" in result.stderr
    assert listed(cluster, "list server comment") == {"comment": "a"}


def test_options(cluster):
    stopped = script(cluster, "set server nosuch=1\nlist server\n", "-a")
    assert (stopped.returncode, stopped.stdout) == (1, GREETING)
    echoed = script(cluster, "", "-e", "-c", "unset server comment")
    assert (echoed.returncode, echoed.stdout) == (0, "unset server comment\n")
    silent = script(cluster, "", "-z", "-c", "set server nosuch=1")
    assert (silent.returncode, silent.stderr) == (4, "")
    assert script(cluster, "", "-n", "-c", "set server nosuch=1").returncode == 4
    assert script(cluster, "set server comment=a\n", "-n").returncode == 0
    assert listed(cluster, "list server comment") == {}
    assert script(cluster, "", "-x").returncode == 2
    assert "unset" in shown(cluster, "help")
    for program in ["qmgr", "qstart", "qstop", "qenable", "qdisable"]:
        assert cluster.run(program, "--help").stdout.startswith(f"usage: {program}")
        assert cluster.run(program, "--version").stdout.startswith("pbs_version = ")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_script_as_an_editor_saves_it(cluster, ending):
    lines = [
        "\ufeffset server comment = 'caf\u00e9; #1'  # it's \u00e9",
        "",
        "\tset queue workq priority = 1, \\",
        "\t\tresources_max.mem = 2GB",
    ]
    result = script(cluster, ending.join(lines), "-a")
    assert (result.returncode, result.stderr) == (0, "")
    assert listed(cluster, "list server comment") == {"comment": "caf\u00e9; #1"}
    assert listed(cluster, "list queue workq resources_max") == {"resources_max.mem": "2gb"}


def test_a_script_that_is_not_utf8_text_is_named(cluster):
    result = script(cluster, "set server comment=a\n".encode("utf-16"))
    assert result.returncode == 1
    assert "line 1" in result.stderr and "UTF-8" in result.stderr


def test_a_listing_cannot_be_forged_by_a_value(cluster):
    cluster.qmgr("set server comment='a\n    managers = eve@*\x1b'")
    assert listed(cluster, "list server comment") == {"comment": r"a\n    managers = eve@*\x1b"}


def test_print_server_rebuilds_the_configuration(cluster):
    fresh = cluster.configuration()
    cluster.qmgr(
        "create resource tier type=string_array,flag=h",
        "create resource ratio type=float",
        "create queue entry queue_type=route",
        "create queue inner queue_type=route",
        "create queue long queue_type=e,enabled=t,resources_max.ratio=0.25",
        "create queue bare",
        "set queue inner route_destinations=long,enabled=t",
        "set queue entry route_destinations='inner,long',enabled=t,started=t",
        "set queue long acl_users='-eve,ann,+',default_chunk.tier='a,b'",
        r"""set queue long comment=$'"it\x27s"; # \\\n'""",
        "set server default_queue=entry, comment=' say \"x\", ok '",
        "unset server resources_default",
    )
    for step in ["unset queue workq started", "delete queue workq"]:
        cluster.qmgr(step)
        wanted, printed = cluster.configuration(), shown(cluster, "print server")
        cluster.restore(fresh)
        assert cluster.configuration() == fresh
        result = script(cluster, printed, "-a")
        assert (result.returncode, result.stderr) == (0, "")
        assert cluster.configuration() == wanted


@pytest.mark.parametrize("options", [[], ["-a"]])
def test_a_long_script_keeps_its_order(cluster, options):
    lines = [f"set node n1 priority = {number}" for number in range(1, 451)]
    lines[220], lines[300] = "set node n1 priority = high", "frobnicate"
    lines[430] = "list node n1 priority"
    result = script(cluster, "\n".join(lines), *options)
    complaints = [
        line.rpartition(" (")[2] for line in result.stderr.splitlines() if "(line" in line
    ]
    assert complaints == (["line 221)"] if options else ["line 221)", "line 301)"])
    assert ("priority = 430" in result.stdout.lower()) == (not options)
    assert [*listed(cluster, "list node n1 priority").values()] == ["220" if options else "450"]


def test_a_line_from_a_pipe_is_carried_out_before_the_next_arrives(cluster):
    with cluster.spawn("qmgr", user=cluster.owner) as qmgr:
        print("set server comment = early", file=qmgr.stdin, flush=True)
        wait_until(lambda: listed(cluster, "list server").get("comment") == "early", "the change")
