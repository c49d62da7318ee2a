"""Past a limit there is a quick refusal, and a client that misbehaves holds up nobody else."""

import contextlib
import fcntl
import os
import resource
import signal
import socket
import struct
import termios

import msgpack
import pytest

from harness import TIMEOUT, process_fields, wait_until
from hook_tools import install, notes
from peers import Agent, frame
from stored_data import psql

MIB = 1 << 20
MANY_FILTERS = "+".join(f"1:nfilter='ncpus > {-number}'" for number in range(1, 1026))


@pytest.fixture
def connect(cluster):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as links:

        def connect_as(user=None):
            link = links.enter_context(socket.socket(socket.AF_UNIX))
            with cluster.acting_as(user):
                link.connect(str(cluster.home / "run/server.sock"))
            link.settimeout(TIMEOUT)
            return link

        yield connect_as


def held_job(script=b"true"):
    return frame("job.submit", script=script, members=[{}], attributes={"Hold_Types": "u"})


def reply_on(link):
    (size,) = struct.unpack(">I", link.recv(4))
    with link.makefile("rb") as replies:
        return msgpack.unpackb(replies.read(size))


def number_of_job(link):
    return int(reply_on(link)["id"].split(".")[0])


def unread(link):
    """Whether the server has yet to read some of what was sent."""
    return any(fcntl.ioctl(link, termios.TIOCOUTQ, bytes(4)))


