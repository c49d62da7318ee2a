"""qsub: the ways to submit, its options, and what it refuses."""

import signal
import time

import pytest

from job_tools import TRUE


def write(cluster, name, text):
    (cluster.workdir / name).write_text(text)
    return name


def output_of(cluster, *arguments, **options):
    cluster.qsub("-Wblock=true", "-joe", "-oout", *arguments, **options)
    return (cluster.workdir / "out").read_bytes()


def held(cluster, *arguments, **options):
    return cluster.job(cluster.qsub("-h", *arguments, **options))


def assert_refused(cluster, arguments, status, opening, **options):
    result = cluster.run("qsub", *arguments, check=False, **options)
    assert result.stderr.startswith(f"qsub: {opening}"), arguments
    assert (result.returncode, result.stdout) == (status, ""), arguments
    return result.stderr


def test_a_script_file_names_the_job_and_its_output(cluster):
    write(cluster, "my job+1.sh", 'echo "$#:$1:$2"; echo err >&2\n')
    result = cluster.run("qsub", "my job+1.sh", "a b", "-x")
    number = result.stdout.partition(".")[0]
    assert (result.stdout, result.stderr) == (f"{number}.{cluster.server}\n", "")
    job = cluster.wait_finished(number)
    assert job["Job_Name"] == "my_job+1.sh"
    assert job["Submit_arguments"] == "my job+1.sh a b -x"
    assert job["Output_Path"] == f"{cluster.host}:{cluster.workdir}/my_job+1.sh.o{number}"
    assert (cluster.workdir / f"my_job+1.sh.o{number}").read_text() == "2:a b:-x\n"
    assert (cluster.workdir / f"my_job+1.sh.e{number}").read_text() == "err\n"


def test_standard_input_and_commands(cluster):
    assert held(cluster, input="true")["Job_Name"] == "STDIN"
    assert output_of(cluster, "-", "word", input="echo $1") == b"word\n"
    assert output_of(cluster, "--", "echo", "a b", "<c>&", "$HOME") == b"a b <c>& $HOME\n"
    assert output_of(cluster, "-d.", "--", "pwd").decode() == f"{cluster.workdir}\n"
    silent = cluster.run("qsub", "-hz", write(cluster, "empty.sh", ""))
    assert (silent.stdout, silent.stderr) == ("", "qsub: warning: the script empty.sh is empty\n")


def test_options_become_attributes(cluster):
    (cluster.workdir / "d").mkdir()
    here = f"{cluster.host}:{cluster.workdir}"
    cases = [
        (["-N", "a", "-N", "-1a+b.c_d"], {"Job_Name": "-1a+b.c_d"}),
        (["-N", "x" * 230], {"Job_Name": "x" * 230}),
        (["-q", f"workq@{cluster.server}"], {"queue": "workq"}),
        (["-q", f"@{cluster.server}", "-f"], {"queue": "workq"}),
        (["-A", "a b;c", "-P", "p"], {"Account_Name": "a b;c", "project": "p"}),
        (["-o", "x", "-e", "d"], {"Output_Path": f"{here}/x", "Error_Path": f"{here}/d/"}),
        (["-o", "/dev/null"], {"Output_Path": f"{cluster.host}:/dev/null"}),
        (["-e", f"{cluster.host}:rel"], {"Error_Path": f"{cluster.host}:rel"}),
        (["-jeo", "-koed", "-Roe"], {"Join_Path": "eo", "Keep_Files": "oed", "Remove_Files": "oe"}),
        (["-p", "-1024", "-rn"], {"Priority": -1024, "Rerunable": "False"}),
        (["-S", "/bin/sh", "-c", "n"], {"Shell_Path_List": "/bin/sh", "Checkpoint": "n"}),
        (["-mabe", "-Ma@example.test,b"], {"Mail_Points": "abe", "Mail_Users": "a@example.test,b"}),
        (["-W", "umask=022,sandbox=PRIVATE"], {"umask": 22, "sandbox": "PRIVATE"}),
        (["-u", cluster.manager], {"User_List": cluster.manager}),
        (["-J", "1-10:3%2"], {"array_indices_submitted": "1-10:3", "max_run_subjobs": 2}),
        (["-J", "1-3", "-W", "max_run_subjobs=2"], {"max_run_subjobs": 2}),
        (["-J", "1,5,9-12"], {"array_indices_remaining": "1,5,9-12"}),
    ]
    for arguments, expected in cases:
        job = held(cluster, *arguments, *TRUE)
        assert {name: job.get(name) for name in expected} == expected, arguments


