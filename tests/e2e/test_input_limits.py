"""Past a limit there is a quick refusal, and a client that misbehaves holds up nobody else."""

import contextlib
import resource
import signal
import socket
import struct

import msgpack
import pytest

from harness import TIMEOUT, wait_until

MIB = 1 << 20


def frame(op, **fields):
    body = msgpack.packb({"op": op, "version": 1, **fields})
    return struct.pack(">I", len(body)) + body


@pytest.fixture
def connect(cluster):
    with contextlib.ExitStack() as links:

        def connect_as(user=None):
            link = links.enter_context(socket.socket(socket.AF_UNIX))
            with cluster.acting_as(user):
                link.connect(str(cluster.home / "run/server.sock"))
            link.settimeout(TIMEOUT)
            return link

        yield connect_as


def is_hung_up(link):
    try:
        return link.recv(1, socket.MSG_PEEK) == b""
    except ConnectionResetError:
        return True


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"script": b"#" * (16 * MIB + 1)}, "16 MiB"),
        ({"variables": b"A=" + b"a" * 4 * MIB + b"\0"}, "4 MiB"),
        ({"members": [{"resources": {}}] * 257}, "256 members"),
        ({"members": [{"resources": {"select": "100001"}}]}, "100000 chunks"),
        ({"members": [{"resources": {"select": "+".join("1" * 2049)}}]}, "2048 parts"),
        ({"attributes": {"array_indices_submitted": "0-1000000"}}, "1000000 subjobs"),
        ({"attributes": {"depend": "on:20001"}}, "20000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_server_names_the_limit_that_a_job_passes(cluster, fields, limit):
    reply = cluster.request("job.submit", **{"arguments": ["true"], "members": [{}]} | fields)
    assert limit in reply["text"]
    assert cluster.run("qselect").stdout == ""


@pytest.mark.parametrize(
    "body",
    [
        b"\x81\xa1a" + b"\x91" * 17 + b"\x00",
        b"\x81\xa1a\xdd\xff\xff\xff\xff",
        b"\x01",
        b"\x81\x01\x01",
    ],
    ids=["too deep", "a count that is a lie", "no map", "a key that is no text"],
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
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    links = [connect(alice) for _ in range(2048)]
    refused = cluster.run("qstat", user=alice, check=False)
    assert refused.returncode and "2048 connections" in refused.stderr
    cluster.wait_finished(cluster.qsub("--", "true", user=bob))
    links.pop().close()
    wait_until(lambda: cluster.run("qstat", user=alice, check=False).returncode == 0, "room")


def test_stalled_requests_hold_a_bounded_share(cluster, connect, alice, bob):
    links = [connect(alice) for _ in range(5)]
    for link in links:
        link.sendall(struct.pack(">I", 32 * MIB))
        cluster.run("qstat", user=alice)
    assert is_hung_up(links[4])
    cluster.qsub("-h", input="#" * MIB + "\ntrue\n", user=bob)


def test_unread_replies_hold_a_bounded_share(cluster, connect, alice):
    job_id = cluster.qsub("-h", "-V", "--", "true", user=alice, env={"A": "a" * 100_000})
    request = frame("job.status", ids=[job_id] * 40)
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


def test_naming_subjobs_is_limited_over_all_of_a_users_connections(cluster, alice, bob):
    def names_too_many(user):
        array = cluster.qsub("-h", "-J", "0-999999", "--", "true", user=user)
        ids = [array.replace("[]", "[0-999999]")] * 3
        return "you may name" in cluster.run("qsig", *ids, user=user, check=False).stderr

    assert not names_too_many(alice)
    wait_until(lambda: names_too_many(alice), "the limit")
    assert not names_too_many(bob)
    wait_until(lambda: not names_too_many(alice), "the limit to lift")


def test_a_users_large_scripts_wait_their_turn_and_go_when_they_hang_up(cluster, connect, alice):
    def send(mark):
        link = connect(alice)
        job = {"members": [{}], "attributes": {"Hold_Types": "u"}}
        link.sendall(frame("job.submit", script=mark * 9 * MIB, **job))
        return link

    cluster.kill("db", signal.SIGQUIT)
    links = [send(mark) for mark in (b"a", b"b", b"c", b"d")]
    for link in links[1:3]:
        link.shutdown(socket.SHUT_WR)
        assert is_hung_up(link)
    cluster.up()
    assert not is_hung_up(links[0]) and not is_hung_up(links[3])
    assert len(cluster.run("qselect").stdout.split()) == 2
