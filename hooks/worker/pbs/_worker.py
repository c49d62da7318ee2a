"""The worker's loop. common/proto/hooks.def describes its messages."""

import gc
import importlib
import io
import os
import resource
import sys
from collections.abc import Callable

from pbs import _native, _node_events, _server_events
from pbs._chain import Hook, Refusal, chain, log_traceback
from pbs._context import Fields, context, encode
from pbs._queuejob import queuejob

MEMORY_LIMIT = 1 << 30
RETIRE_AT_KB = 512 << 10
DEPTH_VARIABLE = "PBS_HOOK_DEPTH"
USUAL_IMPORTS = ("json", "subprocess")


def check_config(text: str) -> Fields:
    import json  # slow to load, and rarely needed

    try:
        json.loads(text)
    except (ValueError, RecursionError) as fault:
        raise Refusal(str(fault)) from None
    return {}


def check_syntax(task: Fields) -> Fields:
    if "config" in task:
        return check_config(task["config"])
    try:
        compile(encode(task["script"]), "<hook>", "exec")
    except SyntaxError as fault:
        raise Refusal(f"line {fault.lineno}: {fault.msg}") from None
    except (ValueError, RecursionError, MemoryError) as fault:
        raise Refusal(str(fault) or "it is nested too deeply") from None
    return {}


HANDLERS: dict[str, Callable[[Fields], Fields]] = {
    "compile": check_syntax,
    "queuejob": queuejob,
    "modifyjob": _server_events.modifyjob,
    "movejob": _server_events.movejob,
    "runjob": _server_events.runjob,
    "postqueuejob": _server_events.notice,
    "jobobit": _server_events.notice,
    "periodic": _server_events.periodic,
    "execjob_begin": _node_events.begin,
    "execjob_launch": _node_events.launch_task,
    "execjob_epilogue": _node_events.end,
    "execjob_end": _node_events.end,
    "exechost_startup": _node_events.host,
    "exechost_periodic": _node_events.host,
}


def set_up(message: Fields, socket: int) -> None:
    context.server = message["server"]
    context.resource_types = message["definitions"]
    context.resource_names = {name.lower(): name for name in context.resource_types}
    context.server_socket = socket if message.get("answers_queries") else None
    context.trial = message.get("trial", False)
    chain.hooks = [Hook(fields) for fields in message["hooks"]]


def perform(task: Fields) -> Fields:
    """A `text` in the answer is a rejection."""
    context.node = task.get("node", "")
    if context.depth != task.get("depth", 0) + 1:
        context.depth = task.get("depth", 0) + 1
        os.environ[DEPTH_VARIABLE] = str(context.depth)
    report: Fields = {}
    try:
        answer = HANDLERS[task["event"]](task)
    except Refusal as refusal:
        answer = {"text": refusal.text}
        report["broken"] = refusal.broken
    except Exception as fault:
        log_traceback(fault)
        answer = {"text": f"hook '{context.hook}' left a value that cannot be used: {fault!a}"}
        report["broken"] = context.hook
    finally:
        _native.disarm()
        report["passed"] = chain.event._passed if chain.event else []
        chain.event = None
    if not context.node:
        answer["report"] = report
    if "text" in answer:
        answer["error"] = _native.E_HOOK
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > RETIRE_AT_KB
    return answer | {"ask": task.get("ask", 0), "last": chain.worn or grown}


def limit_memory() -> None:
    """The limit is on growth, since AddressSanitizer has reserved terabytes by now."""
    with open("/proc/self/statm") as sizes:
        wanted = int(sizes.read().split()[5]) * resource.getpagesize() + MEMORY_LIMIT
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or wanted < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, hard))


def prepare_template() -> None:
    """Does once what each copy would do. A collection there would write to every shared page."""
    for name in USUAL_IMPORTS:
        importlib.import_module(name)
    gc.freeze()


def prepare_process() -> None:
    chain.pid = os.getpid()
    home, programs = _native.CONF["PBS_HOME"], _native.CONF["PBS_EXEC"]
    os.environ["PBS_CONF_FILE"] = f"{home}/pbs.conf"
    os.environ["PATH"] = f"{programs}/bin:{os.environ.get('PATH', os.defpath)}"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    limit_memory()
    chain.watch_signals()


def serve(socket: int) -> None:
    prepare_process()
    try:
        _native.send(socket, "ready", {})
        while True:
            message = _native.receive(socket)
            if message["op"] == "hooks":
                set_up(message, socket)
            else:
                _native.send(socket, "answer", perform(message))
    except ConnectionError:
        return
