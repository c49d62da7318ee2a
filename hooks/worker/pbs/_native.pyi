"""What native.c provides. A check that fails raises ValueError, and a broken link OSError."""

from typing import Any

CONF: dict[str, str]
ALARM_SIGNAL: int
E_HOOK: int

def send(fd: int, op: str, fields: dict[str, Any], /) -> None: ...
def receive(fd: int, /) -> dict[str, Any]:
    """The `definitions` of `hooks` become the type of each resource, built-in ones too."""

def call(fd: int, op: str, fields: dict[str, Any], /) -> dict[str, Any]:
    """Both in one step, which neither an alarm nor another thread can come between."""

def connect() -> int:
    """A new connection to the server."""

def log(line: bytes, /) -> None: ...
def arm(ask: int, event: str, hook: str, alarm: int, /) -> None: ...
def disarm() -> None: ...
def parse(type_name: str, text: str, /) -> tuple[int, str]:
    """A value's amount and its canonical text."""

def attributes(kind: str, /) -> dict[str, tuple[str, bool, str | None]]:
    """For each its type, whether anyone may set it, and its value while it is unset."""

def job_value(attribute: str, text: bytes, /) -> str:
    """The canonical text."""

def check_place(text: str, /) -> None: ...
def split_select(text: bytes, /) -> list[tuple[str, str | None]]:
    """Each part without its filter, and the filter."""

def measure_range(text: bytes, /) -> tuple[int, int] | None:
    """The first of an array's indices and how many there are, unless the text is malformed."""
