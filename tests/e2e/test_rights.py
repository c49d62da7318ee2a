"""Every request, tried by a job's owner, another user, an operator, a manager, root and a node's
agent; and every report of an agent's, tried by those who may not make it."""

import contextlib
import os
import pwd
import re
from functools import partial

import msgpack
import pytest

from harness import SOURCE, account
from job_tools import UNTIL_GO, number_of, record_types, release, submit_sh
from peers import certified_agent

UNAUTHORIZED = 15007
EVERYONE = {"owner", "other", "operator", "manager", "root", "agent"}
USERS = EVERYONE - {"agent"}
CONTROLLERS = USERS - {"other"}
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
    task = {"id": running, "name": "x", "cookie": "x", "node": "n1", "arguments": ["true"]}
    output = {"job": number_of(running), "index": -1, "run": 1, "what": "output", "entry": 0}
    return [
        ("job.submit", JOB, USERS),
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
        ("job.signal", ids | {"signal": "TERM"}, CONTROLLERS),
        ("job.message", ids | {"message": "x", "streams": "o"}, CONTROLLERS),
        ("job.rerun", ids, CONTROLLERS),
        ("job.run", ids | {"nodes": "nowhere"}, OPERATORS),
        ("job.wait", {"id": gone}, CONTROLLERS),
        ("job.script", one, {"owner"}),
        ("job.recall", one, {"owner"}),
        ("job.trace", one, CONTROLLERS),
        ("accounting.list", {}, EVERYONE),
        ("accounting.runs", {}, EVERYONE),
        ("event.follow", {}, EVERYONE),
        ("job.peek", one, MANAGERS | {"owner"}),
        ("job.terminal", one | {"name": "x"}, {"owner"}),
        ("run.files", output | {"job": 0}, set()),  # it names no run of theirs
        ("task.nodes", {"id": running}, {"owner"}),
        ("task.start", task, {"owner"}),
        ("job.attach", one | {"name": "x"}, {"owner"}),
        ("run.files", output, {"owner"}),
        ("job.delete", {"ids": [gone]}, CONTROLLERS),
        ("reservation.status", {}, EVERYONE),
        ("reservation.submit", {}, USERS),
        (
            "reservation.submit",
            {"start": 4 * 10**9, "duration": 60, "hosts": ["nowhere"]},
            OPERATORS,
        ),
        ("reservation.delete", {"id": reservation}, CONTROLLERS),
        ("fairshare.status", {}, EVERYONE),
        ("fairshare.set", {}, MANAGERS),
        ("budget.status", {}, EVERYONE),
        ("budget.grant", {}, MANAGERS),
        ("budget.revoke", {}, MANAGERS),
        ("budget.users", {}, MANAGERS),
        ("config.list", {"kind": "server"}, EVERYONE),
        ("config.list", {"kind": "hook"}, {"root"}),
        ("config.change", change("set", "node", "n1", comment="x"), OPERATORS),
        ("config.change", change("set", "server", flatuid="t"), MANAGERS),
        ("config.change", change("create", "queue", "workq"), MANAGERS),
        ("config.change", change("create", "hook", "h"), {"root"}),
        ("config.batch", {"steps": [change("set", "node", "n1", comment="x")]}, OPERATORS),
        ("config.batch", {"steps": [change("create", "hook", "h")]}, {"root"}),
        ("hook.import", hook | {"content": b"pass"}, {"root"}),
        ("hook.export", hook, {"root"}),
        ("hook.try", JOB, EVERYONE),
        ("node.filter", {"filter": "ncpus > 0"}, EVERYONE),
        ("node.dead", {"node": "n1"}, OPERATORS),
        ("config.change", change("set", "server", fence_command="/bin/false"), {"root"}),
        ("host.invite", {"hosts": [], "lifetime": 1}, {"root"}),
        ("request.withdraw", {}, EVERYONE),
        ("server.ping", {}, EVERYONE),
        ("server.health", {}, EVERYONE),
        ("server.metrics", {}, EVERYONE),
        ("server.next_id", {"next_id": 1}, MANAGERS),
        ("agent.hello", {"node": "nowhere"}, {"root"}),
    ]


def is_refused(reply):
    parts = [reply, *reply.get("failures", []), *reply.get("outcomes", [])]
    assert all(part.get("text", "").strip() != "Unauthorized Request" for part in parts)
    return any(
        part.get("error") == UNAUTHORIZED
        or re.search("unauthorized|acl_roots", part.get("text", ""))
        for part in parts
    )


def test_the_table_has_every_request():
    described = "".join(path.read_text() for path in SOURCE.glob("common/proto/*.def"))
    ops = dict(re.findall(r'MESSAGE\((\w+), "([a-z_.]+)"', described))
    tags = re.findall(r"\{SCHEMA\((\w+)\),", (SOURCE / "server/api/routes.c").read_text())
    routes = [ops[tag] for tag in tags]
    assert routes and set(routes) <= {op for op, _, _ in cases("1", "2", "3", "R4")}


@pytest.fixture
def users(cluster, alice, bob):
    cluster.qmgr(f"set server operators={account(3)}@*")
    names = [bob, alice, account(3), cluster.manager, "root"]
    return dict(zip(["other", "owner", "operator", "manager", "root"], names, strict=True))


