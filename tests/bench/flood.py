"""How long one user's qsub takes while another user floods the server."""

import contextlib
import itertools
import multiprocessing
import os
import selectors
import socket
import statistics
import struct
import time

import msgpack

from site_under_test import ordinary_accounts, quiver_site, seconds

MIB = 1 << 20
SECONDS = 5
HELD = {"members": [{}], "attributes": {"Hold_Types": "u"}}


def frame(op, **fields):
    body = msgpack.packb({"op": op, "version": 1, **fields})
    return struct.pack(">I", len(body)) + body


def connect():
    link = socket.socket(socket.AF_UNIX)
    link.connect("server.sock")
    return link


def reply_on(link):
    with link.makefile("rb") as replies:
        (size,) = struct.unpack(">I", replies.read(4))
        return replies.read(size)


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


@contextlib.contextmanager
def flooding(site, flood):
    def as_another_user():
        os.chdir(site.folder / "home/run")
        os.setuid(ordinary_accounts(2)[1].pw_uid)
        flood()

    process = multiprocessing.Process(target=as_another_user)
    process.start()
    try:
        yield
        assert process.is_alive(), "the flood stopped"
    finally:
        process.kill()
        process.join()


def measure():
    """For each flood, the median and the longest time of a qsub with a new filter, in ms."""
    victim, numbers, figures = ordinary_accounts(2)[0], itertools.count(), {}

    def qsub():
        options = ["-h", "-l", f"nfilter=ncpus > {next(numbers)}"]
        site.run("qsub", *options, "--", "true", user=victim.pw_uid)

    for name, flood in FLOODS.items():
        with quiver_site("n0:ncpus=1") as site:
            for _ in range(400):
                qsub()
            with flooding(site, flood):
                times, end = [], time.monotonic() + SECONDS
                while time.monotonic() < end:
                    times.append(1000 * seconds(qsub))
                    time.sleep(0.02)
        figures[name] = statistics.median(times), max(times)
    return figures
