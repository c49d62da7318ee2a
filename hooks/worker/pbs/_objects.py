"""The server, its queues, nodes and jobs. What an event does not bring is fetched on first use."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from pbs import _constants as constants
from pbs import _native
from pbs._context import Fields, ask_server, context, encode, log, require_writable
from pbs._errors import BadAttributeValueError, BadAttributeValueTypeError, UnsetAttributeNameError
from pbs._filters import hide_filters
from pbs._resources import exec_vnode, flatten, pbs_env, pbs_resource
from pbs._values import hold_types, pbs_int, to_text, wrapper_of

attributes_of = functools.cache(_native.attributes)

JOB_STATES = dict(zip("TQHWREXBMF", range(10), strict=True)) | {"S": constants.JOB_STATE_SUSPEND}
NODE_STATES = {
    "offline": constants.ND_OFFLINE,
    "down": constants.ND_DOWN,
    "job-busy": constants.ND_JOBBUSY,
    "job-exclusive": constants.ND_JOB_EXCLUSIVE,
    "resv-exclusive": constants.ND_RESV_EXCLUSIVE,
    "state-unknown": constants.ND_STATE_UNKNOWN,
    "maintenance": constants.ND_MAINTENANCE,
}
SHARINGS = {
    "default_shared": constants.ND_DEFAULT_SHARED,
    "default_excl": constants.ND_DEFAULT_EXCL,
    "ignore_excl": constants.ND_IGNORE_EXCL,
    "force_excl": constants.ND_FORCE_EXCL,
    "default_exclhost": constants.ND_DEFAULT_EXCLHOST,
    "force_exclhost": constants.ND_FORCE_EXCLHOST,
}

# OpenPBS has these. They read as None, and setting one is logged and does nothing.
FOREIGN_JOB_ATTRIBUTES = {
    "accounting_id",
    "alt_id",
    "block",
    "create_resv_from_job",
    "forward_x11_cookie",
    "forward_x11_port",
    "interactive",
    "no_stdio_sockets",
    "release_nodes_on_stageout",
    "resv",
    "run_count",
    "tolerate_node_failures",
}

# The server keeps these out of memory, so events do not carry them.
STORED_APART = ["Variable_List", "Submit_arguments", "executable", "argument_list"]


def as_one_range(indices: str) -> str:
    """OpenPBS has only FIRST-LAST[:STEP]. Hooks count subjobs by it, so the count stays true."""
    plain = re.fullmatch(r"\d+-\d+(:\d+)?", indices)
    measure = None if plain else _native.measure_range(encode(indices))
    return f"{measure[0]}-{sum(measure) - 1}" if measure else indices


# What Quiver may hold in a form that a hook written for OpenPBS could not read.
AS_IN_OPENPBS: dict[str, Callable[[Any], Any]] = {
    "Resource_List": lambda resources: hide_filters(resources)[0],
    "schedselect": lambda text: hide_filters({"select": text})[0]["select"],
    "array_indices_submitted": as_one_range,
}


class Object:
    """Attributes read by name, as None while they are unset."""

    _kind = ""
    _wrappers: dict[str, Callable[[Any], Any]] = {}

    _name: str
    _known: Fields | None
    _writable: bool
    _changes: dict[str, str]  # "" unsets
    _groups: dict[str, Any]

    def __init__(self, name: str, values: Fields | None = None, writable: bool = False) -> None:
        # Past __setattr__, since every submission pays for this.
        vars(self).update(_name=name, _known=values, _writable=writable, _changes={}, _groups={})

    def _fetch(self) -> Fields:
        return fetch_objects(self._kind, self._name).get(self._name, {})

    def _stored(self, name: str) -> Any:
        if self._known is None:
            self._known = self._fetch()
        return self._known.get(name)

    def _may_change(self, name: str) -> bool:
        return False

    def __getattr__(self, name: str) -> Any:
        rules = attributes_of(self._kind)
        if name not in rules:
            raise AttributeError(f"'_{self._kind}' object has no attribute '{name}'")
        if rules[name][0] == "resources" or name == "Variable_List":
            if name not in self._groups:
                group = pbs_env if name == "Variable_List" else pbs_resource
                self._groups[name] = group(self._stored(name) or {}, self._may_change(name))
            return self._groups[name]
        value = self._changes[name] if name in self._changes else self._stored(name)
        if value is None or value == "":
            return value
        return self._wrappers.get(name, wrapper_of(rules[name][0]))(flatten(value))

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            vars(self)[name] = value
        elif name in attributes_of(self._kind) or hasattr(type(self), name):
            self._set(name, value)
        else:
            raise UnsetAttributeNameError(f"{self._kind} attribute '{name}' not found")

    def _set(self, name: str, value: Any) -> None:
        require_writable(False, name)

    def _changes_in(self, group: str) -> dict[str, str]:
        return dict(self._groups[group]._changes) if group in self._groups else {}

    def __str__(self) -> str:
        return self._name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self) | str) and self._name == str(other)

    def __hash__(self) -> int:
        return hash(self._name)


class _queue(Object):
    _kind = "queue"
    _wrappers = {
        "queue_type": lambda text: pbs_int(
            constants.QTYPE_ROUTE if text == "Route" else constants.QTYPE_EXECUTION
        )
    }

    @property
    def name(self) -> str:
        return self._name

    def jobs(self) -> Iterator["_job"]:
        return fetch_jobs(queue=self._name)

    def job(self, job_id: str) -> "_job | None":
        job = find_job(job_id)
        return job if job and job.queue == self else None


def _sharing_name(value: Any) -> str:
    for name, number in SHARINGS.items():
        if value in (name, number):
            return name
    raise ValueError(f"sharing is one of ND_{', ND_'.join(SHARINGS).upper()}, not {value!r}")


class _vnode(Object):
    _kind = "node"
    _wrappers = {
        "queue": _queue,
        "sharing": lambda text: pbs_int(SHARINGS[text]),
        "state": lambda text: pbs_int(sum(NODE_STATES.get(word, 0) for word in text.split(","))),
    }

    @property
    def name(self) -> str:
        return self._name

    def _stored(self, name: str) -> Any:
        """A node hook must be able to set values while the server is away."""
        try:
            return super()._stored(name)
        except OSError:
            if not self._writable:
                raise
            return None

    def _may_change(self, name: str) -> bool:
        return self._writable and name in ("state", "comment", "sharing", "resources_available")

    def _set(self, name: str, value: Any) -> None:
        require_writable(self._may_change(name) and name != "resources_available", name)
        if name == "state":
            value = "offline" if int(value) & constants.ND_OFFLINE else "free"
        if name == "sharing" and value is not None:
            value = _sharing_name(value)
        self._changes[name] = "" if value is None else to_text("string", value)

    def _report(self) -> dict[str, str]:
        offered = self._changes_in("resources_available").items()
        return self._changes | {f"resources_available.{name}": text for name, text in offered}


class _job(Object):
    """One member of a job, which looks like an ordinary job."""

    _kind = "job"
    _wrappers = {
        "Hold_Types": hold_types,
        "exec_vnode": exec_vnode,
        "job_state": lambda letter: pbs_int(JOB_STATES[letter]),
        "queue": _queue,
    }
    _complete = True  # False while what is stored apart has yet to be fetched
    _rows: list[Fields] | None = None  # of its members, as `job.status` lists them
    _fixed: tuple[str, ...] = ()  # beyond those that nobody may set

    @property
    def id(self) -> str:
        return self._name

    @property
    def array_indices(self) -> str | None:
        """As they were submitted, which may be a list."""
        name = "array_indices_submitted"
        return self._changes.get(name, super()._stored(name)) or None

    @property
    def members(self) -> list["_job"]:
        if self._rows is None:
            rows = self._status(members=True, attributes=["job_state"]).get("members", [])
            self._rows = rows
        return [self._as_member(row) for row in self._rows or [] if row["state"] != "deleted"]

    def _as_member(self, row: Fields) -> "_job":
        own = {"queue": row["queue"], "Resource_List": row["Resource_List"]}
        own["job_set_member"] = row["member"] if self._stored("job_set") else None
        member = _job(self._name, (self._known or {}) | own)
        member._complete, member._rows = self._complete, self._rows
        return member

    def _status(self, **fields: Any) -> Fields:
        status: Fields = ask_server("job.status", ids=[self._name], any_history=True, **fields)
        return dict(status["jobs"][0]) if status["jobs"] else {}

    def _fetch(self) -> Fields:
        return dict(self._status().get("attributes", {}))

    def _stored(self, name: str) -> Any:
        if not self._complete and name in STORED_APART:
            apart = self._status(attributes=STORED_APART).get("attributes", {})
            self._known, self._complete = apart | (self._known or {}), True
        value = super()._stored(name)
        return AS_IN_OPENPBS[name](value) if value and name in AS_IN_OPENPBS else value

    def _may_change(self, name: str) -> bool:
        settable = name in ("Resource_List", "Variable_List", "queue")
        return (
            self._writable
            and name not in self._fixed
            and (settable or attributes_of("job")[name][1])
        )

    def __getattr__(self, name: str) -> Any:
        if name in FOREIGN_JOB_ATTRIBUTES and name not in attributes_of("job"):
            return None
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FOREIGN_JOB_ATTRIBUTES:
            require_writable(self._writable and name != "interactive", name)
            log(f"setting {name} has no effect in Quiver")
        else:
            super().__setattr__(name, value)

    def _set(self, name: str, value: Any) -> None:
        rule = attributes_of("job").get(name)
        single = rule is not None and rule[0] != "resources" and name != "Variable_List"
        require_writable(single and self._may_change(name), name)
        try:
            text = to_text(rule[0], value) if rule and value not in (None, "") else ""
        except ValueError as fault:
            raise BadAttributeValueTypeError(f"{name}: {fault}") from None
        try:
            self._changes[name] = text and _native.job_value(name, encode(text))
        except ValueError as fault:
            raise BadAttributeValueError(str(fault)) from None

    def _changed_attributes(self) -> dict[str, str]:
        return {
            name: text
            for name, text in self._changes.items()
            if name != "queue" and (not text or text != flatten(self._stored(name)))
        }

    def _changed_variables(self) -> dict[str, str | None]:
        return dict(self.Variable_List._changes()) if "Variable_List" in self._groups else {}

    def in_ms_mom(self) -> bool:
        """Whether this is the node that runs the job's script."""
        places = self.exec_vnode
        return places is not None and places.chunks[0].vnode_name == context.node


