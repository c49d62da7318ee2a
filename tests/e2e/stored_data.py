"""What the tests of backups and of stored formats share."""

import json
import struct
import time

import msgpack

OPENING = b"Quiver backup\n"


def split_backup(contents):
    """Gives the manifest and pg_dump's output. cmds/quiver/archive.h has the layout."""
    (size,) = struct.unpack_from(">I", contents, len(OPENING))
    rest = contents[len(OPENING) + 4 : -8]
    return msgpack.unpackb(rest[:size]), rest[size:]


def join_backup(manifest, dump):
    frame = msgpack.packb(manifest)
    contents = OPENING + struct.pack(">I", len(frame)) + frame + dump
    checksum = 0xCBF29CE484222325
    for byte in contents:
        checksum = (checksum ^ byte) * 0x100000001B3 % (1 << 64)
    return contents + struct.pack(">Q", checksum)


def psql_command(cluster):
    return ["psql", "-XqAt", "--set=ON_ERROR_STOP=1", f"host={cluster.home}/db dbname=postgres"]


def psql(cluster, *arguments, **options):
    """On the cluster's private database, as its account."""
    owner = (cluster.home / "db").owner()
    return cluster.run(*psql_command(cluster), *arguments, user=owner, **options).stdout


def what_users_see(cluster):
    """All that a cluster shows of what it has stored, as plain data."""

    def shown(*command):
        return cluster.run(*command, user=cluster.owner, env={"TZ": "UTC"}).stdout

    jobs = json.loads(shown("qstat", "-xtf", "-F", "json"))["Jobs"]
    configuration = cluster.configuration()
    return {
        "jobs": jobs,
        "members": {
            job["id"]: {str(m["member"]): [m["state"], m["queue"]] for m in job.get("members", [])}
            for job in cluster.request("job.status", history=True, members=True)["jobs"]
        },
        "configuration": {"/".join(key): value for key, value in configuration.items()},
        "hooks": {
            name: shown("qmgr", "-c", f"export hook {name} application/x-python default")
            for kind, name in configuration
            if kind == "hook"
        },
        "reservations": dict.fromkeys(shown("pbs_rstat", "-f").splitlines(), True),
        "shares": {s["name"]: s["shares"] for s in cluster.request("fairshare.status")["shares"]},
    }


def differences(found, expected, where=""):
    """That a later release shows more is none."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for key, value in expected.items():
            yield from differences(found.get(key), value, f"{where}/{key}")
    elif found != expected:
        yield f"{where} is {found!r}, and was {expected!r}"


def check_searches(cluster):
    """Each search in SQL finds what a search of the whole listing, or of the log's files, does."""

    def shown(*command):
        return cluster.run(*command, user=cluster.owner, env={"TZ": "UTC"}).stdout

    def listed(**fields):
        return cluster.request("job.status", as_user=cluster.owner, history=True, **fields)["jobs"]

    jobs = json.loads(shown("qstat", "-xf", "-F", "json"))["Jobs"]
    ended = {key: job for key, job in jobs.items() if job["job_state"] == "F"}
    assert len(ended) > 1
    searches = {}
    for key, job in ended.items():
        options = {"-u": "euser", "-q": "queue", "-N": "Job_Name", "-P": "project"}
        for option, name in options.items():
            searches.setdefault((option, str(job[name])), []).append(key)
        for letter in (letter for letter in "cqesm" if f"{letter}time" in job):
            moment = time.strftime("%Y%m%d%H%M.%S", time.strptime(job[f"{letter}time"]))
            searches.setdefault((f"-t{letter}.eq.{moment}",), []).append(key)
    for words, expected in searches.items():
        found = shown("qselect", "-x", *words).split()
        assert [key for key in found if key in ended] == expected, words

    for status in {job["Exit_status"] for job in ended.values()}:
        found = listed(where=[{"column": "exit_status", "least": status, "most": status}])
        expected = [key for key, job in ended.items() if job["Exit_status"] == status]
        assert [job["id"] for job in found if job["id"] in ended] == expected

    job = next(job for job in ended.values() if "stime" in job)
    end = time.strftime("%Y-%m-%d %H:%M:%S", time.strptime(job["obittime"]))
    labels = ["--user", job["euser"], "--queue", job["queue"], "--project", str(job["project"])]
    for words in [], labels, ["--since", end], ["--until", end]:
        runs = shown("qacct", "--format=csv", *words)
        assert runs == shown(
            "qacct", "--format=csv", *words, cluster.home / "server_priv/accounting"
        )
        assert len(runs.splitlines()) > 1, words
