"""The types of attributes and resources. Each prints as the text that the server takes."""

import functools
import math
from collections.abc import Callable
from typing import Any

from pbs import _native
from pbs._context import encode
from pbs._errors import BadAttributeValueError, BadResourceValueError

UNITS = "bkmgtp"


class pbs_int(int):
    pass


class pbs_float(float):
    pass


class pbs_str(str):
    pass


class pbs_bool(int):
    def __new__(cls, value: object) -> "pbs_bool":
        return super().__new__(cls, _native.parse("boolean", str(value))[0])


class duration(int):
    """Seconds, which print as they were written."""

    _text: str

    def __new__(cls, value: object) -> "duration":
        text = str(int(value) if isinstance(value, float) else value)
        try:
            self = super().__new__(cls, _native.parse("duration", text)[0])
        except ValueError as fault:
            raise BadResourceValueError(str(fault)) from None
        self._text = text
        return self

    def __repr__(self) -> str:
        return self._text

    __str__ = __repr__


@functools.total_ordering
class size:
    def __init__(self, value: object) -> None:
        text = f"{int(value)}b" if isinstance(value, int | float) else str(value)
        try:
            self._bytes, self._text = _native.parse("size", text)
        except ValueError:
            raise TypeError(f"{value}: bad value for _size") from None

    def __repr__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __eq__(self, other: object) -> bool:
        return self._bytes == (other._bytes if isinstance(other, size) else other)

    def __lt__(self, other: "size | int") -> bool:
        return self._bytes < (other._bytes if isinstance(other, size) else other)

    def __add__(self, other: "size | int") -> "size":
        return self._combine(size(other), 1)

    __radd__ = __add__

    def __sub__(self, other: "size | int") -> "size":
        return self._combine(size(other), -1)

    def _unit(self) -> int:
        return max(UNITS.find(self._text.lstrip("0123456789")[:1] or "b"), 0)

    def _combine(self, other: "size", sign: int) -> "size":
        """In the smaller unit, but bytes beside a larger unit count as kb."""
        total = self._bytes + sign * other._bytes
        if total < 0:
            raise ArithmeticError("expression evaluates to negative _size value")
        units = self._unit(), other._unit()
        unit = max(min(units), 1) if any(units) else 0
        return size(f"{-(-total // 1024**unit)}{UNITS[unit] if unit else ''}b")


def size_to_kbytes(value: size) -> int:
    return -(-size(value)._bytes // 1024)


class Checked:
    """A checked text that is not a str, and is always true."""

    def __init__(self, value: object) -> None:
        self._text = str(value)
        try:
            self._check()
        except ValueError as fault:
            raise BadResourceValueError(str(fault)) from None

    def _check(self) -> None:
        pass

    def __repr__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checked | str) and self._text == str(other)

    def __contains__(self, text: str) -> bool:
        return text in self._text


class select(Checked):
    def _check(self) -> None:
        _native.split_select(encode(self._text))

    def increment_chunks(self, increment: int | str | dict[int, int | str]) -> "select":
        """Adds a number or a percentage to each count. The very first chunk is not multiplied."""
        parts = []
        for index, (part, _) in enumerate(_native.split_select(encode(self._text))):
            written, colon, needs = part.partition(":")
            step = str(increment.get(index, 0) if isinstance(increment, dict) else increment)
            count = int(written)
            growing = count - 1 if index == 0 else count
            if step.endswith("%"):
                count += math.ceil(growing * float(step[:-1]) / 100)
            elif growing:
                count += int(step)
            parts.append(f"{count}{colon}{needs}")
        return select("+".join(parts))


class place(Checked):
    def _check(self) -> None:
        _native.check_place(self._text)


class hold_types(Checked):
    def _check(self) -> None:
        try:
            _native.job_value("Hold_Types", encode(self._text))
        except ValueError as fault:
            raise BadAttributeValueError(str(fault)) from None

    def __add__(self, other: object) -> "hold_types":
        letters = dict.fromkeys(f"{self}{hold_types(other)}".replace("n", ""))
        return hold_types("".join(letters) or "n")

    def __sub__(self, other: object) -> "hold_types":
        return hold_types("".join(c for c in self._text if c not in str(other)) or "n")


def wrapper_of(type_name: str) -> Callable[[Any], Any]:
    return WRAPPERS.get(type_name, pbs_str)


def to_text(type_name: str, value: object) -> str:
    """Raises ValueError if the value is not of the type."""
    if type_name == "long" and isinstance(value, int | float):
        return str(int(value))
    if type_name == "boolean":
        return str(bool(pbs_bool(value)))
    try:
        text = str(WRAPPERS[type_name](value) if type_name in WRAPPERS else value)
    except TypeError as fault:
        raise ValueError(str(fault)) from None
    if b"\0" in encode(text):
        raise ValueError("a text cannot hold a NUL")
    return text


WRAPPERS: dict[str, Callable[[Any], Any]] = {
    "long": pbs_int,
    "float": pbs_float,
    "boolean": pbs_bool,
    "size": size,
    "duration": duration,
    "select": select,
    "place": place,
}
