"""What the whole package shares: the cluster's definitions, the way to its server, and the log."""

import os
from typing import Any

from pbs import _native
from pbs._errors import BadAttributeValueError

Fields = dict[str, Any]


class Context:
    server = ""
    node = ""
    resource_types: dict[str, str] = {}
    resource_names: dict[str, str] = {}  # by their lower case
    server_socket: int | None = None  # None unless the server started this worker
    trial = False  # for `quiver hook try`
    depth = 0  # of the commands that a hook runs
    hook = ""  # the one that is running
    decided = False  # it has called accept() or reject()


context = Context()


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def log(text: str) -> None:
    for line in text.replace("\0", " ").splitlines():
        if context.trial:
            print(f"log: {line}")
        else:
            _native.log(f"{context.hook}: {line}".encode(errors="backslashreplace"))


def ask_server(op: str, **fields: Any) -> Fields:
    """Sends a request that only reads."""
    if context.server_socket is not None:
        reply = _native.call(context.server_socket, op, fields)
    else:
        fd = _native.connect()
        try:
            reply = _native.call(fd, op, fields)
        finally:
            os.close(fd)
    if "error" in reply:
        raise OSError(reply["text"])
    return reply


def require_writable(writable: bool, name: str) -> None:
    if not writable:
        raise BadAttributeValueError(f"attribute '{name}' is readonly")
    if context.decided:
        raise AssertionError(f"'{name}' cannot be set after accept() or reject()")
