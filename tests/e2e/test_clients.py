"""Each test makes the calls of one workflow tool or portal, and reads the answers as it does."""

import json
import re
import time

from harness import wait_until

SLEEP = "exec sleep 600\n"
DURATION = r"\d{2,}:\d\d:\d\d"


def write_script(cluster, name, directives, body, shebang="#!/bin/bash\n", gap="\n"):
    path = cluster.workdir / name
    path.write_text(shebang + "".join(f"#PBS {line}{gap}" for line in directives) + body)
    return path


def call(cluster, line, **options):
    """Gives the result, whatever the exit status."""
    return cluster.run(*line.split(), check=False, **options)


def output(cluster, line, **options):
    return cluster.run(*line.split(), **options).stdout


def submit(cluster, *arguments, **options):
    """Every tool needs the id alone, on one line."""
    printed = cluster.run("qsub", *arguments, **options).stdout
    assert re.fullmatch(r"\d+(\[\])?\.[\w-]+\n", printed)
    return printed.strip()


def jobs_in_json(text):
    return json.loads(text)["Jobs"]


def jobs_in_text(text):
    """`qstat -f` as {id: {name: value}}. Any line of another shape fails."""
    jobs = {}
    for block in text.replace("\n\t", "").split("\n\n")[:-1]:
        first, *lines = block.split("\n")
        job = re.fullmatch(r"Job Id: (\S+)", first)[1]
        jobs[job] = dict(re.fullmatch(r"    (\S+) = (.*)", line).groups() for line in lines)
    return jobs


def measured(cluster, job):
    wait_until(lambda: "resources_used" in cluster.job(job), f"the use of {job}")
    return job


def test_psij(cluster):
    common = ["-V", "-V", "-l walltime=0:10:0", "-A lab", "-q workq", "-q workq"]
    common += ["-e /dev/null", "-o /dev/null", '-m "n"']
    modern = ["-l select=1:ncpus=2:mpiprocs=2:mem=1048576", "-l place=scatter:shared"]
    body = 'cd "$PBS_O_WORKDIR"; wc -l < "$PBS_NODEFILE" > "$PBS_JOBID.ec"; exit 3\n'
    name = "0f8fad5b-d9cb-469f-a165-70867728950e.job"
    failed = submit(cluster, write_script(cluster, name, common + modern, body, gap="\n\n"))
    classic = write_script(cluster, "classic.job", [*common, "-l nodes=1:ppn=2:mem=1048576"], ":\n")
    completed = submit(cluster, classic)
    whole = ["-l select=2:ncpus=1:mpiprocs=1", "-l place=scatter:exclhost"]
    cancelled = submit(cluster, write_script(cluster, "whole.job", common + whole, SLEEP))
    cluster.wait_finished(failed)
    cluster.wait_finished(completed)

    rows = output(cluster, f"qstat -u {cluster.manager}").splitlines()[2:]
    assert cancelled in [row.split()[0] for row in rows]
    cluster.run("qdel", cancelled)
    jobs = jobs_in_json(output(cluster, f"qstat -f -F json -x {failed} {completed} {cancelled}"))
    ends = {job: (shown["job_state"], shown["Exit_status"]) for job, shown in jobs.items()}
    assert ends == {failed: ("F", 3), completed: ("F", 0), cancelled: ("F", 265)}
    assert jobs[failed]["Job_Name"] == name
    assert jobs[failed]["comment"].endswith("and failed")
    assert (cluster.workdir / f"{failed}.ec").read_text() == "2\n"
    assert call(cluster, f"qdel {failed}").returncode == 35


