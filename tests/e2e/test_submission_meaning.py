"""What a user writes takes effect as it was meant, or is refused with the cure."""

import pytest

from hook_tools import install, notes, refusal
from job_tools import TRUE, UNTIL_GO, add_queue, held, members, release, selects, submit_sh

BAD_VALUE, BESIDE_SELECT, NOT_SUPPORTED = 166, 5, 181
LATER = ["-R", "209001021500", "-D", "60"]
TAKE_400MB = "exec /usr/bin/python3 -c 'import time; x = b\"x\" * (400 << 20); time.sleep(20)'"


def resources(cluster, job):
    return cluster.job(job)["Resource_List"]


def from_script(cluster, directives, *options):
    script = "".join(f"#PBS {line}\n" for line in directives) + "true\n"
    return cluster.job(cluster.qsub("-h", *options, input=script))


def complaint(cluster, *command, **how):
    result = cluster.run(*command, check=False, **how)
    assert result.returncode != 0, command
    return result.stderr


def test_repeated_dependencies_add_up(cluster):
    slow, quick = submit_sh(cluster, UNTIL_GO), cluster.qsub(*TRUE)
    first, second = f"-Wdepend=afterok:{slow}", f"-Wdepend=afterok:{quick}"
    script = f"#PBS {first}\ntrue\n"
    altered = held(cluster)
    cluster.run("qalter", first, second, altered)
    cluster.run("qrls", altered)
    waiting = [
        altered,
        cluster.qsub(first, second, *TRUE),
        cluster.qsub(f"{first},depend=afterok:{quick}", *TRUE),
        cluster.qsub(second, input=script),
        cluster.qsub(input=f"#PBS {first}\n#PBS {second}\ntrue\n"),
    ]
    cluster.wait_finished(cluster.qsub("-Wdepend=", second, input=script))
    assert {cluster.job(job)["job_state"] for job in waiting} == {"H"}
    release(cluster)
    assert {cluster.wait_finished(job)["Exit_status"] for job in waiting} == {0}


def test_lists_and_filters_add_up(cluster):
    directives = ["-v A=1,B=1,UNSET -m b -M ann", "-v C=3 -l nfilter=(ncpus>1)"]
    filters = ["-lnfilter=mem>1gb", "-lnfilter=ngpus==0"]
    job = from_script(cluster, directives, "-vB=2,UNSET=x", "-me", "-Mben", *filters)
    assert job["Variable_List"].items() >= {"A": "1", "B": "2", "C": "3", "UNSET": "x"}.items()
    assert (job["Mail_Points"], job["Mail_Users"]) == ("be", "ann,ben")
    assert job["Resource_List"]["nfilter"] == "((ncpus>1)) and (mem>1gb) and (ngpus==0)"

    job = from_script(cluster, directives, "-v", "", "-M", "", "-mn", "-lnfilter=")
    assert not {"A", "Mail_Users", "nfilter"} & {*job, *job["Variable_List"], *job["Resource_List"]}

    plain = held(cluster, "-lnfilter=ncpus>1")
    cluster.run("qalter", *filters, plain)
    assert resources(cluster, plain)["nfilter"] == "(mem>1gb) and (ngpus==0)"
    cluster.run("qalter", "-lnfilter=", plain)
    assert "nfilter" not in resources(cluster, plain)
    cluster.run("qhold", "-ho", "-hs", plain)
    assert cluster.job(plain)["Hold_Types"] == "sou"

    reservation = cluster.run("pbs_rsub", *LATER, "-Uann", "-Uben", *filters).stdout.split()[0]
    shown = cluster.run("pbs_rstat", "-f", reservation).stdout
    cluster.run("pbs_rdel", reservation)
    assert "ann,ben" in shown and "(mem>1gb) and (ngpus==0)" in shown