def test_resource_requests(cluster):
    cases = {
        "walltime=1": {"select": "1:ncpus=1", "place": "pack", "nodect": 1},
        "select=2:ncpus=2:mem=1gb+1:ncpus=1:mem=512mb": {"ncpus": 5, "mem": "2560mb", "nodect": 3},
        "select=ncpus=2": {"select": "ncpus=2", "place": "free"},
        "select=2,place=scatter:excl": {"ncpus": 2, "place": "scatter:excl"},
        "select=2:ncpus=4:mpiprocs=4:ompthreads=1": {"mpiprocs": 8},
        "select=1:mem=1000b+1:mem=1kb": {"mem": "2kb"},
        "select=2:mem=1GB": {"mem": "2gb", "select": "2:mem=1GB"},
        "select=1:ncpus=1,select=2:ncpus=3": {"select": "2:ncpus=3"},
        "nodes=2:ppn=4": {"select": "2:ncpus=4:mpiprocs=4", "place": "scatter", "nodes": "2:ppn=4"},
        "nodes=n1:ppn=2": {"select": "1:ncpus=2:host=n1:mpiprocs=2"},
        "nodes=2:ppn=2,mem=4gb": {"select": "2:ncpus=2:mem=2097152KB:mpiprocs=2"},
        "nodes=1:ppn=2:mem=4gb": {"ncpus": 2, "mem": "4gb"},
        "NCPUS=2,mem=1g": {"select": "1:mem=1gb:ncpus=2", "place": "pack"},
        "ncpus=2:mem=1gb": {"select": "1:ncpus=2:mem=1gb"},
        "walltime=0:99:00,mem=1024b": {"walltime": "01:39:00", "mem": "1024b"},
        "walltime=10.6,mem=2kw": {"walltime": "00:00:11", "mem": "2kw"},
        "walltime=1:00:00:00,mem=1.5GiB": {"walltime": "24:00:00", "mem": "1536mb"},
        "walltime=": {"walltime": None},
        "walltime": {"walltime": None},
    }
    for request, expected in cases.items():
        resources = held(cluster, "-l", request, *TRUE)["Resource_List"]
        assert {name: resources.get(name) for name in expected} == expected, request


def test_whole_nodes_as_torque_asks_for_them(cluster):
    for request, place in [("nodes=2:ppn=1", "scatter:exclhost"), ("select=2", "exclhost")]:
        job = held(cluster, input=f"#PBS -n\n#PBS -l {request}\ntrue\n")
        assert job["Resource_List"]["place"] == place


def test_bad_options_are_refused_without_the_usage(cluster):
    illegal = {
        "-N": ["a b", "a/b", ""],
        "-j": ["x"],
        "-k": ["x"],
        "-p": ["1024", "abc"],
        "-r": ["x"],
        "-m": ["x", "an"],
        "-c": ["c=10"],
        "-a": ["99", "1260"],
        "-J": ["5-1", "1-5:0", "-1-3", "a-b"],
        "-W": ["block=x", "umask=9", "depend=bogus:1", "depend=afterok", "depend=afterok:"],
        "-L": ["tasks=2", "select=1||2"],
    }
    cases = [([o, value], f"illegal {o} value") for o in illegal for value in illegal[o]]
    cases += [([o], f"option {o} is not supported") for o in ("-X", "-t")]
    cases += [
        (["-Y"], "invalid option -- 'Y'"),
        (["-N", "x" * 231], "Job name is too long"),
        (["-q", "bad q"], "illegally formed destination: bad q"),
        (["-n"], "-n needs -l select or -l nodes"),
        (["-n", "-lselect=1,place=pack"], "-n cannot be used together with place"),
        (["-J1-3", "-rn"], " cannot submit non-rerunable Array Job"),
        (["-J1-3%1", "-Wmax_run_subjobs=2"], "multiple max_run_subjobs values found"),
    ]
    for arguments, opening in cases:
        said = assert_refused(cluster, [*arguments, *TRUE], 2, opening)
        assert said.splitlines()[1:] == ["See `qsub --help`"]
    assert_refused(cluster, ["--"], 2, "a command must follow --")
    assert cluster.run("qstat", "-x").stdout == ""


