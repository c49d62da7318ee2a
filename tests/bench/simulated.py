"""The real server, scheduler and database, with the simulated nodes of load.c."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess

from figures import attempt, wait_until
from meter import Meter
from protocol import Link, ask
from site_under_test import BUILD, quiver_site

ENDLESS = 1 << 60
MOST_JOINING = 40  # Joining takes a second handshake, which would double the time for many nodes.


class Cluster:
    def __init__(self, site, orders, secret, player):
        self.site, self.orders, self.secret = site, orders, secret
        self.player, self.meter = player, Meter(site, [player])
        self.numbers = itertools.count()
        self.nodes = 0

    def order(self, op, **fields):
        """Gives the counters. The answer to an order that ran out of time is passed over."""
        number = next(self.numbers)
        self.orders.send({"op": op, "number": number, **fields})
        while (counters := self.orders.receive())["number"] != number:
            pass
        return counters

    def count(self, counter):
        return self.order("count")[counter]

    def add_nodes(self, resources):
        """Each is a map of texts. The nodes are called n0, n1 and so on."""
        nodes = {f"n{number}": each for number, each in enumerate(resources, self.nodes)}
        if len(nodes) > MOST_JOINING:
            self.add_nodes(resources[:1])
            self.copy_last_node(dict(itertools.islice(nodes.items(), 1, None)))
            return
        hosts = [{"name": name, "secret": self.secret} for name in nodes]
        ask(self.site, {"op": "host.invite", "hosts": hosts, "lifetime": 3600})
        self.connect(nodes)

    def copy_last_node(self, nodes):
        """Its record says that it has joined, with the key that they all have."""
        self.change_database(f"""
            INSERT INTO quiver.object (key, record) SELECT ('node/n' || number)::bytea, record
            FROM quiver.object, generate_series({self.nodes}, {self.nodes + len(nodes) - 1}) number
            WHERE key = 'node/n{self.nodes - 1}' ORDER BY number""")
        self.connect(nodes, authority=f"{self.site.folder}/home/server_priv/authority.key")

    def connect(self, nodes, **fields):
        self.order("nodes", nodes=nodes, **fields)
        self.nodes += len(nodes)
        self.await_nodes()

    def change_database(self, statement):
        self.kill_server()
        self.site.sql(statement)
        self.site.quiver("up")
        self.meter.follow_restart()

    def await_nodes(self):
        wait_until(lambda: self.count("connected") == self.nodes, 0.005)

    def await_starts(self, count):
        """Until there have been that many in all."""
        wait_until(lambda: self.count("started") >= count, 0.002)

    def end(self, count=1):
        goal = self.count("ended") + count

        def is_done():
            counters = self.order("count")
            return counters["ended"] >= goal and not counters["unconfirmed_ends"]

        self.order("end", count=count)
        wait_until(is_done, 0.001)

    def waiting(self):
        """The jobs that are neither running nor over. An array is one."""
        (server,) = ask(self.site, {"op": "config.list", "kind": "server"})["objects"]
        counts = (pair.split(":") for pair in server["attributes"]["state_count"].split())
        return sum(int(count) for state, count in counts if state not in ("Running", "Exiting"))

    def kill_server(self):
        pid = self.site.pids()["server"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not os.path.exists(f"/proc/{pid}/fd/0"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def simulated_cluster():
    port, secret = free_port(), os.urandom(16).hex()
    ours, theirs = socket.socketpair()
    with (
        quiver_site("--node=head:ncpus=0:mem=0", f"--listen=127.0.0.1:{port}") as site,
        ours,
        theirs,
        subprocess.Popen([BUILD / "tests/load", str(port), secret], stdin=theirs) as player,
    ):
        theirs.close()
        with contextlib.ExitStack() as stack:
            stack.callback(player.kill)
            site.qmgr("set server mailer = /bin/true")
            cluster = Cluster(site, Link(ours), secret, player.pid)
            # A server that is in a long step would keep `quiver down` waiting.
            stack.callback(attempt, 10, cluster.kill_server)
            yield cluster