def test_an_alternative_that_is_only_a_part_is_refused(cluster):
    cluster.qmgr("create resource model flag=h", "create resource gen type=long,flag=h")
    job = held(cluster)
    for written, meant in {
        "1:ncpus=16:mem=32gb:model=a||model=b": "||1:ncpus=16:mem=32gb:model=b'",
        "2||4:ncpus=8": "'select=2:ncpus=8||4:ncpus=8'",
        "1||2||4:ncpus=8": "'select=1:ncpus=8||2:ncpus=8||4:ncpus=8'",
        "1:ncpus=8||1": "'select=1:ncpus=8||1:ncpus=1'",
        "2:ncpus=8:gen=3||1:gen=4": "||1:ncpus=8:gen=4'",
        "1:ncpus=8:mem=8gb||mem=4gb": "||1:ncpus=8:mem=4gb'",
        "1:ncpus=8||nfilter=(gen > 3)": "||1:ncpus=8:nfilter=(gen > 3)'",
    }.items():
        assert meant in refusal(cluster, f"-lselect={written}", status=BAD_VALUE)
        assert meant in complaint(cluster, "qalter", f"-lselect={written}", job)
    for whole in ["2||4", "model=a||model=b", "1:ncpus=8||ngpus=1", "2:ncpus=8||ncpus=4"]:
        assert len(members(cluster, held(cluster, f"-lselect={whole}"))) == 2


def test_a_size_needs_its_unit(cluster):
    job = held(cluster)
    for request in ["mem=4000", "vmem=4000", "select=1+1:MEM='4000'", "nodes=1:ppn=2:mem=4000"]:
        assert "4000mb" in refusal(cluster, "-l", request, status=BAD_VALUE)
        assert "4000mb" in complaint(cluster, "qalter", "-l", request, job)
    assert "4000mb" in refusal(cluster, "-Lncpus=1", "-Lmem=4000", status=BAD_VALUE)
    assert "4000mb" in complaint(cluster, "pbs_rsub", *LATER, "-lselect=1:mem=4000")
    for setting in [
        "server default_chunk.mem=4000",
        "server resources_default.select=1:mem=4000",
        "queue workq max_run_res.mem='[u:PBS_GENERIC=4000]'",
        "node n1 resources_available.mem+=4000",
    ]:
        assert "4000mb" in cluster.qmgr(f"set {setting}", check=False).stderr, setting
    assert "4000mb" in cluster.up("--node=n2:mem=4000", check=False).stderr
    for size, shown in {"4000b": "4000b", "0": "0b", "1073741824": "1073741824b"}.items():
        assert resources(cluster, held(cluster, f"-lmem={size}"))["mem"] == shown
    install(cluster, "bytes", "queuejob", "j.Resource_List['select'] = pbs.select('1:mem=4000')")
    assert resources(cluster, held(cluster))["mem"] == "4000b"


def test_a_resource_beside_a_select_changes_its_one_chunk(cluster):
    job = held(cluster, "-lselect=1:ncpus=2:mem=1gb", "-lmem=200mb")
    assert selects(cluster, job) == ["1:ncpus=2:mem=200mb"]
    cluster.run("qalter", "-lncpus=4,mem=", job)
    assert selects(cluster, job) == ["1:ncpus=4"]
    cluster.run("qalter", "-Lngpus=1", "-Lncpus=8", job)
    assert selects(cluster, job) == ["1:ncpus=4:ngpus=1", "1:ncpus=8"]
    cluster.run("qalter", "-lmem=1gb", job)
    assert selects(cluster, job) == ["1:ncpus=4:ngpus=1:mem=1gb", "1:ncpus=8:mem=1gb"]
    assert "--member" in complaint(cluster, "qalter", "-lncpus=2", job)

    job = held(cluster, "-lselect=1:ncpus=2", "-Lngpus=1", "-Lselect=1:ncpus=8")
    assert selects(cluster, job) == ["1:ncpus=2:ngpus=1", "1:ncpus=8"]
    cure = "select=2:ncpus=2:mem=200mb"
    assert cure in refusal(cluster, "-lselect=2:ncpus=2,mem=200mb", status=BESIDE_SELECT)
    assert cure in complaint(cluster, "qalter", "-lmem=200mb", held(cluster, "-lselect=2:ncpus=2"))

    assert resources(cluster, held(cluster, "-lnodes=1:mem=1gb,mem=2gb"))["mem"] == "2gb"
    assert resources(cluster, held(cluster, "-lnodes=2:ppn=2,ncpus=4"))["ncpus"] == 4
    assert "disagrees" in refusal(cluster, "-lnodes=2:ppn=2,ncpus=8", status=BAD_VALUE)