def test_open_ondemand(cluster):
    env = {"PBS_DEFAULT": cluster.server, "PBS_EXEC": str(cluster.programs.parent)}
    flags = (
        "-r n -M a@example.test -m be -N portal -S /bin/bash -o out -e err -j oe -q workq -p 5"
        " -a 202001010000.00 -A lab -l walltime=01:00:00 -l ncpus=4 -v A=1,B=2 -V -h"
    )
    cluster.qmgr("set server mailer=/bin/true")
    job = submit(cluster, *flags.split(), input=SLEEP, env=env)
    after = f"depend=after:{job},afterok:{job},afterany:{job}"
    dependents = [
        submit(cluster, "-W", depend, input=SLEEP) for depend in (after, f"depend=afternotok:{job}")
    ]
    array = submit(cluster, "-h", "-J", "1-2", input=SLEEP)
    subjobs = [array.replace("[]", f"[{index}]") for index in (1, 2)]
    for command in "qrls", "qhold", "qrls":
        cluster.run(command, dependents[0] if command == "qhold" else job, env=env)
    measured(cluster, job)

    jobs = jobs_in_text(output(cluster, "qstat -f -t", env=env))
    assert list(jobs) == [job, *dependents, array, *subjobs]
    assert list(jobs_in_text(output(cluster, f"qstat -f -t {array}"))) == [array, *subjobs]
    shown = jobs[job]
    expected = {"job_state": "R", "Job_Name": "portal", "Account_Name": "lab", "queue": "workq"}
    expected |= {"exec_host": "n1/0*4", "Resource_List.nodect": "1", "Resource_List.ncpus": "4"}
    assert shown.items() >= expected.items()
    assert shown["Job_Owner"].startswith(f"{cluster.manager}@")
    for name in "Resource_List.walltime", "resources_used.walltime", "resources_used.cput":
        assert re.fullmatch(DURATION, shown[name])
    assert time.strptime(shown["ctime"]) <= time.strptime(shown["stime"])
    assert not shown.keys() & {name.split(".")[0] for name in shown if "." in name}

    assert output(cluster, f"qselect -u nobody,{cluster.manager}").split() == list(jobs)[:4]
    assert output(cluster, "qselect -T").split() == [job, *dependents, *subjobs]
    node = json.loads(output(cluster, "pbsnodes -aSj -F json"))["nodes"]["n1"]
    assert (node["State"], node["ncpus f/t"], node["ngpus f/t"]) == ("free", "4/8", "0/0")

    cluster.run("qdel", dependents[1])
    for command in "qstat -f -t", "qhold", "qrls", "qdel":
        assert "Job has finished" in call(cluster, f"{command} {dependents[1]}").stderr
        assert "Unknown Job Id" in call(cluster, f"{command} 999999").stderr


def nextflow_states(text):
    states, job = {}, None
    for line in text.splitlines():
        if "Job Id:" in line:
            job = line.split("Job Id:")[1].strip()
        elif "job_state =" in line:
            states[job] = line.split("job_state =")[1].strip()
    return states


def test_nextflow(cluster):
    assert output(cluster, "qstat -f workq") == ""
    log = cluster.workdir / "task folder" / ".command.log"
    log.parent.mkdir()
    directives = ["-N nf-align_1", f'-o "{log}"', "-j oe", "-q workq", "-P genomes"]
    directives += ["-l select=1:ncpus=2:mem=512mb", "-l walltime=01:00:00"]
    script = write_script(cluster, "task folder/.command.run", directives, "echo out; echo err >&2")
    cluster.wait_finished(submit(cluster, "-N", "nf-align_1", script.name, cwd=log.parent))
    assert log.read_text() == "out\nerr\n"

    body = 'touch "$PBS_O_WORKDIR/task$PBS_ARRAY_INDEX"; ' + SLEEP
    array = submit(cluster, write_script(cluster, ".command.run", ["-J 0-1"], body))
    wait_until(lambda: len(list(cluster.workdir.glob("task[01]"))) == 2, "both tasks")
    subjob = array.replace("[]", "[1]")
    cluster.wait_state(subjob, "R")
    assert nextflow_states(output(cluster, f"qstat -f {subjob}")) == {subjob: "R"}

    # A set stays visible in each queue that it named, and no value passes for a state.
    cluster.qmgr("create queue other queue_type=e,enabled=true")
    members = ["-L", "queue=other", "-L", "queue=workq", "-v", "NOTE=job_state = F"]
    held = submit(cluster, "-h", *members, input=SLEEP)
    server = re.search(r"^Server: (\S+)", output(cluster, "qstat -B -f"), re.MULTILINE)[1]
    for line in "qstat -f workq", f"qstat -f @{server}", "qstat -f -1":
        assert nextflow_states(output(cluster, line)) == {array: "B", held: "H"}
    cluster.run("qdel", subjob, held)


def test_dask_jobqueue(cluster):
    logs = cluster.workdir / "logs"
    logs.mkdir()
    for memory, shown in ("14GB", "14gb"), ("900MB", "900mb"), ("64kB", "64kb"), ("512B", "512b"):
        directives = ["-N dask-worker", "-q workq", "-A lab", f"-l select=1:ncpus=2:mem={memory}"]
        directives += ["-l walltime=00:30:00", f"-e {logs}/", f"-o {logs}/"]
        script = write_script(cluster, "worker.sh", directives, SLEEP, "#!/usr/bin/env bash\n\n")
        job = submit(cluster, script)
        assert cluster.wait_state(job, "R")["Resource_List"]["mem"] == shown
        cluster.run("qdel", re.search(r"\d+", job)[0])
        cluster.wait_finished(job)
        assert sorted(path.name for path in logs.glob(f"{job}.*")) == [f"{job}.ER", f"{job}.OU"]


