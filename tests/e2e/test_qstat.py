"""qstat's layouts, operands and messages, and tracejob."""

import json
import re
import time

import pytest

from harness import wait_until
from job_tools import SLEEP, TRUE, subjob

LONG_NAME = "a_very_long_job_name_that_gets_cut"
FINISHED = "Job has finished, use -x or -H to obtain historical job information"

# Without the first column, whose width depends on the host's name.
PLAIN = [
    "Name             User              Time Use S Queue",
    "---------------- ----------------  -------- - -----",
]
ALTERNATE = [
    "Username Queue    Jobname    SessID NDS TSK Memory Time  S Time",
    "-------- -------- ---------- ------ --- --- ------ ----- - -----",
]


def qstat(cluster, *arguments, **options):
    return cluster.run("qstat", *arguments, **options).stdout


def listed(cluster, *arguments):
    return re.findall(r"^\d\S*", qstat(cluster, *arguments), re.MULTILINE)


def cut(text, width):
    return text.ljust(width) if len(text) <= width else text[: width - 1] + "*"


def test_an_empty_server_lists_nothing(cluster):
    for options in ["", "-a", "-f", "-f -F dsv", "-u nobody", "-x", "-T", "--members", "workq"]:
        assert qstat(cluster, *options.split()) == ""
    assert re.fullmatch(
        r'\{\n\t"timestamp":\t\d+,\n\t"pbs_version":\t"23\.06\.06\S*",\n'
        rf'\t"pbs_server":\t"{cluster.server}",\n\t"Jobs":\t\{{\n\t\}}\n\}}\n',
        qstat(cluster, "-F", "json"),
    )


def test_the_tables_byte_for_byte(cluster):
    request = "select=2:ncpus=1:mem=100mb,walltime=200:00:00"
    job = cluster.qsub("-h", "-N", LONG_NAME, "-l", request, *TRUE)
    user = cluster.manager

    width = max(17, len(job))
    assert qstat(cluster).splitlines() == [
        f"{'Job id':{width}} {PLAIN[0]}",
        f"{'-' * (width - 1)}  {PLAIN[1]}",
        f"{job:{width}} a_very_long_job* {cut(user, 16)}         0 H workq           ",
    ]
    assert qstat(cluster, "-w").splitlines() == [
        "Job id                         Name            User             Time Use S Queue",
        f"{'-' * 29}  --------------- ---------------  -------- - ---------------",
        f"{job:30} a_very_long_jo* {cut(user, 15)}         0 H workq          ",
    ]

    width = max(15, len(job))
    row = f"{job:{width}} {cut(user, 8)} workq    a_very_lo*    --    2   2  200mb 200:0 H   -- "
    assert qstat(cluster, "-a").splitlines() == [
        "",
        f"{cluster.server}: ",
        " " * (width + 45) + "Req'd  Req'd   Elap",
        f"{'Job ID':{width}} {ALTERNATE[0]}",
        f"{'-' * width} {ALTERNATE[1]}",
        row,
    ]
    rows = {
        "-n": [row, "    -- "],
        "-n1": [row + "  -- "],
        "-ns1": [row + "  -- ", "    -- "],
        "-G": [row.replace("200mb", "  1gb")],
        "-M": [row.replace("200mb", " 25mw")],
        "-aw": [
            f"{job:30} {cut(user, 15)} workq           a_very_long_jo*      --     2     2"
            "  200mb 200:0 H   -- "
        ],
    }
    for option, expected in rows.items():
        assert qstat(cluster, option).splitlines()[5:] == expected, option
    assert qstat(cluster, "-T").splitlines()[2:] == [
        " " * (width + 60) + "Est",
        " " * (width + 45) + "Req'd  Req'd   Start",
        f"{'Job ID':{width}} {ALTERNATE[0]}",
        f"{'-' * width} {ALTERNATE[1]}",
        row[:-5] + "   --",
    ]