def test_a_default_that_is_shown_is_enforced(cluster):
    cluster.qmgr("set server resources_default.mem=50mb")
    job = cluster.wait_finished(submit_sh(cluster, TAKE_400MB, "-lselect=1:ncpus=1"))
    assert (job["Resource_List"]["mem"], job["Exit_status"]) == ("50mb", -27)

    limits = ["resources_default.mem=1gb", "resources_max.mem=1gb", "resources_default.ngpus=1"]
    add_queue(cluster, "gpu", *limits)
    job = held(cluster, "-lselect=3")
    cluster.run("qmove", "gpu", job)
    assert cluster.job(job)["schedselect"] == "3:ncpus=1:mem=349525kb:ngpus=1"
    assert resources(cluster, job).items() >= {"mem": "1gb", "ngpus": 3}.items()
    assert resources(cluster, held(cluster, "-qgpu", "-lselect=3"))["mem"] == "1gb"


def test_bounds_hold_for_chunks_and_for_what_a_job_lacks(cluster):
    add_queue(cluster, "gpu", "resources_min.ngpus=1", "resources_max.ompthreads=2")
    assert "ngpus=0 is below" in refusal(cluster, "-qgpu", status=188)
    assert "ompthreads" in refusal(cluster, "-qgpu", "-lselect=ngpus=1:ompthreads=4", status=188)
    cluster.qmgr("set queue workq resources_default.nodes=2:ppn=2")
    assert resources(cluster, held(cluster))["ncpus"] == 4


@pytest.mark.parametrize(
    ("options", "script", "line"),
    [
        ([], "#!/bin/sh\n#SBATCH --time=5\n#SBATCH -n 4\ntrue\n", "line 2: #SBATCH lines are"),
        ([], "#$ -cwd\ntrue\n", "line 1: #$ lines are ignored"),
        (["-Lwalltime=0", "-Lwalltime=0:00"], "true\n", "walltime=0 ends the job"),
    ],
)
def test_a_likely_slip_gets_one_line(cluster, options, script, line):
    (warning,) = cluster.run("qsub", "-h", *options, input=script).stderr.splitlines()
    assert line in warning


def test_the_command_line_beats_what_would_undo_it(cluster):
    formula = "-W walltime_formula=600*ncpus"
    for directive, option, expected in [
        (formula, "-lwalltime=5", {"walltime": "00:00:05"}),
        ("-l min_walltime=1,max_walltime=9", "-lwalltime=5", {"max_walltime": None}),
        ("-l nodes=2:ppn=2", "-lselect=3", {"ncpus": 3}),
        ("-l select=3", "-lnodes=2:ppn=2", {"ncpus": 4}),
        ("-l mem=1gb,ncpus=2", "-lselect=1:mem=2gb", {"mem": "2gb", "ncpus": 2}),
        ("-L select=1:mem=1gb", "-lmem=2gb", {"mem": "2gb"}),
    ]:
        shown = from_script(cluster, [directive], option)["Resource_List"]
        assert {name: shown.get(name) for name in expected} == expected, directive
    assert from_script(cluster, ["-j oe"], "-e", "err")["Join_Path"] == "n"

    job = cluster.qsub("-h", "-Lwalltime=5", "-Lncpus=2", input=f"#PBS {formula}\ntrue\n")
    cluster.kill("server")
    cluster.up()
    cluster.run("qalter", "-lmem=1gb", job)
    walltimes = [row["Resource_List"]["walltime"] for row in members(cluster, job)]
    assert walltimes == ["00:00:05", "00:20:00"]
    shrinking = held(cluster, "-lmin_walltime=1,max_walltime=9")
    cluster.run("qalter", "-lwalltime=5", shrinking)
    assert resources(cluster, shrinking)["walltime"] == "00:00:05"


