"""Speaks docs/protocol.md where a test must say what no real command or agent would."""

import contextlib
import struct

import msgpack

from hosts import PORT


def frame(op, **fields):
    body = msgpack.packb({"op": op, "version": 1, **fields})
    return struct.pack(">I", len(body)) + body


class Agent:
    """Says hello as a node's agent. It sends no beats of its own, so keep it talking."""

    def __init__(self, incoming, outgoing, node, **hello):
        self.incoming, self.outgoing = incoming, outgoing
        self.heard = []
        self.last_stream = -1
        required = {"boot_id": "", "uptime_ms": 0, "resources": {}, "runs": []}
        self.send("agent.hello", node=node, **required | hello)
        assert "epoch" in self.expect("welcome")

    def send(self, op, **fields):
        self.outgoing.write(frame(op, **fields))
        self.outgoing.flush()

    def expect(self, op, **fields):
        """Gives the next such message. Those before it go to `heard`."""
        while header := self.incoming.read(4):
            message = msgpack.unpackb(self.incoming.read(*struct.unpack(">I", header)))
            if message["op"] == op and fields.items() <= message.items():
                return message
            self.heard.append(message)
        raise AssertionError(f"the server hung up before {op}")

    def settle(self):
        """Returns when the server has dealt with all that was sent."""
        self.send("lease.ask", left=0)
        self.expect("lease.grant")

    def relay(self, header, op, **fields):
        """Passes on a request of the user whom `header` describes, and gives the reply."""
        self.last_stream += 2
        self.send("stream.open", stream=self.last_stream, header=header)
        self.send("stream.data", stream=self.last_stream, data=frame(op, **fields))
        reply = b""
        while len(reply) < 4 + int.from_bytes(reply[:4], "big"):
            reply += self.expect("stream.data", stream=self.last_stream)["data"]
        return msgpack.unpackb(reply[4:])


def tls_command(site, certified):
    """`certified` is a folder with a host's key and certificate, or None."""
    command = ["openssl", "s_client", "-quiet", "-connect", f"{site.head.address}:{PORT}"]
    if certified:
        command += ["-cert", certified / "host.crt", "-key", certified / "host.key"]
    return command


@contextlib.contextmanager
def certified_agent(site, host, **hello):
    """Takes the place of a joined host's agent, with its certificate."""
    host.down()
    with host.spawn(*tls_command(site, host.home / "host_priv"), user="root", text=False) as tls:
        try:
            yield Agent(tls.stdout, tls.stdin, host.name, host=host.host, **hello)
        finally:
            tls.kill()