def test_parsl(cluster):
    name = "parsl.HighThroughputExecutor.block-0.1798749814.1234567"
    directives = ["-S /bin/bash", f"-N {name}", "-m n", "-l walltime=00:10:00"]
    directives += [f"-o {cluster.workdir}/block.stdout", f"-e {cluster.workdir}/block.stderr"]
    pro = write_script(cluster, name, [*directives, "-l select=2:ncpus=1"], "cat $PBS_NODEFILE\n")
    done = submit(cluster, "-q", "workq", "-A", "lab", pro)
    cluster.wait_finished(done)
    assert len((cluster.workdir / "block.stdout").read_text().splitlines()) == 2
    running = submit(cluster, write_script(cluster, "t", [*directives, "-l nodes=1:ppn=2"], SLEEP))
    cluster.wait_state(running, "R")

    jobs = jobs_in_json(output(cluster, f"qstat -x -f -F json {done} {running}"))
    assert {job: shown["job_state"] for job, shown in jobs.items()} == {done: "F", running: "R"}
    (row,) = output(cluster, f"qstat {running}").splitlines()[2:]
    assert (row.split()[0], row.split()[4]) == (running, "R")
    cluster.run("qdel", running)


def test_cylc(cluster):
    name = ("model.20270101T0000Z." + "workflow-" * 30)[:230]
    directives = [f"-N {name}", f"-o {cluster.workdir}/job.out", f"-e {cluster.workdir}/job.err"]
    script = write_script(
        cluster, "job", [*directives, "-l walltime=120"], SLEEP, "#!/bin/bash -l\n"
    )
    gone, alive = (submit(cluster, "-h", script).split(".")[0] for _ in range(2))
    cluster.run("qdel", gone)
    result = call(cluster, f"qstat {gone} {alive}")
    assert re.findall(r"^\d+", result.stdout, re.MULTILINE) == [alive]
    assert "cannot connect to server" not in result.stderr
    assert cluster.job(alive)["Resource_List"]["walltime"] == "00:02:00"

    cluster.kill("server")
    result = call(cluster, f"qstat {alive}", env={"PBS_CONNECT_TIMEOUT": "0"})
    assert (result.returncode, result.stdout) == (255, "")
    assert result.stderr.startswith(f"qstat: cannot connect to server {cluster.server} (errno=")


def test_aiida(cluster):
    directives = ["-r n", "-m n", "-M a@example.test", "-N aiida-1234", "-V", "-q workq", "-A lab"]
    directives += ["-o _scheduler-stdout.txt", "-e _scheduler-stderr.txt", "-j oe", "-p 1"]
    directives += ["-l walltime=100:00:00", "-l select=1:mpiprocs=2:ncpus=2:mem=1024kb"]
    body = 'cd "$PBS_O_WORKDIR"; pwd; touch started; ' + SLEEP
    job = measured(cluster, submit(cluster, write_script(cluster, "submit.sh", directives, body)))
    held = submit(cluster, write_script(cluster, "held.sh", ["-h", *directives], body))

    jobs = jobs_in_text(output(cluster, f"qstat -f -u{cluster.manager}"))
    assert [(name, shown["substate"]) for name, shown in jobs.items()] == [
        (job, "42"),
        (held, "20"),
    ]
    shown = jobs[job]
    assert shown["Resource_List.mpiprocs"] == "2"
    assert shown["Resource_List.walltime"] == "100:00:00"
    assert re.fullmatch(DURATION, shown["resources_used.walltime"])
    assert shown["comment"].startswith("Job run at ")
    hosts = {part.split("/")[0] for part in shown["exec_host"].split("+")}
    assert len(hosts) == int(shown["Resource_List.nodect"])

    wait_until((cluster.workdir / "started").exists, "the script")
    cluster.run("qdel", job)
    cluster.wait_finished(job)
    result = call(cluster, f"qstat -f {job} 999999 {held}")
    assert list(jobs_in_text(result.stdout)) == [held]
    assert all(re.search("Unknown Job Id|Job has finished", s) for s in result.stderr.splitlines())
    assert (cluster.workdir / "_scheduler-stdout.txt").read_text() == f"{cluster.workdir}\n"
    assert f"Job: {job}" in output(cluster, f"tracejob -v {job}")