def submit_targets(cluster, owner, node):
    job, gone = (cluster.qsub("-h", "--", "true", user=owner) for _ in range(2))
    cluster.run("qdel", gone)
    running = submit_sh(cluster, UNTIL_GO, "-l", f"select=1:vnode={node}", user=owner)
    cluster.accounting(running, until="S")
    return job, gone, running


@contextlib.contextmanager
def reserved(cluster, owner):
    reservation = cluster.run("pbs_rsub", "-R", "203001010000", "-D", "60", user=owner).stdout
    try:
        yield reservation.split()[0]
    finally:
        cluster.run("pbs_rdel", reservation.split()[0], check=False)


def check_column(role, table, ask):
    replies = [(op, fields, allowed, ask(op, **fields)) for op, fields, allowed in table]
    wrong = [
        f"{role}: {op} {fields} gave {reply}"
        for op, fields, allowed, reply in replies
        if is_refused(reply) == (role in allowed)
    ]
    assert not wrong, "\n".join(wrong)


def test_who_may_send_what(cluster, users):
    targets = submit_targets(cluster, users["owner"], "n1")
    for role, user in users.items():
        with reserved(cluster, users["owner"]) as reservation:
            check_column(role, cases(*targets, reservation), partial(cluster.request, as_user=user))


def test_a_joined_hosts_agent_may_only_read(site):
    """The jobs and the reservation are those of its namesake on the server's host."""
    head, owner = site.head, "root"
    head.qmgr("create node n1")
    targets = submit_targets(head, owner, "c1")
    with reserved(head, owner) as reservation, certified_agent(site, site.c2) as agent:
        table = cases(*targets, reservation)
        # As root or as the server's account, whichever host it names.
        for name in "root", "quiver":
            header = {"uid": pwd.getpwnam(name).pw_uid, "user": name, "host": "head"}
            ask = partial(agent.relay, header)
            check_column("agent", [row for row in table if row[0] != "job.terminal"], ask)
            refusal = ask("job.terminal", id=targets[0], name="x")
            assert re.search("not your|from this host", refusal["text"])
        # In its own name, where nothing is answered or done.
        before = everything(agent)
        for op, fields, _ in table:
            agent.send(op, token=os.urandom(16), **fields)
        assert everything(agent) == before
        assert not [message for message in agent.heard if message["op"] in ("reply", "welcome")]


def everything(agent):
    """All that the server shows, once it has dealt with what the agent has sent."""
    header = {"uid": 0, "user": "root"}
    lasting = ["job_state", "substate", "Job_Name", "Hold_Types", "session_id", "Exit_status"]
    return [
        agent.relay(header, "job.status", history=True, attributes=lasting),
        agent.relay(header, "config.list", kind="server", settable=True),
        agent.relay(header, "config.list", kind="node", settable=True),
        [item["id"] for item in agent.relay(header, "reservation.status")["reservations"]],
    ]


def reports(job, waiting):
    """What agents, the scheduler and a standby say, aimed at a job's first run."""
    key = {"job": number_of(job), "index": -1, "run": 1}
    usage = {"usage": {"cput": 999_999, "walltime": 0, "mem": 0, "vmem": 0, "cpupercent": 0}}
    ended = {"exit_status": 9, "ended": msgpack.Timestamp(0)}
    hooked = {"hook_reports": [{"runs": [key | {"action": a} for a in ("rerun", "delete")]}]}
    start = {"job": number_of(waiting), "member": 1, "nodes": ["c2"]}
    return [
        ("run.started", key | hooked | {"session": 1}),
        ("run.usage", key | usage),
        ("hook.report", key | hooked),
        ("run.failed", key | hooked | {"cause": "owner", "text": ""}),
        ("run.ended", key | hooked | usage | ended),
        ("run.ended", key | ended | {"lost": True}),
        ("host.renew", {}),
        ("lease.ask", {"left": 0}),
        ("standby.hello", {"host": "head", "uid": 0}),
        *(("start", start | {"revision": revision}) for revision in range(4)),
    ]


def test_only_its_own_agent_speaks_of_a_run(site, alice):
    head = site.head
    _, _, job = submit_targets(head, alice, "c1")
    waiting = head.qsub("-l", "select=1:vnode=nowhere", "--", "true", user=alice)
    for op, fields in reports(job, waiting):
        for host in head, site.c1:
            assert "error" in host.request(op, as_user=alice, **fields), op

    claimed = [{"job": number_of(job), "index": -1, "run": 1}]
    with certified_agent(site, site.c2, runs=claimed) as agent:
        before = everything(agent)
        for op, fields in reports(job, waiting):
            agent.send(op, **fields)
        assert everything(agent) == before
        assert "run.start" not in [message["op"] for message in agent.heard]
    assert head.job(job)["resources_used"]["cput"] < "01:00:00"
    release(head)
    assert head.wait_finished(job)["Exit_status"] == 0
    assert record_types(head, job, until="E") == "QSE"


def test_only_the_owner_and_managers_see_variables_and_arguments(cluster, users):
    job = cluster.qsub("-h", "-v", "A=secret", "--", "echo", "secret", user=users["owner"])
    for role, user in users.items():
        shown = cluster.run("qstat", "-fw", job, user=user).stdout
        assert ("secret" in shown) == (role in MANAGERS | {"owner"}), role