def test_which_jobs_each_option_lists(cluster):
    done = cluster.qsub(*TRUE)
    held = cluster.qsub("-h", *TRUE)
    running = cluster.qsub("-l", "select=2:ncpus=1:mem=100mb", *SLEEP)
    array = cluster.qsub("-J", "1-4%1", input="exec sleep $((PBS_ARRAY_INDEX == 1 ? 0 : 600))\n")
    subjobs = [subjob(array, index) for index in range(1, 5)]
    cluster.wait_finished(done)
    cluster.wait_state(running, "R")
    cluster.wait_state(subjobs[1], "R")
    live = [held, running, array]
    cases = {
        "": live,
        "-x": [done, *live],
        "-H": [done],
        f"-H {running}": [running],
        "-i": [held],
        "-r": [running],
        "-T": [running, array, held],
        "-t": live + subjobs,
        "-J": [array],
        "-Jt": subjobs,
        f"-u nobody,{cluster.manager}@somewhere": live,
        "-u nobody": [],
        f"-u nobody {held}": [held],
        f"{running} {held} {held}": [running, held, held],
        f"-E {running} {held}": [held, running],
        "workq": live,
        f"@{cluster.server}": live,
        f"{running} workq@{cluster.server}": [running, *live],
        subjob(array, "2-3"): subjobs[1:3],
    }
    for arguments, expected in cases.items():
        assert listed(cluster, *arguments.split()) == expected, arguments

    assert re.search(r" % done  S .* 25  B workq ", qstat(cluster, "-p", array), re.DOTALL)
    hosts, comment = qstat(cluster, "-ns", running).splitlines()[6:]
    assert re.fullmatch(r"   n1/\d\+n1/\d", hosts)
    assert re.fullmatch(r"   Job run at .{59}\.\.\.", comment)


def test_ids_and_their_errors(cluster):
    job, done = cluster.qsub("-h", *TRUE), cluster.qsub("-h", *TRUE)
    cluster.run("qdel", done)
    number, server = job.split(".")
    for spelling in [number, f"{job}.example.test", f"{job}@{server}", f"{number}@{server}"]:
        assert listed(cluster, spelling) == [job]
    assert listed(cluster, job.upper()) == [job]

    unknown = f"Unknown Job Id 999999.{server}"
    cases = [
        (["999999", job], 153, [unknown], [job]),
        ([job, "999999", done, job], 35, [unknown, f"{done} {FINISHED}"], [job, job]),
        ([done, "999999"], 153, [f"{done} {FINISHED}", unknown], []),
        ([f"0{number}"], 153, [f"Unknown Job Id 0{job}"], []),
        ([f"{number}[]"], 153, [f"Unknown Job Id {number}[].{server}"], []),
        (["12abc", job], 1, ["illegally formed job identifier: 12abc"], [job]),
        (["2.\x1b"], 1, ["illegally formed job identifier: 2.\\x1b"], []),
        (["nosuchq"], 170, ["Unknown queue destination nosuchq"], []),
        (["-Q", "nosuch"], 170, ["Unknown queue nosuch"], []),
    ]
    for arguments, status, complaints, ids in cases:
        result = cluster.run("qstat", *arguments, check=False)
        assert result.returncode == status, arguments
        assert result.stderr == "".join(f"qstat: {text}\n" for text in complaints)
        assert [row.split()[0] for row in result.stdout.splitlines()[2:]] == ids

    result = cluster.run("qstat", "-F", "json", job, "999999", number, "workq", check=False)
    assert result.returncode == 153
    assert [key for key, _ in json.loads(result.stdout, object_pairs_hook=list)[-1][1]] == [job]


def test_bad_usage(cluster):
    conflicts = ["-a -Q", "-1", "-f -n", "-G -M", "-i -r", "-q -f", "-f -D x", "--members -F dsv"]
    cases = dict.fromkeys(conflicts, "conflicting options.") | {
        "--why -Q 1": "conflicting options. --why cannot be used with -Q",
        "-Z": "invalid option -- 'Z'",
        "-f -F xml": "illegal -F value: use json or dsv",
    }
    for arguments, complaint in cases.items():
        result = cluster.run("qstat", *arguments.split(), check=False)
        assert (result.returncode, result.stdout) == (2, ""), arguments
        assert result.stderr.startswith(f"qstat: {complaint}")
        assert result.stderr.splitlines()[1:] == ["See `qstat --help`"]


@pytest.mark.parametrize("command", ["qstat", "qselect", "pbsnodes", "tracejob"])
def test_help_and_version_need_no_server(cluster, command):
    nowhere = {"PBS_CONF_FILE": "/nonexistent"}
    assert cluster.run(command, "--help", env=nowhere).stdout.startswith("usage:")
    assert cluster.run(command, "--version", env=nowhere).stdout.startswith("pbs_version = 23.")