class _resv:
    """Has the attributes that `pbs_rstat -f` shows, in any letter case."""

    def __init__(self, status: Fields) -> None:
        self.resvid: str = status["id"]
        self._values = {name.lower(): value for name, value in status["attributes"].items()}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self._values.get(name.lower())
        return pbs_resource(value) if isinstance(value, dict) else value

    def __str__(self) -> str:
        return self.resvid


class _server(Object):
    _kind = "server"
    _wrappers = {"default_queue": _queue}

    @property
    def name(self) -> str:
        return self._name

    def queue(self, name: object) -> _queue | None:
        if "@" in str(name):
            raise AssertionError(f"'{name}' must be a queue's name alone")
        values = fetch_objects("queue", str(name)).get(str(name))
        return None if values is None else _queue(str(name), values)

    def vnode(self, name: object) -> _vnode | None:
        values = fetch_objects("node", str(name)).get(str(name))
        return None if values is None else _vnode(str(name), values)

    def job(self, job_id: object) -> _job | None:
        return find_job(str(job_id))

    def queues(self) -> Iterator[_queue]:
        return (_queue(*item) for item in fetch_objects("queue").items())

    def vnodes(self) -> Iterator[_vnode]:
        return (_vnode(*item) for item in fetch_objects("node").items())

    def jobs(self) -> Iterator[_job]:
        return fetch_jobs()

    def resv(self, resv_id: object) -> _resv | None:
        number = str(resv_id).partition(".")[0]
        return next((one for one in self.resvs() if one.resvid.partition(".")[0] == number), None)

    def resvs(self) -> Iterator[_resv]:
        return map(_resv, ask_server("reservation.status")["reservations"])

    def scheduler_restart_cycle(self) -> None:
        """The scheduler already starts a pass after every change."""


def fetch_objects(kind: str, *names: str) -> dict[str, Fields]:
    page = 250
    first = ask_server("config.list", kind=kind, names=list(names), most=page)
    found, rest = first["objects"], first.get("rest", [])
    for at in range(0, len(rest), page):
        found += ask_server("config.list", kind=kind, names=rest[at : at + page])["objects"]
    return {item["name"]: item["attributes"] for item in found if "error" not in item}


def job_from(status: Fields, kind: type[_job] = _job, writable: bool = False) -> _job:
    """From an item of `job.status` that lacks what is stored apart."""
    job = kind(status["id"], status["attributes"], writable)
    job._complete = False
    job._rows = status.get("members")
    return job


def fetch_jobs(**criteria: Any) -> Iterator[_job]:
    wanted = [name for name in attributes_of("job") if name not in STORED_APART]
    while True:
        page = ask_server("job.status", attributes=wanted, **criteria)
        yield from (job_from(status) for status in page["jobs"] if "error" not in status)
        if "cursor" not in page:
            return
        criteria["cursor"] = page["cursor"]


def find_job(job_id: str) -> _job | None:
    return next(fetch_jobs(ids=[job_id], any_history=True), None)
