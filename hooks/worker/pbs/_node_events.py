"""The events of a node. A task runs several in turn, on one job and one node.

What hooks ask of the server is in the answer's `report`, which counts also after a rejection.
"""

from typing import Any

from pbs._chain import Event, Refusal, chain
from pbs._context import Fields, context, require_writable
from pbs._objects import _job, _vnode
from pbs._resources import pbs_env, pbs_resource, split_variables
from pbs._values import to_text


class Environment(pbs_env):
    """What the program starts with. Unlike in a Variable_List, any of it may change."""

    def _is_fixed(self, name: str) -> bool:
        return False


class NodeJob(_job):
    _action: str | None = None

    def _may_change(self, name: str) -> bool:
        return name == "resources_used" or (self._writable and name == "Variable_List")

    def delete(self) -> None:
        require_writable(True, "delete")
        self._action = "delete"

    def rerun(self) -> None:
        require_writable(True, "rerun")
        self._action = "rerun"

    def _report(self, key: Fields) -> Fields:
        fields = {"action": self._action, "used": self._changes_in("resources_used")}
        return {name: key[name] for name in ("job", "index", "run")} | fields


class Visit:
    """Gathers what the hooks of one task come to."""

    def __init__(self, task: Fields) -> None:
        self.task = task
        self.node = _vnode(context.node, writable=True)
        self.report: Fields = {"passed": []}
        self.answer: Fields = {"report": self.report}

    def run(self, name: str, **members: Any) -> Event | None:
        """Gives None after a rejection."""
        nodes = {context.node: self.node}
        event = Event(name, self.task, vnode_list=nodes, vnode_list_fail={}, **members)
        try:
            chain.run(event, only=self.task.get("hook"))
            return event
        except Refusal as refusal:
            if "text" not in self.answer:
                self.answer.update(text=refusal.text, event=name)
                self.report["broken"] = refusal.broken
            return None
        finally:
            self.report["passed"] += event._passed

    def close(self, *jobs: tuple[NodeJob, Fields]) -> Fields:
        self.report["node"] = self.node._report()
        reports = (job._report(key) for job, key in jobs)
        self.report["runs"] = [run for run in reports if run["action"] or run["used"]]
        self.answer["action"] = jobs[0][0]._action if "order" in self.task else None
        return self.answer


def job_of(task: Fields, writable: bool) -> NodeJob:
    """A job that started before there were hooks for it came without its attributes."""
    order = task["order"]
    variables = split_variables(order["variables"].decode(errors="surrogateescape").split("\0"))
    job = NodeJob(
        order["id"], order.get("for_hooks", {}).get("job", {}).get("attributes"), writable
    )
    job._groups["Variable_List"] = pbs_env(variables, writable)
    return job


def launch(visit: Visit, job: NodeJob) -> None:
    task = visit.task
    env = Environment(split_variables(task["environment"]) | job._changed_variables(), True)
    program = {"progname": task["progname"], "argv": list(task["argv"])}
    event = visit.run("execjob_launch", job=job, env=env, **program)
    if not event:
        return
    visit.answer["variables"] = job._changed_variables() | env._changes()
    argv = [to_text("string", word) for word in event.argv]
    if (event.progname, argv) != (task["progname"], task["argv"]):
        visit.answer.update(progname=to_text("string", event.progname), argv=argv)


def begin(task: Fields) -> Fields:
    visit, job = Visit(task), job_of(task, writable=True)
    if all(visit.run(name, job=job) for name in ("execjob_begin", "execjob_prologue")):
        visit.answer["variables"] = job._changed_variables()
        if "progname" in task and not job._action:
            launch(visit, job)
    return visit.close((job, task["order"]))


def launch_task(task: Fields) -> Fields:
    visit, job = Visit(task), job_of(task, writable=True)
    launch(visit, job)
    return visit.close((job, task["order"]))


def end(task: Fields) -> Fields:
    visit, job = Visit(task), job_of(task, writable=False)
    if "exit_status" in task:
        job._changes["Exit_status"] = str(task["exit_status"])
        job._groups["resources_used"] = used_resources(task.get("usage", {}))
    visit.run(task["event"], job=job)
    return visit.close((job, task["order"]))


def used_resources(usage: dict[str, int]) -> pbs_resource:
    sizes = {name: f"{usage[name] // 1024}kb" for name in ("mem", "vmem") if name in usage}
    return pbs_resource(usage | sizes, writable=True)


def host(task: Fields) -> Fields:
    visit = Visit(task)
    jobs = [(NodeJob(job_id(key)), key) for key in task["runs"]]
    visit.run(task["event"], job_list={job.id: job for job, _ in jobs})
    return visit.close(*jobs)


def job_id(key: Fields) -> str:
    index = f"[{key['index']}]" if key["index"] >= 0 else ""
    return f"{key['job']}{index}.{context.server}"