def test_the_full_listing_in_each_format(cluster):
    job = cluster.qsub("-N", "123", "-A", "0042", "-a", "203001021504", *TRUE, env={"TZ": "UTC"})
    wide = qstat(cluster, "-fw", env={"TZ": "UTC"})
    head = f"Job Id: {job}\n    Job_Name = 123\n    Job_Owner = {cluster.manager}@"
    assert wide.startswith(head)
    assert wide.endswith("\n\n")
    assert "\n    Execution_Time = Wed Jan  2 15:04:00 2030\n" in wide
    assert "Execution_Time = Thu Jan  3 00:04:00 2030" in qstat(cluster, "-f", env={"TZ": "JST-9"})

    folded = qstat(cluster, "-f", env={"TZ": "UTC"})
    assert "\n\t" in folded
    assert folded.replace("\n\t", "") == wide
    fields = [line.strip().replace(" = ", "=", 1) for line in wide.splitlines()[:-1]]
    assert qstat(cluster, "-f", "-F", "dsv", env={"TZ": "UTC"}) == "|".join(fields) + "\n"
    assert qstat(cluster, "-F", "dsv", "-D", "~", env={"TZ": "UTC"}) == "~".join(fields) + "\n"

    attributes = cluster.job(job)
    assert (attributes["Job_Name"], attributes["Account_Name"]) == ("123", "0042")
    assert (attributes["Priority"], attributes["Rerunable"]) == (0, "True")
    assert attributes["Resource_List"]["ncpus"] == 1


def test_awkward_values_stay_values(cluster):
    variables = {
        "Z": "007",
        "T": "true",
        "C": 'a,"b"\\c',
        "FORGED": "x\nJob Id: 1.x\n    job_state = F\n\n",
        "TERMINAL": "\x1b[2J\x9b\u2028",
        "WIDE": "é" * 100,
    }
    account = "Job Id: 2.x job_state = R exec_host = x/0"
    job = cluster.qsub("-h", "-V", "-A", account, *TRUE, env=variables | {"BAD": "a\udcffb"})

    document = json.loads(cluster.run("qstat", "-F", "json", text=False).stdout.decode())
    shown = document["Jobs"][job]
    assert shown["Variable_List"].items() >= (variables | {"BAD": "a\ufffdb"}).items()
    assert shown["Account_Name"] == account

    for options in ["-f", "-fw", "-F dsv"]:
        text = cluster.run("qstat", *options.split(), text=False).stdout.decode()
        assert all(c.isprintable() or c in "\n\t" for c in text)
        text = text.replace("\n\t", "")
        assert text.count("Job Id:") == 1
        assert re.findall(r"(?:job_state|exec_host) ?= ?(\w)", text) == ["H"]
        assert "\n\n" not in text[:-1]
    assert 'C=a\\,\\"b\\"\\\\c' in qstat(cluster, "-fw")


def test_a_portal_reads_anyones_job(cluster, alice, bob):
    options = ["-N", "sim", "-A", "lab", "-l", "select=2:ncpus=2,walltime=1:00:00", "-v", "KEY=x"]
    job = cluster.qsub(*options, *SLEEP, user=alice)

    def measured():
        shown = json.loads(qstat(cluster, "-f", "-F", "json", user=bob))["Jobs"][job]
        return shown if "resources_used" in shown else None

    shown = wait_until(measured, "the job's use")
    assert shown["Job_Owner"].startswith(f"{alice}@")
    plain = [shown[name] for name in ["Job_Name", "Account_Name", "queue", "job_state"]]
    assert plain == ["sim", "lab", "workq", "R"]
    request = {"ncpus": 4, "nodect": 2, "walltime": "01:00:00"}
    assert shown["Resource_List"].items() >= request.items()
    assert shown["resources_used"].keys() >= {"walltime", "cput"}
    times = [time.strptime(shown[name]) for name in ["ctime", "qtime", "etime", "stime"]]
    assert times == sorted(times)
    assert not shown.keys() & {"Variable_List", "Submit_arguments", "argument_list"}


def test_members(cluster):
    plain = cluster.qsub("-h", *TRUE)
    job = cluster.qsub("-L", "select=ncpus=99", "-L", "select=1:ncpus=2,walltime=60", *TRUE)
    cluster.wait_finished(job)
    header, _, *rows = qstat(cluster, "--members", "-x", plain, job).splitlines()
    assert header.split() == ["Job", "id", "Member", "State", "Queue", "Request", "Comment"]
    assert [row.split()[:5] for row in rows] == [
        [plain, "1", "queued", "workq", "select=1:ncpus=1,place=pack"],
        [job, "1", "deleted", "workq", "select=ncpus=99,place=free"],
        [job, "2", "finished", "workq", "select=1:ncpus=2,place=free,walltime=00:01:00"],
    ]
    members = json.loads(qstat(cluster, "--members", "-xF", "json", job))["Jobs"][job]["members"]
    assert [(m["member"], m["state"]) for m in members] == [(1, "deleted"), (2, "finished")]
    assert rows[1].endswith(members[0]["comment"])


