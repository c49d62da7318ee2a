"""Every request, tried by a job's owner, another user, an operator, a manager and root."""

import re

import pytest

from harness import SOURCE, account

UNAUTHORIZED = 15007
EVERYONE = {"owner", "other", "operator", "manager", "root"}
CONTROLLERS = EVERYONE - {"other"}
OPERATORS = CONTROLLERS - {"owner"}
MANAGERS = OPERATORS - {"operator"}
JOB = {"arguments": ["true"], "members": [{}], "attributes": {"Hold_Types": "u"}}


def change(verb, kind, name="", **settings):
    changes = [{"name": key, "value": value} for key, value in settings.items()]
    return {"verb": verb, "kind": kind, "name": name, "changes": changes}


def cases(job, gone, running, reservation):
    """The request, its fields, and who is not refused. `gone` is a finished job."""
    ids, one = {"ids": [job]}, {"id": job}
    hook = {"name": "h", "content_type": "application/x-python"}
    task = one | {"name": "x", "cookie": "x", "node": "n1", "arguments": ["true"]}
    return [
        ("job.submit", JOB, EVERYONE),
        ("job.submit", JOB | {"join": job}, {"owner"}),
        ("job.submit", JOB | {"attributes": {"Hold_Types": "s"}}, MANAGERS),
        ("job.status", ids, EVERYONE),
        ("job.why", one, EVERYONE),
        ("job.hold", ids | {"holds": "u"}, CONTROLLERS),
        ("job.hold", ids | {"holds": "o"}, OPERATORS),
        ("job.hold", ids | {"holds": "s"}, MANAGERS),
        ("job.release", ids | {"holds": "s"}, MANAGERS),
        ("job.release", ids | {"holds": "o"}, OPERATORS),
        ("job.alter", ids | {"attributes": {"Job_Name": "x"}}, CONTROLLERS),
        ("job.move", ids | {"queue": "workq"}, CONTROLLERS),
        ("job.order", {"ids": [job, job]}, CONTROLLERS),
        ("job.signal", ids, CONTROLLERS),
        ("job.message", ids, CONTROLLERS),
        ("job.rerun", ids, OPERATORS),
        ("job.run", ids | {"nodes": "nowhere"}, OPERATORS),
        ("job.wait", {"id": gone}, CONTROLLERS),
        ("job.trace", one, CONTROLLERS),
        ("accounting.list", {}, EVERYONE),
        ("job.peek", one, MANAGERS | {"owner"}),
        ("job.terminal", one | {"name": "x"}, {"owner"}),
        ("run.files", {}, set()),  # it names no run of theirs
        ("task.nodes", one, {"owner"}),
        ("task.start", task, {"owner"}),
        ("run.files", {"job": int(running.partition(".")[0]), "run": 1}, {"owner"}),
        ("job.delete", {"ids": [gone]}, CONTROLLERS),
        ("reservation.status", {}, EVERYONE),
        ("reservation.submit", {}, EVERYONE),
        ("reservation.submit", {"start": 4e9, "duration": 60, "hosts": ["nowhere"]}, OPERATORS),
        ("reservation.delete", {"id": reservation}, CONTROLLERS),
        ("fairshare.status", {}, EVERYONE),
        ("fairshare.set", {}, MANAGERS),
        ("config.list", {"kind": "server"}, EVERYONE),
        ("config.list", {"kind": "hook"}, {"root"}),
        ("config.change", change("set", "node", "n1", comment="x"), OPERATORS),
        ("config.change", change("set", "server", flatuid="t"), MANAGERS),
        ("config.change", change("create", "queue", "workq"), MANAGERS),
        ("config.change", change("create", "hook", "h"), {"root"}),
        ("hook.import", hook | {"content": b"pass"}, {"root"}),
        ("hook.export", hook, {"root"}),
        ("hook.try", JOB, EVERYONE),
        ("node.filter", {"filter": "ncpus > 0"}, EVERYONE),
        ("node.dead", {"node": "n1"}, OPERATORS),
        ("config.change", change("set", "server", fence_command="/bin/false"), {"root"}),
        ("host.invite", {}, {"root"}),
        ("server.ping", {}, EVERYONE),
        ("server.health", {}, EVERYONE),
        ("server.metrics", {}, EVERYONE),
        ("server.next_id", {"next_id": 1}, MANAGERS),
        ("agent.hello", {"node": "nowhere"}, {"root"}),
    ]


def is_refused(reply):
    parts = [reply, *reply.get("failures", [])]
    return any(
        part.get("error") == UNAUTHORIZED or "unauthorized" in part.get("text", "")
        for part in parts
    )


def test_the_table_has_every_request():
    routes = re.findall(r'\{"([a-z_.]+)", ROLE_', (SOURCE / "server/routes.c").read_text())
    assert routes and set(routes) <= {op for op, _, _ in cases("1", "2", "3", "R4")}


@pytest.fixture
def users(cluster, alice, bob):
    cluster.qmgr(f"set server operators={account(3)}@*")
    names = [bob, alice, account(3), cluster.manager, "root"]
    return dict(zip(["other", "owner", "operator", "manager", "root"], names, strict=True))


def test_who_may_send_what(cluster, users):
    job, gone = (cluster.qsub("-h", "--", "true", user=users["owner"]) for _ in range(2))
    cluster.run("qdel", gone)
    running = cluster.qsub("--", "sleep", "600", user=users["owner"])
    cluster.wait_state(running, "R")
    wrong = []
    for role, user in users.items():
        reserved = cluster.run("pbs_rsub", "-R", "203001010000", "-D", "60", user=users["owner"])
        reservation = reserved.stdout.split()[0]
        for op, fields, allowed in cases(job, gone, running, reservation):
            reply = cluster.request(op, as_user=user, **fields)
            if is_refused(reply) == (role in allowed):
                wrong.append(f"{role}: {op} {fields} gave {reply}")
        cluster.run("pbs_rdel", reservation, check=False)
    assert not wrong, "\n".join(wrong)


def test_only_the_owner_and_managers_see_variables_and_arguments(cluster, users):
    job = cluster.qsub("-h", "-v", "A=secret", "--", "echo", "secret", user=users["owner"])
    for role, user in users.items():
        shown = cluster.run("qstat", "-fw", job, user=user).stdout
        assert ("secret" in shown) == (role in MANAGERS | {"owner"}), role