def test_snakemake_profiles(cluster):
    script = write_script(cluster, "snakejob.sort.1.sh", [], "exit 1\n", "#!/bin/sh\n# x = {}\n")
    first = submit(cluster, "-h", "-l", "nodes=1:ppn=2,mem=100mb,walltime=600", script)
    second = submit(cluster, "-W", f"depend=afterok:{first}", script)
    cluster.run("qrls", first)
    for job, status in (first, 1), (second, 265):
        cluster.wait_finished(job)
        for spelling in job, job.split(".")[0]:
            shown = jobs_in_json(output(cluster, f"qstat -f -x -F json {spelling}"))[job]
            assert (shown["job_state"], shown["Exit_status"]) == ("F", status)
    result = call(cluster, "qstat -f -x -F json 999999")
    assert (result.returncode, jobs_in_json(result.stdout)) == (153, {})


def test_reframe(cluster):
    files = [cluster.workdir / "rfm_job.out", cluster.workdir / "rfm_job.err"]
    directives = ["-N rfm_StreamTest", "-o rfm_job.out", "-e rfm_job.err", "-l walltime=0:10:0"]
    directives += ["-l select=2:mpiprocs=2:ncpus=2"]
    body = 'echo begun; touch "$PBS_O_WORKDIR/started"; ' + SLEEP
    script = write_script(cluster, "rfm_job.sh", directives, body)
    job = submit(cluster, "-o", files[0], "-e", files[1], script)
    never_ran = submit(cluster, "-h", script)
    wait_until((cluster.workdir / "started").exists, "the script")
    cluster.wait_state(job, "R")
    cluster.run("qdel", never_ran)

    # On status 35 it takes any job whose two files exist for finished.
    result = call(cluster, f"qstat -f {job} {never_ran}")
    assert result.returncode == 35
    assert not any(file.exists() for file in files)
    assert jobs_in_text(result.stdout)[job]["exec_host"] == "n1/0*2+n1/1*2"

    cluster.run("qdel", job)
    cluster.wait_finished(job)
    assert [file.exists() for file in files] == [True, True]
    assert jobs_in_text(output(cluster, f"qstat -xf {job}"))[job]["Exit_status"] == "271"
    result = call(cluster, f"qstat -xf -F json {job} {never_ran} 999999")
    assert result.returncode == 153
    assert [shown["Exit_status"] for shown in jobs_in_json(result.stdout).values()] == [271, 265]


def test_galaxy(cluster):
    assert jobs_in_json(output(cluster, "qstat -f -F json")) == {}
    directives = ["-o g.o", "-e g.e", "-N g12_bowtie2_user_example.test", "-q workq", "-A lab"]
    directives += ["-a 202001010000", "-c n", "-j n", "-k n", "-l walltime=10:00", "-m n", "-p 0"]
    directives += ["-M a@example.test", "-r y", "-S /bin/sh", f"-u {cluster.manager}", "-v A=1"]
    job = submit(cluster, write_script(cluster, "galaxy_12.sh", directives, SLEEP, "#!/bin/sh\n"))
    cluster.wait_state(job, "R")
    assert jobs_in_json(output(cluster, "qstat -f -F json"))[job]["job_state"] == "R"
    assert "\n    job_state = R\n" in output(cluster, f"qstat -f {job}")
    cluster.run("qdel", job)
    cluster.wait_finished(job)
    assert "job_state" not in call(cluster, f"qstat -f {job}").stdout


def test_batchspawner(cluster):
    env = {"JUPYTERHUB_API_TOKEN": "a,b c", "JUPYTERHUB_USER": "job_state = R"}
    body = 'echo "$JUPYTERHUB_API_TOKEN" > "$PBS_O_WORKDIR/t"; mv "$PBS_O_WORKDIR"/t{,oken}; '

    def spawn(destination, *options):
        directives = [f"-q {destination}", "-l walltime=8:00:00", "-l select=1:ncpus=1:mem=1gb"]
        directives += [
            "-N jupyterhub-singleuser",
            "-o hub.out",
            "-e hub.err",
            f"-v {','.join(env)}",
        ]
        script = write_script(cluster, "hub", directives, body + SLEEP).read_text()
        return submit(cluster, *options, input=script, env=env)

    for destination in "workq", f"@{cluster.server}":
        waiting = output(cluster, f"qstat -fx {spawn(destination, '-h')}")
        assert re.findall(r"job_state = (\w)", waiting) == ["H"]
    job = spawn(f"workq@{cluster.host}")
    cluster.wait_state(job, "R")
    status = output(cluster, f"qstat -fx {job}")
    assert re.findall(r"job_state = (\w)", status) == ["R"]
    assert re.search(r"exec_host = ([\w-]+)/", status)[1] == "n1"
    wait_until((cluster.workdir / "token").exists, "the notebook server")
    assert (cluster.workdir / "token").read_text() == "a,b c\n"
    cluster.run("qdel", job)