def test_queues_and_the_server(cluster):
    cluster.qmgr(
        "create queue short queue_type=e,resources_max.walltime=3600,resources_max.mem=4gb"
    )
    cluster.qsub("-h", *TRUE)
    cluster.wait_state(cluster.qsub(*SLEEP), "R")
    assert qstat(cluster, "-Q", "workq", "short").splitlines() == [
        "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type",
        "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----",
        "workq                0     2 yes yes     0     1     1     0     0     0 Exe*",
        "short                0     0  no  no     0     0     0     0     0     0 Exe*",
    ]
    assert qstat(cluster, "-q", "workq", "short").splitlines() == [
        "",
        f"server: {cluster.server}",
        "",
        "Queue            Memory CPU Time Walltime Node   Run   Que   Lm  State",
        "---------------- ------ -------- -------- ---- ----- ----- ----  -----",
        "workq              --      --       --     --      1     1   --   E R",
        "short               4gb    --    01:00:00  --      0     0   --   D S",
        "                                               ----- -----",
        "                                                   1     1",
    ]
    assert qstat(cluster, "-B").splitlines() == [
        "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status",
        "---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------",
        f"{cluster.server:16}     0     2     0     1     1     0     0     0 Active    ",
    ]
    assert qstat(cluster, "-Qf", "workq").startswith(
        "Queue: workq\n    queue_type = Execution\n    total_jobs = 2\n"
        "    state_count = Transit:0 Queued:0 Held:1 Waiting:0 Running:1 Exiting:0 Begun\n\t:0 \n"
    )
    queues = json.loads(qstat(cluster, "-Qf", "-F", "json"))["Queue"]
    assert queues["workq"]["resources_assigned"]["ncpus"] == 1
    servers = json.loads(qstat(cluster, "-Bf", "-F", "json"))["Server"]
    assert servers[cluster.server]["default_queue"] == "workq"


def test_a_listing_of_many_pages(cluster):
    array = cluster.qsub("-h", "-J", "1-12000", *TRUE)
    assert listed(cluster, "-t") == [array] + [subjob(array, i) for i in range(1, 12001)]


def test_a_listing_outlasts_the_server(cluster):
    """The pipe fills, so qstat is stopped with its next page asked for and not yet read."""
    array = cluster.qsub("-h", "-J", "1-4000", *TRUE)
    with cluster.spawn("qstat", "-t") as reader:
        assert reader.stdout.readline().startswith("Job id")
        cluster.kill("server")
        cluster.up()
        rows = re.findall(r"^\d\S*", reader.stdout.read(), re.MULTILINE)
    assert reader.returncode == 0
    assert rows == [array] + [subjob(array, i) for i in range(1, 4001)]


def test_output_that_cannot_be_written_is_an_error(cluster):
    with open("/dev/full", "w") as full:
        result = cluster.run("qstat", "-B", stdout=full, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("qstat: cannot write the output: ")


def test_tracejob(cluster):
    job = cluster.qsub("-N", "traced", "--", "/bin/false")
    records = cluster.accounting(job, until="E")
    lines = cluster.run("tracejob", job.split(".")[0]).stdout.splitlines()
    assert lines[:3] == ["", f"Job: {job}", ""]
    expected = [f"{r.line[:19]}  A    {r.line.split(';', 3)[3]}" for r in records]
    assert [line for line in lines[3:] if line[21] == "A"] == expected

    events = cluster.run("tracejob", "-a", "-n", "2", job).stdout.splitlines()[3:]
    assert [line[21:36] for line in events] == [
        "S    Job Queued",
        "S    Job Run ex",
        "S    Exit_statu",
    ]
    narrow = cluster.run("tracejob", "-w", "80", "-s", "-l", "-m", job).stdout
    assert max(len(line.rstrip()) for line in narrow.splitlines()) <= 80
    assert narrow.replace("\n" + " " * 26, " ").splitlines()[3:] == expected

    result = cluster.run("tracejob", "999999", check=False)
    missing = f"\ntracejob: Couldn't find Job Id 999999.{cluster.server} in logs of past 1 day\n\n"
    assert (result.returncode, result.stderr) == (1, missing)
    result = cluster.run("tracejob", "-p", "/tmp", job, check=False)
    assert result.returncode == 2
    assert result.stderr.startswith("tracejob: -p is not supported")