def test_another_server_is_never_taken_for_this_one(cluster):
    add_queue(cluster, "entry", f"route_destinations=workq@{cluster.server}", kind="route")
    assert cluster.job(cluster.qsub("-qentry", *TRUE))["queue"] == "workq"
    for how in ("=", "+="):
        result = cluster.qmgr(f"set queue entry route_destinations{how}workq@other", check=False)
        assert result.returncode == NOT_SUPPORTED and "another server" in result.stderr
    job = held(cluster)
    elsewhere = job.partition(".")[0] + ".other"
    for command in [
        ["qsub", "-Lqueue=workq@other", *TRUE],
        ["qsub", f"-Wdepend=afterok:{elsewhere}", *TRUE],
        ["qsub", f"-Wjob_set={job}@other", *TRUE],
        ["qmove", "workq@other", job],
        ["qdel", elsewhere],
        ["qdel", f"{job}@other"],
    ]:
        assert "other" in complaint(cluster, *command)


def test_what_would_be_ignored_is_refused_by_name(cluster):
    job = held(cluster, "-lselect=1||2")
    for command, name in [
        (["qmgr", "-c", "create resource fast type=boolean,flag=hm"], "flag m"),
        (["qmgr", "-c", "set queue workq resources_max.arch=linux"], "arch"),
        (["qmgr", "-c", "set queue workq resources_max.max_walltime=60"], "max_walltime"),
        (["qmgr", "-c", "set server resources_default.nodect=2"], "nodect"),
        (["qmgr", "-c", "set server flatuid=false"], "flatuid"),
        (["qsub", f"-Wgroup_list={cluster.manager},other", *TRUE], "one group"),
        (["qsub", "-kd", *TRUE], "any of o and e"),
        (["qdel", "--member=1", "--member=2", job], "one member"),
        (["pbsnodes", "--filter=ncpus>99", "--filter=ncpus>1"], "one --filter"),
        (["qacct", "--format=table", "--html=page.html"], "--format table"),
    ]:
        assert name in complaint(cluster, *command), command


def test_an_import_says_what_it_left_out(cluster):
    dump = """\
        create resource fast
        set resource fast type = boolean
        set resource fast flag = hm
        create queue entry
        set queue entry queue_type = Route
        set queue entry route_destinations = workq@other
        set queue entry route_destinations += workq
        set server resources_default.nodect = 2
    """
    result = cluster.run("quiver", "import", "-", input=dump)
    assert result.stdout.endswith("3 left out, 0 failed.\n")
    printed = cluster.qmgr("print server").stdout
    assert "fast flag = h\n" in printed and "route_destinations = workq\n" in printed


def test_hooks_see_only_spellings_that_pbs_has(cluster):
    cluster.qmgr("create resource lease type=duration,flag=h")
    text = """
        asked = j.Resource_List
        note([asked[name] for name in ("select", "nodes", "place") if asked[name]])
    """
    install(cluster, "parse", "queuejob,modifyjob", text)
    cases = {
        "select=1:mem=600GiB": ["1:mem=600gb"],
        "select=2:MEM=1.5tb:lease=90m+ ncpus = '+2'": ["2:mem=1536gb:lease=5400+1:ncpus=2"],
        "select=1:ncpus=2,mem=0.5GiB": ["1:ncpus=2:mem=512mb"],
        "select=mem=4GB,place=Pack : EXCL:group=HOST": ["mem=4GB", "pack:excl:group=host"],
        "nodes=2 : PPN=2:Mem=1.5GiB": ["2:ppn=2:mem=1536mb"],
    }
    for request, seen in cases.items():
        job = held(cluster, "-l", request)
        assert notes(cluster)[-1] == seen
    cluster.run("qalter", "-lselect=1:mem=2.5gb", job)
    assert notes(cluster)[-1][0] == "1:mem=2560mb"


def test_hooks_at_a_start_and_for_arrays_see_them_too(cluster):
    text = "note([j.Resource_List['select'], j.exec_vnode])"
    install(cluster, "start", "runjob,execjob_begin", text)
    cluster.wait_finished(cluster.qsub("-lselect=1:mem=0.5GiB:nfilter=(ncpus + 1 > 2)", *TRUE))
    assert notes(cluster) == 2 * [["1:mem=512mb", "(n1:mem=524288kb:ncpus=1)"]]
    install(cluster, "size", "queuejob", "note([j.array_indices, j.array_indices_submitted])")
    for indices, seen in {"1-2,5-100": "1-98", "7": "7-7", "0-9:3": "0-9:3"}.items():
        held(cluster, "-J", indices)
        assert notes(cluster)[-1] == [indices, seen]
