"""Resource_List and its kin, and Variable_List."""

from collections.abc import Iterator
from typing import Any

from pbs._context import Fields, context, require_writable
from pbs._errors import (
    BadAttributeValueError,
    BadResourceValueError,
    BadResourceValueTypeError,
    UnsetResourceNameError,
)
from pbs._values import Checked, to_text, wrapper_of

FIXED_VARIABLES = {
    "PBS_ENVIRONMENT",
    "PBS_JOBDIR",
    "PBS_JOBID",
    "PBS_JOBNAME",
    "PBS_NODEFILE",
    "PBS_QUEUE",
    "TMPDIR",
}

# OpenPBS has these built in. Unless the site defines one, no job has it, and it reads as None.
FOREIGN_RESOURCES = {
    "accelerator",
    "accelerator_memory",
    "accelerator_model",
    "aoe",
    "eoe",
    "hbmem",
    "naccelerators",
    "nchunk",
}


def flatten(value: object) -> str:
    """The text of a value as the server lists it."""
    return ",".join(value) if isinstance(value, list) else str(value)


def type_of(name: str) -> str:
    return name if name in ("select", "place") else context.resource_types.get(name, "string")


class pbs_resource:
    """Not a dict: `in` says whether a resource is defined, and keys() which are set."""

    _values: Fields
    _changes: dict[str, str]  # "" unsets
    _writable: bool

    def __init__(self, values: Fields, writable: bool = False) -> None:
        vars(self).update(_values=dict(values), _changes={}, _writable=writable)

    def __getitem__(self, name: str) -> Any:
        name = context.resource_names.get(name.lower(), name)
        if name in self._values:
            text = flatten(self._values[name])  # "" if qalter is unsetting it
            return text and wrapper_of(type_of(name))(text)
        if name in context.resource_types or name in FOREIGN_RESOURCES:
            return None
        raise AttributeError(f"'pbs_resource' object has no attribute '{name}'")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __setitem__(self, written: str, value: object) -> None:
        name = context.resource_names.get(written.lower())
        if name is None:
            raise UnsetResourceNameError(f"resource attribute '{written}' not found")
        require_writable(self._writable, name)
        try:
            text = "" if value is None else to_text(type_of(name), value)
        except ValueError as fault:
            kind = BadResourceValueError if type_of(name) == "string" else BadResourceValueTypeError
            raise kind(f"{name}: {fault}") from None
        if text == flatten(self._values.get(name, "")):
            return
        self._changes[name] = self._values[name] = text
        if not text:
            del self._values[name]

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value

    def __contains__(self, name: str) -> bool:
        return name in context.resource_types

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        return list(self._values)

    def __repr__(self) -> str:
        return ",".join(f"{name}={flatten(value)}" for name, value in self._values.items())


class pbs_env(dict[str, Any]):
    """Variables, which may be set while they are iterated over. None drops one."""

    def __init__(self, values: Fields, writable: bool = False) -> None:
        super().__init__(values)
        self._first = values
        self._writable = writable

    def __setitem__(self, name: str, value: object) -> None:
        if value is not None and str(value) == self.get(name):
            return
        require_writable(self._writable and not self._is_fixed(name), name)
        try:
            if not to_text("string", name) or "=" in name:
                raise ValueError("it cannot be the name of a variable")
            super().__setitem__(name, None if value is None else to_text("string", value))
        except ValueError as fault:
            raise BadAttributeValueError(f"{name!r}: {fault}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> Any:
        return [name for name, _ in self.items()]

    def items(self) -> Any:
        return [(name, value) for name, value in super().items() if value is not None]

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.items())

    def _changes(self) -> dict[str, str | None]:
        """By comparison, since update() and pop() go past __setitem__."""
        now = {name: str(value) for name, value in self.items()}
        names = [*now, *(name for name in self._first if name not in now)]
        return {
            name: now.get(name)
            for name in names
            if now.get(name) != self._first.get(name)
            and self._writable
            and not self._is_fixed(name)
        }

    def _is_fixed(self, name: str) -> bool:
        return name.startswith("PBS_O_") or name in FIXED_VARIABLES


def split_variables(entries: list[str]) -> dict[str, str]:
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}


class vchunk:
    def __init__(self, text: str) -> None:
        self.vnode_name, *needs = text.strip("()").split(":")
        self.chunk_resources = pbs_resource(split_variables(needs))


class exec_vnode(Checked):
    @property
    def chunks(self) -> list[vchunk]:
        return [vchunk(part) for part in str(self).split("+")]