def test_refusals_have_the_phrase_and_status_of_pbs(cluster):
    illegal = "Illegal attribute or resource value"
    cases = [
        ("-qnosuch", 170, "Unknown queue"),
        ("-qworkq@elsewhere.invalid", 255, "cannot connect to server elsewhere.invalid"),
        ("-unobody", 175, "Bad UID for job execution"),
        ("-Wgroup_list=nogroup", 197, "Bad GID for job execution"),
        ("-Wfoo=1", 154, "Error (15002) submitting job"),
        ("-Wmax_run_subjobs=2", 127, "Attribute has to be set on an array job"),
        ("-J0-1000000", 3, "Array job exceeds server or queue size limit"),
        ("-vUNSET", 1, "cannot send environment with the job: UNSET is not set"),
        ("-vA=it's", 1, "cannot send environment with the job"),
        ("-lfoo=1", 187, "Unknown resource Resource_List.foo"),
        ("-lselect=1:foo=1", 187, "Unknown resource: foo"),
        ("-lncpus=-1", 166, f"{illegal} Resource_List.ncpus"),
        ("-lwalltime=-5", 166, f"{illegal} Resource_List.walltime"),
        ("-lselect=1:ncpus=abc", 166, f"{illegal} select.ncpus"),
        ("-lselect=0:ncpus=1", 166, illegal),
        ("-lselect=abc", 166, f"{illegal} Resource_List.select"),
        ("-lselect=1,place=pack:scatter", 166, f"{illegal} Resource_List.place"),
        ("-lselect=1:ncpus=1:ncpus=2", 12, "duplicated resource within a section"),
        ("-lselect=1:walltime=10", 4, 'Resource invalid in "select" specification: walltime'),
        ("-lselect=2:ncpus=1,mem=1gb", 5, '"-lresource=" cannot be used with "select"'),
        ("-lselect=1,nodes=1", 6, "Cannot be used with select or place: nodes"),
        ("-lplace=scatter", 7, 'Cannot have "place" without "select"'),
        ("-lnodect=2", 155, "Cannot set attribute, read only or insufficient permission"),
    ]
    for option, status, opening in cases:
        assert_refused(cluster, [option, *TRUE], status, opening)
    assert cluster.run("qstat", "-x").stdout == ""


def test_a_script_that_cannot_be_sent(cluster):
    with (cluster.workdir / "huge").open("wb") as file:
        file.truncate((16 << 20) + 1)
    assert_refused(cluster, ["nosuch.sh"], 1, "script file:: No such file or directory")
    assert_refused(cluster, ["."], 1, "script not a file")
    assert_refused(cluster, ["huge"], 1, "script is larger than 16 MiB")
    assert_refused(cluster, [], 1, "directive error: stray ", input="#PBS stray\ntrue\n")
    assert "put quotes" in assert_refused(cluster, [], 1, "the script on standard input", input="")


def test_the_command_line_beats_directives(cluster):
    script = "#PBS -N script -A acct -v A=1\n#PBS -l walltime=10:00,select=1:ncpus=2\ntrue\n"
    job = held(cluster, "-N", "line", "-l", "select=1:mem=1gb", "-v", "B=2", input=script)
    assert (job["Job_Name"], job["Account_Name"]) == ("line", "acct")
    assert job["Resource_List"].items() >= {"walltime": "00:10:00", "ncpus": 1}.items()
    assert job["Variable_List"].keys() >= {"A", "B"}


def test_the_directive_prefix_can_be_chosen(cluster):
    script = "#XX -N xx\n#PBS -N pbs\ntrue\n"
    assert held(cluster, "-C", "#XX", input=script)["Job_Name"] == "xx"
    assert held(cluster, input=script, env={"PBS_DPREFIX": "#XX"})["Job_Name"] == "xx"
    assert held(cluster, "-C", "", input=script, env={"PBS_DPREFIX": "#XX"})["Job_Name"] == "STDIN"


def test_warnings_go_to_standard_error(cluster):
    script = write(cluster, "job.sh", "#PBS -l cput=1\n#PBS -l cput=2\ntrue\n#PBS -N late\n")
    result = cluster.run("qsub", "-h", "-o", "gone/out", "-e", "gone/err", script, "-N", "x")
    assert result.stderr.splitlines() == [
        "qsub: line 2: cput=2 replaces the earlier 1",
        "qsub: line 4: #PBS lines are ignored after the first command, which is on line 3",
        "qsub: warning: -N follows the script, so it is the script's argument and not an option",
        f"qsub: warning: the output folder {cluster.workdir}/gone/ does not exist",
    ]
    assert cluster.job(result.stdout.strip())["Job_Name"] == "job.sh"