def send_until_read(link, request):
    link.sendall(request)
    wait_until(lambda: not unread(link), "the server to read")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def is_hung_up(link):
    try:
        return link.recv(1, socket.MSG_PEEK) == b""
    except ConnectionResetError:
        return True


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"script": b"#" * (16 * MIB + 1)}, "16 MiB"),
        ({"variables": b"A=" + b"a" * 200_000 + b"\0"}, "variable A may have 131071 bytes"),
        ({"arguments": ["a" * 131072]}, "an argument may have 131071 bytes"),
        ({"arguments": [""] * 200_000, "variables": b"A=\0" * 30_000}, "2000 KiB together"),
        ({"submit_arguments": "a" * 4 * MIB}, "command line 4 MiB"),
        ({"members": [{"resources": {}}] * 257}, "256 members"),
        ({"members": [{"resources": {"select": "100001"}}]}, "100000 chunks"),
        ({"members": [{"resources": {"select": "+".join("1" * 2049)}}]}, "2048 parts"),
        ({"members": [{"resources": {"select": "1:host=" + "a" * (256 << 10)}}]}, "256 KiB"),
        ({"members": [{"resources": {"select": "3:mpiprocs=1400000"}}]}, "4000000 mpiprocs"),
        ({"members": [{"resources": {"select": f"1000:mem={1:05000}b"}}]}, "may take 4 MiB"),
        ({"members": [{"filters": ["ncpus > 0" + " " * (16 << 10) + "+ 1"]}]}, "16 KiB"),
        ({"members": [{"filters": ["not " * 65 + "ncpus > 0"]}]}, "64 levels"),
        ({"members": [{"resources": {"select": MANY_FILTERS}}]}, "1024 different filters"),
        ({"attributes": {"array_indices_submitted": "0-1000000"}}, "1000000 subjobs"),
        ({"attributes": {"depend": "on:20001"}}, "20000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_server_names_the_limit_that_a_job_passes(cluster, fields, limit):
    reply = cluster.request("job.submit", **{"arguments": ["true"], "members": [{}]} | fields)
    assert limit in reply["text"]
    assert cluster.run("qselect").stdout == ""


def test_dependencies_are_limited(cluster):
    def depending(text):
        attributes = {"Hold_Types": "u", "depend": text}
        return cluster.request("job.submit", script=b"true", members=[{}], attributes=attributes)

    first = cluster.qsub("-h", "--", "true")
    assert "at most 20000" in depending("afterok" + f":{first}" * 20_001)["text"]
    assert all("id" in depending(f"runone:{first}") for _ in range(255))
    assert "at most 256 jobs" in depending(f"runone:{first}")["text"]


@pytest.mark.parametrize(
    "body",
    [
        b"\x81\xa1a" + b"\x91" * 17 + b"\x00",
        b"\x81\xa1a\xdd\xff\xff\xff\xff",
        b"\x81\xa1a\xdd" + struct.pack(">I", 2 * MIB) + bytes(2 * MIB),
        b"\x01",
        b"\x81\x01\x01",
    ],
    ids=["too deep", "a count that is a lie", "too many values", "no map", "a key that is no text"],
)
def test_a_malformed_message_ends_only_its_connection(cluster, connect, body):
    server, link = cluster.pid("server"), connect()
    link.sendall(struct.pack(">I", len(body)) + body)
    assert is_hung_up(link)
    assert cluster.request("server.ping")["name"] and cluster.pid("server") == server


def test_a_message_that_is_too_large_is_refused_by_its_header(connect):
    link = connect()
    link.sendall(struct.pack(">I", 32 * MIB + 1))
    assert is_hung_up(link)


def test_a_client_that_asks_without_waiting_is_hung_up_on(connect):
    link = connect()
    link.sendall(frame("server.ping") * 100)
    with link.makefile("rb") as replies, contextlib.suppress(ConnectionResetError):
        assert replies.read().count(b"reply") <= 1


def test_one_users_connections_are_counted_apart(cluster, connect, alice, bob):
    links = [connect(alice) for _ in range(2048)]
    refused = cluster.run("qstat", user=alice, check=False)
    assert refused.returncode and "2048 connections" in refused.stderr
    cluster.wait_finished(cluster.qsub("--", "true", user=bob))
    links.pop().close()
    wait_until(lambda: cluster.run("qstat", user=alice, check=False).returncode == 0, "room")


def test_one_users_streams_are_counted_apart(cluster, connect, alice, bob):
    """The agent is the test's own, so that the tasks need no processes."""

    def start_job(user):
        job = cluster.qsub("-l", "select=1:vnode=hollow", "--", "true", user=user)
        order = agent.expect("run.start")
        agent.send("run.started", job=order["job"], index=-1, run=order["run"])
        agent.settle()
        return job

    def ask_for_task(user):
        link = connect(user)
        link.sendall(frame("task.start", id=jobs[user], node="hollow", name="x", cookie="x"))
        assert reply_on(link) == {"op": "reply"}
        agent.send("beat")
        return link

    def open_stream(user):
        ask_for_task(user)
        return agent.expect("stream.open")["stream"]

    cluster.qmgr("create node hollow")
    with connect().makefile("rwb") as link:
        agent = Agent(link, link, "hollow", host=cluster.host, resources={"ncpus": "2"})
        jobs = {user: start_job(user) for user in (alice, bob)}
        streams = [open_stream(alice) for _ in range(4096)]
        assert is_hung_up(ask_for_task(alice))
        open_stream(bob)
        agent.send("stream.end", stream=streams[0])
        agent.send("stream.stop", stream=streams[0])
        agent.settle()
        open_stream(alice)


def test_stalled_requests_hold_a_bounded_share(cluster, connect, alice, bob):
    links = [connect(alice) for _ in range(5)]
    for link in links:
        link.sendall(struct.pack(">I", 32 * MIB))
        cluster.run("qstat", user=alice)
    assert is_hung_up(links[4])
    cluster.qsub("-h", input="#" * MIB + "\ntrue\n", user=bob)


def test_unread_replies_hold_a_bounded_share(cluster, connect, alice):
    job_id = cluster.qsub("-h", "--", "true", user=alice)
    cluster.qmgr(f"set node n1 comment = {'a' * 100_000}")
    request = frame("config.list", kind="node", names=["n1"] * 40)
    links = [connect(alice) for _ in range(64)]
    for link in links:
        link.sendall(request)
        link.recv(1, socket.MSG_PEEK)
    assert cluster.job(job_id)["job_state"] == "H"
    whole = 0
    for link in links:
        with link.makefile("rb") as replies:
            (size,) = struct.unpack(">I", replies.read(4))
            whole += len(replies.read(size)) == size
    assert 30 <= whole <= 40


def test_a_request_counts_for_the_memory_that_it_takes(cluster, connect, alice):
    """Also once a smaller one has begun to arrive behind it."""
    job_id = cluster.qsub("-h", "--", "true", user=alice)
    request = frame("job.wait", id=job_id, ballast=[None] * 2_000_000) + struct.pack(">I", 1)
    links = [connect(alice) for _ in range(3)]
    for link in links:
        send_until_read(link, request)
    assert is_hung_up(links[2])
    cluster.run("qdel", job_id)
    assert "deleted_by" in reply_on(links[0]) and "deleted_by" in reply_on(links[1])


def test_one_users_flood_does_not_go_before_another_users_request(cluster, connect, alice, bob):
    flood, other = [connect(alice) for _ in range(900)], connect(bob)
    for link in [*flood, other]:
        link.sendall(frame("server.ping"))
        reply_on(link)
    with stopped(cluster.pid("server")):
        for link in [*flood, other]:
            link.sendall(held_job())
    numbers = [number_of_job(link) for link in flood]
    assert number_of_job(other) < min(numbers) + len(flood) // 2


def test_a_user_has_only_a_part_of_each_commit(cluster, connect, alice, bob):
    cluster.kill("db", signal.SIGQUIT)
    first, large, further, other = connect(), connect(alice), connect(alice), connect(bob)
    send_until_read(first, held_job())
    send_until_read(large, held_job(b"#" * MIB))
    further.sendall(held_job())
    send_until_read(other, held_job())
    assert unread(further)
    cluster.up()
    numbers = [number_of_job(link) for link in (first, large, other, further)]
    assert numbers == sorted(numbers)


@pytest.mark.parametrize(
    "then", [b"", b"\xff" * 4, frame("server.ping")], ids=["close", "bad", "more"]
)
def test_a_user_cannot_pile_up_questions_by_hanging_up(cluster, connect, alice, bob, then):
    question = frame("node.filter", filter="True")
    # From now on the filter is known, and goes to the scheduler without a visit to the checker.
    answer = cluster.request("node.filter", filter="True")
    with stopped(cluster.pid("sched")):
        for _ in range(4):
            with connect(alice) as link:
                send_until_read(link, question + then)
        further, other = connect(alice), connect(bob)
        further.sendall(question)
        send_until_read(other, question)
        cluster.run("qstat", user=bob)
        assert unread(further)
    assert reply_on(further) == reply_on(other) == answer


@pytest.mark.parametrize(("op", "most"), [("job.delete", 1000), ("job.alter", 100)])
def test_a_request_names_only_so_many_jobs(cluster, op, most):
    assert len(cluster.request(op, ids=["0"] * most)["failures"]) == most
    assert f"at most {most} jobs" in cluster.request(op, ids=["0"] * (most + 1))["text"]


def test_a_reply_to_a_reader_is_never_stored(cluster):
    token = os.urandom(16)
    assert cluster.request("job.status", token=token)["jobs"] == []
    cluster.qsub("-h", "--", "true")
    assert len(cluster.request("job.status", token=token, attempt=1)["jobs"]) == 1


@pytest.mark.parametrize("request_", [b"\xff" * 4, frame("agent.hello")], ids=["bad", "hello"])
def test_refusals_do_not_fill_the_log(cluster, connect, alice, request_):
    before = cluster.log("server").count("\n")
    links = [connect(alice) for _ in range(500)]
    for link in links:
        link.sendall(request_)
    for link in links:
        link.recv(1, socket.MSG_PEEK)
    assert cluster.log("server").count("\n") - before < len(links) / 2


def test_large_jobs_are_changed_and_listed_a_few_at_a_time(cluster):
    def submit():
        members = [{"resources": {"software": f"{number:0250000}"}} for number in range(6)]
        fields = {"script": b"true", "members": members, "attributes": {"Hold_Types": "u"}}
        return cluster.request("job.submit", **fields)["id"]

    ids = [submit() for _ in range(3)]
    failures = cluster.request("job.hold", ids=ids[:1] * 100, holds="u")["failures"]
    assert 0 < len(failures) < 100 and "128 MiB" in failures[0]["text"]
    cluster.run("qdel", *ids)
    assert "cursor" in cluster.request("job.status", history=True, attributes=["job_state"])
    assert cluster.run("qselect", "-x").stdout.split() == ids


def test_a_question_about_wide_members_leaves_the_scheduler_running(cluster):
    members = [{"resources": {"select": "100000:ncpus=0"}}] * 22
    reply = cluster.request("job.submit", script=b"true", members=members, dry_run=True)
    assert [member["nodes"] for member in reply["members"]] == [["n1"]] * 22


def test_an_order_that_is_too_large_holds_its_job_and_not_its_node(cluster):
    cluster.qmgr(f"set node n1 resources_available.host = {'h' * 200}")
    members = [{"resources": {"select": "100000:ncpus=0"}}]
    job_id = cluster.request("job.submit", script=b"#" * 16 * MIB, members=members)["id"]
    wait_until(lambda: "too large to send" in cluster.run("qstat", "-sw").stdout, "the comment")
    assert cluster.run("qselect", "-s", "H").stdout.split() == [job_id]
    cluster.wait_finished(cluster.qsub("--", "true"))


def test_a_run_takes_only_so_many_messages_a_second(cluster, alice):
    job_id = cluster.qsub("--", "sleep", "600", user=alice)
    wait_until(lambda: "session_id" in cluster.job(job_id), "the job to start")
    fields = {"ids": [job_id] * 100, "message": "hello", "streams": "o"}
    failures = cluster.request("job.message", as_user=alice, **fields)["failures"]
    assert len(failures) == 80 and "20 signals and messages" in failures[0]["text"]
    cluster.run("qsig", "-s", "0", job_id)


def test_hooks_keep_nothing_for_a_command_that_has_gone(cluster, connect, alice):
    gate = cluster.workdir / "gate"
    install(
        cluster,
        "slow",
        "queuejob",
        f"note(0)\nwhile not os.path.exists('{gate}'): time.sleep(0.01)",
    )
    running = [connect(alice) for _ in range(3)]
    for link in running:
        link.sendall(held_job())
    notes(cluster, 3)
    with connect(alice) as link:
        send_until_read(link, held_job())
    cluster.run("qstat", user=alice)
    gate.touch()
    cluster.qsub("-h", "--", "true", user=alice)
    assert len(notes(cluster)) == 4


def test_only_so_many_peeks_are_under_way(cluster, connect):
    job_id = cluster.qsub("--", "sleep", "600")
    session = wait_until(lambda: cluster.job(job_id).get("session_id"), "the job to start")
    peek = frame("job.peek", id=job_id, stream="o", offset=0)
    links = [connect() for _ in range(128)]
    with stopped(int(process_fields(session)[1])):
        with stopped(cluster.pid("mom:n1")):
            for link in links:
                link.sendall(peek)
            wait_until(lambda: not any(map(unread, links)), "the server to read")
            for link in links:
                link.close()
            assert "on node n1" in cluster.request("job.peek", id=job_id)["text"]
        wait_until(lambda: "this job's" in cluster.request("job.peek", id=job_id)["text"], "room")
    wait_until(lambda: "data" in cluster.request("job.peek", id=job_id), "an answer")


def test_a_connection_may_be_ended_twice_over_by_one_commit(cluster, connect, alice):
    """Its reply is more than its user may have, and it has asked again without waiting."""
    job_id = cluster.qsub("-h", "-V", "--", "true", user=alice, env={"A": "a" * 100_000})
    listing = frame("job.status", ids=[job_id] * 40)
    for link in [connect(alice) for _ in range(40)]:
        link.sendall(listing)
        link.recv(1, socket.MSG_PEEK)
    server = cluster.pid("server")
    cluster.kill("db", signal.SIGQUIT)
    change, hasty = connect(), connect(alice)
    send_until_read(change, held_job())
    send_until_read(hasty, listing + frame("server.ping"))
    cluster.up(check=False, timeout=20)
    assert "id" in reply_on(change)
    assert cluster.job(job_id)["job_state"] == "H"
    assert cluster.pid("server") == server


def test_a_long_script_is_stored_ahead_of_its_job(make_cluster):
    cluster = make_cluster()
    job_id = cluster.qsub("-h", input=f"exit 7\n# {os.urandom(2 * MIB).hex()}\n")
    together = "select count(*) from quiver.content, quiver.job where content.xmin = job.xmin"
    assert psql(cluster, "-c", f"{together} and length(body) > {MIB}") == "0\n"
    cluster.kill("server")
    cluster.up()
    cluster.run("qrls", job_id)
    assert cluster.wait_finished(job_id)["Exit_status"] == 7
