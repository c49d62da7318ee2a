"""How long one user's qsub takes while another user floods the server."""

import itertools
import os
import selectors
import socket
import statistics
import time

import msgpack

import protocol
from figures import Table, cell, seconds, within
from site_under_test import become, in_background, ordinary_accounts, quiver_site

MIB = 1 << 20
SECONDS = 3
HELD = {"members": [{}], "attributes": {"Hold_Types": "u"}}


def frame(op, **fields):
    return protocol.frame({"op": op, "version": 1, **fields})


def connect():
    link = socket.socket(socket.AF_UNIX)
    link.connect("server.sock")
    return link


def reply_on(link):
    with link.makefile("rb") as replies:
        return replies.read(int.from_bytes(replies.read(4)))


def keep_asking(connections, requests):
    selector = selectors.DefaultSelector()
    for _ in range(connections):
        link = connect()
        link.sendall(next(requests))
        selector.register(link, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            reply_on(key.fileobj)
            key.fileobj.sendall(next(requests))


def submit():
    keep_asking(2000, itertools.repeat(frame("job.submit", script=b"true", **HELD)))


def list_jobs():
    keep_asking(2000, itertools.repeat(frame("job.status")))


def read_accounting():
    keep_asking(2000, itertools.repeat(frame("accounting.list")))


def vet_filters():
    def request(number):
        member = {"resources": {"nfilter": " or ".join([f"ncpus == {number}"] * 200)}}
        return frame("job.submit", script=b"true", **HELD | {"members": [member]})

    keep_asking(500, map(request, itertools.count()))


def delete_subjobs():
    link = connect()
    attributes = HELD["attributes"] | {"array_indices_submitted": "1-1000000"}
    link.sendall(frame("job.submit", script=b"true", members=[{}], attributes=attributes))
    ids = [msgpack.unpackb(reply_on(link))["id"].replace("[]", "[1-1000000:3]")] * 10
    keep_asking(20, itertools.repeat(frame("job.delete", ids=ids)))


def send_scripts():
    noise = os.urandom(16 * MIB - 20)
    for number in itertools.count():
        with connect() as link:
            link.sendall(frame("job.submit", script=b"%20d" % number + noise, **HELD))


def come_and_go():
    while True:
        connect().close()


FLOODS = {
    "None": lambda: time.sleep(SECONDS * 10),
    "Listings, on 2,000 connections": list_jobs,
    "Accounting queries, on 2,000": read_accounting,
    "Submissions with new filters, on 500": vet_filters,
    "Deletions of 3 million subjobs, on 20": delete_subjobs,
    "Scripts of 16 MiB, hanging up after each": send_scripts,
    "Connecting and hanging up": come_and_go,
    "Submissions, on 2,000": submit,
}


def qsub_times(site, flood):
    """The median and the longest time of a qsub with a new filter, in ms."""
    (victim, other), numbers = ordinary_accounts(2), itertools.count(2)

    def qsub():
        options = ["-h", "-l", f"nfilter=ncpus < {next(numbers)}"]
        site.run("qsub", *options, "--", "true", user=victim.pw_uid)

    def as_another_user():
        os.chdir(site.folder / "home/run")
        become(other)
        flood()

    protocol.submit_all(
        site, [{"op": "job.submit", "script": b"true", **HELD}] * 400, victim.pw_uid
    )
    with in_background(as_another_user) as process:
        times, end = [], time.monotonic() + SECONDS
        while time.monotonic() < end:
            times.append(1000 * seconds(qsub))
            time.sleep(0.02)
        assert process.is_alive(), "the flood stopped"
    return statistics.median(times), max(times)


def measure(_):
    table = Table("Flood", "Another user's qsub, median ms", "Longest, ms")
    for name, flood in FLOODS.items():
        times = within(quiver_site("--node=n0:ncpus=1"), 20, qsub_times, flood)
        table.row(name, cell(times[0]), cell(times[1]))