def test_a_colon_in_a_file_name(cluster):
    assert "write ./12:30.log" in cluster.run("qsub", "-ho12:30.log", *TRUE).stderr
    job = held(cluster, "-o./12:30.log", *TRUE)
    assert job["Output_Path"] == f"{cluster.host}:{cluster.workdir}/12:30.log"


def test_a_start_time(cluster):
    job = cluster.job(cluster.qsub("-a", "209901021504.05", *TRUE))
    assert job["job_state"] == "W"
    assert time.strptime(job["Execution_Time"])[:6] == (2099, 1, 2, 15, 4, 5)
    assert output_of(cluster, "-a", "200001010000", "--", "echo", "now") == b"now\n"


def test_variables_reach_the_job_byte_for_byte(cluster):
    odd = b"a,b\nc\"d'\\e\xff"
    env = {"X": odd, "MAIL": "/m", "PBS_ARRAY_INDEX": "7"}
    listed = ["-v", "X,A=a\\b,C='x,y',N=005,E=,PBS_O_MAIL=no"]
    shown = ["--", "printenv", "X", "A", "C", "N", "E", "PBS_O_MAIL", "PBS_O_WORKDIR"]
    assert output_of(cluster, *listed, *shown, env=env) == (
        odd + f"\na\\b\nx,y\n005\n\n/m\n{cluster.workdir}\n".encode()
    )
    env["BASH_FUNC_f%%"] = "() {  printf '%s\\n' \"$X\"\n}"
    script = "#!/bin/bash\nf; echo ${PBS_ARRAY_INDEX-none}"
    assert output_of(cluster, "-V", "-S/bin/bash", input=script, env=env) == odd + b"\nnone\n"


def test_a_filter_survives_the_shell_and_a_directive(cluster):
    wanted = "resources_available['vnode'] in ('n1', \"a #, b\")"
    assert held(cluster, "-l", f"nfilter={wanted}", *TRUE)["Resource_List"]["nfilter"] == wanted
    script = f'#PBS -l nfilter=({wanted}) -l select=1:nfilter="ncpus > 1" # why\necho ran\n'
    assert output_of(cluster, input=script) == b"ran\n"


def test_joining_a_set_keeps_its_name_without_a_warning(cluster):
    first = cluster.qsub("-h", write(cluster, "a.sh", "true\n"))
    result = cluster.run("qsub", f"-Wjob_set={first}", write(cluster, "b.sh", "true\n"))
    assert (result.stdout, result.stderr) == (f"{first}\n", "")
    job = cluster.job(first)
    assert (job["Job_Name"], job["job_set_size"]) == ("a.sh", 2)


def test_blocking_gives_the_status_of_the_job(cluster):
    for options, script, status in [([], "exit 7", 7), (["-J2-3"], "exit $PBS_ARRAY_INDEX", 1)]:
        result = cluster.run("qsub", "-W", "block=true", *options, input=script, check=False)
        assert result.returncode == status
        assert cluster.job(result.stdout.strip())["Exit_status"] == status


def test_blocking_ends_when_the_job_is_deleted(cluster):
    with cluster.spawn("qsub", "-h", "-Wblock=true", *TRUE) as qsub:
        job = qsub.stdout.readline().strip()
        cluster.run("qdel", job)
        deleted = f"qsub: {job} Job to be deleted at request of {cluster.manager}@{cluster.host}\n"
        assert (qsub.communicate(), qsub.returncode) == (("", deleted), 3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_a_blocked_qsub_deletes_the_job(cluster, number):
    with cluster.spawn("env", "--default-signal", "qsub", "-h", "-Wblock=true", *TRUE) as qsub:
        job = qsub.stdout.readline().strip()
        qsub.send_signal(number)
        assert qsub.communicate() == (
            f"Job {job} is being deleted\n",
            f"qsub: wait for job {job} interrupted by signal {number.value}\n",
        )
    assert (qsub.returncode, cluster.job(job)["job_state"]) == (2, "F")
