"""Users who speak the protocol, which costs far less than a command for each request."""

import collections
import os
import select
import socket

import msgpack

AT_ONCE = 128
MOST_IDS = 1000
VARIABLES = b"PBS_O_HOME=/home/user\0PBS_O_PATH=/usr/bin:/bin\0PBS_O_WORKDIR=/home/user/project\0"

packer = msgpack.Packer()


def frame(message):
    body = packer.pack(message)
    return len(body).to_bytes(4) + body


class Link:
    def __init__(self, connected):
        self.socket, self.unread = connected, bytearray()

    def send(self, message):
        self.socket.sendall(frame(message))

    def receive(self):
        unread = self.unread
        while len(unread) < (end := 4 + int.from_bytes(unread[:4])):
            if not (more := self.socket.recv(1 << 16)):
                raise ConnectionError("the other side hung up")
            unread += more
        message = msgpack.unpackb(unread[4:end])
        del unread[:end]
        if "error" in message or message.get("failures"):
            raise ValueError(f"refused: {message}")
        return message


def connect(site, uid=0):
    """Only root can connect as another user than itself."""
    own, link = os.geteuid(), socket.socket(socket.AF_UNIX)
    try:
        os.seteuid(uid)
        link.connect(f"{site.folder}/home/run/server.sock")
    finally:
        os.seteuid(own)
    return Link(link)


def send_request(link, request):
    link.send({"version": 1, "token": os.urandom(16), **request})


def ask(site, request, uid=0):
    link = connect(site, uid)
    with link.socket:
        send_request(link, request)
        return link.receive()


def carry_out(site, tasks):
    """Each task is a uid, and a generator that yields requests and is sent their replies."""
    idle, busy, links, tasks = collections.defaultdict(list), {}, [], iter(tasks)

    def advance(link, uid, steps, reply):
        try:
            send_request(link, steps.send(reply))
            busy[link.socket.fileno()] = link, uid, steps
        except StopIteration:
            idle[uid].append(link)

    try:
        with select.epoll() as poll:
            while True:
                while len(busy) < AT_ONCE and (task := next(tasks, None)):
                    if not idle[task[0]]:
                        links.append(connect(site, task[0]))
                        poll.register(links[-1].socket, select.EPOLLIN)
                        idle[task[0]].append(links[-1])
                    advance(idle[task[0]].pop(), *task, None)
                if not busy:
                    return
                for descriptor, _ in poll.poll():
                    link, uid, steps = busy.pop(descriptor)
                    advance(link, uid, steps, link.receive())
    finally:
        for link in links:
            link.socket.close()


def submit_all(site, requests, uid):
    """Gives the jobs' ids, in the order of their numbers."""
    ids = []

    def steps(request):
        ids.append((yield request)["id"])

    carry_out(site, ((uid, steps(request)) for request in requests))
    return sorted(ids, key=lambda name: (len(name), name))


def member(select, walltime=3600, filters=(), **resources):
    resources |= {"select": select, "walltime": str(walltime)}
    return {"resources": resources, "filters": filters} if filters else {"resources": resources}


def submission(*members, script=b"#!/bin/sh\n./analyse\n", **attributes):
    """As qsub would send it."""
    return {
        "op": "job.submit",
        "script": script,
        "variables": VARIABLES,
        "submit_arguments": "job.sh",
        "attributes": {"Job_Name": "job.sh", "Submit_Directory": "/home/user/project"} | attributes,
        "members": members,
    }


def subjobs(array, indices):
    return [array.replace("[]", f"[{index}]") for index in indices]


def node_change(name, resource, value):
    changes = [{"name": f"resources_available.{resource}", "value": str(value)}]
    return {"op": "config.change", "verb": "set", "kind": "node", "name": name, "changes": changes}
