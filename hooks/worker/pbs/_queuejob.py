"""queuejob: the chain runs once for each new member, and hooks may add more."""

from typing import Any

from pbs._chain import Event, Refusal, chain
from pbs._context import Fields, context, require_writable
from pbs._filters import hide_filters, restore_filters
from pbs._objects import _job, attributes_of, job_from
from pbs._resources import pbs_env, pbs_resource, split_variables
from pbs._values import duration, hold_types

MAX_MEMBERS = 256

# What qsub sends in OpenPBS even if the user said nothing.
DEFAULTS: Fields = {"Hold_Types": "n"} | {
    name: rule[2] for name, rule in attributes_of("job").items() if rule[2] and name != "project"
}


class Submission:
    def __init__(self, task: Fields) -> None:
        self.task = task
        self.attributes = DEFAULTS | {"Submit_arguments": task.get("submit_arguments")}
        self.earlier: list[_job] = []
        if "job" in task:
            self._take_up_set(task["job"])
        else:
            self.attributes |= task["attributes"]
        self.members: list[NewMember] = []
        for index in range(len(task["members"])):
            self.members.append(NewMember(self, index))

    def _take_up_set(self, status: Fields) -> None:
        """New members of an existing job show the attributes that they will have."""
        rules = attributes_of("job")
        self.attributes |= {n: value for n, value in status["attributes"].items() if rules[n][1]}
        self.attributes["Hold_Types"] = self.task["attributes"].get("Hold_Types", "n")
        self.attributes["job_set"] = status["id"]
        if self.task.get("replaces"):
            changes = self.task["attributes"].items()
            self.attributes |= {name: text or None for name, text in changes}
        else:
            self.earlier = job_from(status).members

    def variables(self) -> Fields:
        return split_variables(self.task["variables"].decode(errors="surrogateescape").split("\0"))


class NewMember(_job):
    _submission: Submission
    _origin: int  # among the members that the server sent
    _filters: list[str | None]
    _number: int
    _generated: bool
    _is_copy = False
    _after: int | None = None

    def __init__(self, submission: Submission, origin: int, queue: str | None = None) -> None:
        draft = submission.task["members"][origin]
        resources, filters = hide_filters(draft["resources"])
        own = {"queue": queue or draft.get("queue", ""), "Resource_List": resources}
        super().__init__("", submission.attributes | own, writable=True)
        vars(self).update(
            _submission=submission,
            _origin=origin,
            _filters=filters,
            _number=submission.task["next_member"] + len(submission.members),
            _generated=draft["generated"],
        )

    def _stored(self, name: str) -> Any:
        if name == "Variable_List":
            own = self._submission.task["members"][self._origin].get("variables", {})
            return self._submission.variables() | dict(own)
        if name == "job_set_member":
            in_set = len(self._submission.members) > 1 or "job" in self._submission.task
            return self._number if in_set else None
        return super()._stored(name)

    @property
    def is_copy(self) -> bool:
        return self._is_copy

    @property
    def members(self) -> list[_job]:
        return self._submission.earlier + [other._view() for other in self._submission.members]

    def _view(self) -> _job:
        own = {
            "Resource_List": self.Resource_List._values,
            "job_set_member": self.job_set_member,
        }
        view = _job("", (self._known or {}) | self._changes | own)
        view._groups["Variable_List"] = pbs_env(dict(self.Variable_List.items()))
        return view

    def add_member(self, queue: object = None, after: object = None, **resources: object) -> None:
        """Adds a copy of this member, as it now stands, with these changes."""
        require_writable(True, "members")
        if self._is_copy:
            return
        if len(self._submission.members) >= MAX_MEMBERS:
            raise ValueError(f"a set may have at most {MAX_MEMBERS} members")
        copy = NewMember(self._submission, self._origin)
        copy._is_copy = copy._generated = True
        copy._after = None if after is None else int(duration(after))
        copy.queue = self.queue if queue is None else queue
        listed: pbs_resource = copy.Resource_List
        for name, value in (self._changes_in("Resource_List") | resources).items():
            listed[name] = None if value == "" else value
        copy.Variable_List.update(self._changed_variables())
        self._submission.members.append(copy)

    def _verdict(self) -> Fields:
        """How it differs from the member that the server sent."""
        try:
            resources = restore_filters(self._changes_in("Resource_List"), self._filters)
        except Refusal as refusal:
            raise name_member(refusal, self.job_set_member) from None
        changes = {"resources": resources, "variables": self._changed_variables()}
        verdict: Fields = {name: value for name, value in changes.items() if value}
        if "queue" in self._changes:
            name, _, server = self._changes["queue"].partition("@")
            verdict["queue"] = name if server in ("", context.server) else self._changes["queue"]
        if self._after is not None:
            verdict["after"] = self._after
        return verdict | {
            "from": self._origin,
            "generated": self._generated,
            "added": self._is_copy,
        }


def merge_attributes(merged: dict[str, str], job: _job) -> None:
    """Attributes belong to the set: the first member to change one decides, but holds add up."""
    for name, text in job._changed_attributes().items():
        if name == "Hold_Types" and name in merged:
            merged[name] = str(hold_types(merged[name] or "n") + (text or "n"))
        merged.setdefault(name, text)


def name_member(refusal: Refusal, number: int | None) -> Refusal:
    first, newline, rest = refusal.text.partition("\n")
    label = f" (member {number})" if number else ""
    return Refusal(f"{first}{label}{newline}{rest}", refusal.broken)


def keep_to_set(attributes: dict[str, str]) -> dict[str, str]:
    """A job that exists keeps its own attributes, as it does against the user's options."""
    for name in ("Account_Name", "project"):
        if name in attributes:
            raise Refusal(f"a hook gives the new member another {name} than the set has")
    return {name: text for name, text in attributes.items() if name == "Hold_Types" and text}


def try_at_entrance(submission: Submission, member: NewMember) -> None:
    """A job in a user's reservation must also pass in the queue that the reservation went to."""
    task = submission.task
    entrance = task["members"][member._origin].get("entrance")
    if entrance and not member._is_copy:
        trial = NewMember(submission, member._origin, entrance)
        trial._number = member._number
        known = len(submission.members)
        chain.run(Event("queuejob", task, job=trial, dry_run=True))
        del submission.members[known:]


def queuejob(task: Fields) -> Fields:
    submission = Submission(task)
    several = len(submission.members) > 1
    accepted: list[NewMember] = []
    dropped: list[Refusal] = []
    for member in submission.members:  # which grows meanwhile
        known = len(submission.members)
        try:
            try_at_entrance(submission, member)
            chain.run(Event("queuejob", task, job=member, dry_run=task["dry_run"]))
            accepted.append(member)
        except Refusal as refusal:
            named = name_member(refusal, member._number if several or member._is_copy else None)
            if refusal.broken or not member._generated:
                raise named from None
            del submission.members[known:]
            dropped.append(named)
    if not accepted:
        raise dropped[0]
    if not dropped and not any(one._changes or one._groups or one._is_copy for one in accepted):
        return {}
    attributes: dict[str, str] = {}
    for member in accepted:
        merge_attributes(attributes, member)
    if "job" in task:
        attributes = keep_to_set(attributes)
    return {
        "attributes": {name: text for name, text in attributes.items() if text},
        "unset": [name for name, text in attributes.items() if not text],
        "members": [member._verdict() for member in accepted],
        "warnings": [f"left out by a hook: {refusal.text}" for refusal in dropped],
    }