def test_ert(cluster):
    cluster.qmgr("create resource bigmem type=boolean,flag=h")
    flags = "-rn -Nreal-0 -q workq -A lab -o /dev/null -e /dev/null -l ncpus=2:mem=100mb"
    done = submit(cluster, *flags.split(), "-l", "walltime=600", input="exit 4")
    labelled = submit(cluster, *flags.split(), "-l", "bigmem", input=SLEEP)
    cluster.wait_finished(done)

    result = call(cluster, f"qstat -Ex -w {labelled} {done} 999999")
    assert result.returncode == 153
    titles, dashes, *rows = result.stdout.splitlines()
    assert titles.startswith("Job id  ")
    assert dashes.startswith("-" * 16)
    words = [row.split() for row in rows]
    assert [(row[0], row[4], len(row)) for row in words] == [(done, "F", 6), (labelled, "Q", 6)]

    assert call(cluster, f"qdel {labelled} {done}").returncode == 35
    jobs = jobs_in_json(output(cluster, f"qstat -Efx -Fjson {labelled} {done}"))
    assert {job: shown["Exit_status"] for job, shown in jobs.items()} == {done: 4, labelled: 265}
    assert jobs[done]["Resource_List"].items() >= {"ncpus": 2, "mem": "100mb"}.items()


def test_ert_never_sees_an_end_without_a_status(cluster):
    jobs = [submit(cluster, "--", "/bin/true") for _ in range(10)]

    def all_finished():
        shown = jobs_in_json(cluster.run("qstat", "-Efx", "-Fjson", *jobs).stdout).values()
        assert all("Exit_status" in job for job in shown if job["job_state"] in "EF")
        return all(job["job_state"] == "F" for job in shown)

    wait_until(all_finished, "the ensemble")


def test_batchtools(cluster):
    def selected(states):
        return output(cluster, f"qselect -u {cluster.manager} -s {states}").split()

    assert selected("QW") == selected("EHRT") == []
    directives = ["-N job1a2b", "-o job.log", "-j oe", "-l walltime=600", "-l nodes=1:ppn=8"]
    script = write_script(cluster, "job1a2b.job", directives, SLEEP)
    running, queued = submit(cluster, script), submit(cluster, script)
    cluster.wait_state(running, "R")
    assert (selected("QW"), selected("EHRT")) == ([queued], [running])
    cluster.run("qdel", queued)
    assert selected("QW") == []


def test_clustermq(cluster):
    directives = ["-N cmq7", "-J 1-1", "-l nodes=1:ppn=2:mem=4096MB", "-l walltime=12:00:00"]
    directives += ["-o /dev/null", "-j oe"]
    body = 'touch "$PBS_O_WORKDIR/worker$PBS_ARRAY_INDEX"; ' + SLEEP
    script = write_script(cluster, "template", directives, body, shebang="", gap="\n# a remark\n")
    array = submit(cluster, input=script.read_text())
    assert array.endswith(f"[].{cluster.server}")
    wait_until((cluster.workdir / "worker1").exists, "the worker")
    cluster.run("qdel", array)
    assert cluster.wait_finished(array)["Resource_List"]["mem"] == "4096mb"


def test_ehive(cluster):
    flags = ["-V", "-o", "/dev/null", "-e", "/dev/null", "-N", "pipeline-Hive-default"]
    single = submit(cluster, *flags, "--", "sleep", "600")
    array = submit(cluster, *flags, "-J", "1-2", "--", "sleep", "600")
    workers = [single, array.replace("[]", "[1]"), array.replace("[]", "[2]")]
    for worker in workers:
        cluster.wait_state(worker, "R")
    assert output(cluster, "qstat -B -f").startswith(f"Server: {cluster.server}\n")
    assert output(cluster, f"qselect -u {cluster.manager} -T -s QREX").split() == workers
    rows = [row.split() for row in output(cluster, "qstat -wta").splitlines()[5:]]
    assert [row[0] for row in rows if row[9] == "R"] == workers

    cluster.run("qdel", "-Wforce", workers[1])
    cluster.wait_finished(workers[1])
    jobs = jobs_in_text(output(cluster, "qstat -xtf"))
    assert [jobs[worker]["job_state"] for worker in workers] == ["R", "X", "R"]
    assert jobs[workers[1]]["Exit_status"] == "265"
