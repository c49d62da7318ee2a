"""An event, and the hooks that run on it one after another."""

import faulthandler
import functools
import linecache
import os
import signal
import sys
import time
from types import CodeType
from typing import Any, NoReturn

import pbs
from pbs import _constants as constants
from pbs import _native
from pbs._context import Fields, context, encode, log
from pbs._errors import EventIncompatibleError

CONFIG_VARIABLE = "PBS_HOOK_CONFIG_FILE"


class Refusal(Exception):
    """Ends a chain. `broken` names a hook that failed instead of deciding."""

    def __init__(self, text: str, broken: str | None = None) -> None:
        super().__init__(text)
        self.text = text.replace("\0", " ").encode(errors="replace").decode()
        self.broken = broken


class Hook:
    def __init__(self, fields: Fields) -> None:
        self.name: str = fields["name"]
        self.events: list[str] = fields["events"]
        self.alarm: int = fields["alarm"]
        self.debug: bool = fields.get("debug", False)
        self.freq: int | None = fields.get("freq")
        self.script: str = fields["script"]
        self.config_file = self.config_path = None
        if "config" in fields:
            # In memory, so that nothing is left behind and no other account can read it.
            self.config_file = os.fdopen(os.memfd_create(self.name), "wb", buffering=0)
            self.config_file.write(encode(fields["config"]))
            self.config_path = f"/proc/{os.getpid()}/fd/{self.config_file.fileno()}"

    @functools.cached_property
    def code(self) -> CodeType:
        path = f"<hook {self.name}>"
        linecache.cache[path] = (0, None, self.script.splitlines(keepends=True), path)
        code: CodeType = compile(encode(self.script), path, "exec")
        return code

    def execute(self) -> None:
        exec(self.code, {"__name__": "builtins"})


class Event:
    hook_type = "site"
    user = "pbsadmin"

    def __init__(self, name: str, task: Fields, **members: Any) -> None:
        self._name = name
        self._ask: int = task.get("ask", 0)
        self._rejection: str | None = None
        self._exit: SystemExit | None = None
        self._passed: list[str] = []
        self.type: int = getattr(constants, name.upper())
        self.requestor: str = task.get("requestor", "pbs_mom" if context.node else "Server")
        self.requestor_host: str = task.get("requestor_host") or os.uname().nodename
        vars(self).update(members)

    def __getattr__(self, name: str) -> Any:
        raise EventIncompatibleError(f'"{name}" not found in this {self._name} event')

    def accept(self, ecode: int = 0) -> NoReturn:
        self._decide(None, ecode)

    def reject(self, emsg: object = "", ecode: int = 255) -> NoReturn:
        self._decide(str(emsg) or f"{self._name} request rejected by '{context.hook}'", ecode)

    def _decide(self, rejection: str | None, code: int) -> NoReturn:
        context.decided = True
        self._rejection = rejection
        self._exit = SystemExit(code)
        raise self._exit


class Chain:
    def __init__(self) -> None:
        self.hooks: list[Hook] = []
        self.event: Event | None = None
        self.running = self.alarmed = False
        self.worn = False  # the interpreter is in a state that no further hook should meet
        self.pid = 0  # of the process that runs hooks
        self.folder = os.open(".", os.O_PATH)

    def watch_signals(self) -> None:
        signal.signal(_native.ALARM_SIGNAL, self._on_alarm)
        # These say where a hook was even if Python never gets control back.
        faulthandler.enable(all_threads=False)
        faulthandler.register(_native.ALARM_SIGNAL, all_threads=False, chain=True)

    def _on_alarm(self, number: int, frame: object) -> None:
        if self.running:
            self.alarmed = True
            raise KeyboardInterrupt

    def run(self, event: Event, only: str | None = None) -> None:
        """Raises Refusal at the first hook that rejects or fails."""
        self.event = event
        for hook in self.hooks:
            if event._name in hook.events and only in (None, hook.name):
                self._run_hook(hook, event)

    def _run_hook(self, hook: Hook, event: Event) -> None:
        vars(event).update(hook_name=hook.name, alarm=hook.alarm, debug=hook.debug, freq=hook.freq)
        context.hook = hook.name
        if pbs.hook_config_filename != hook.config_path:
            pbs.hook_config_filename = hook.config_path
            os.environ.pop(CONFIG_VARIABLE, None)
            os.environ.update({CONFIG_VARIABLE: hook.config_path} if hook.config_path else {})
        began = time.monotonic()
        trouble = self._execute(hook, event)
        if hook.debug:
            verdict = trouble or ("rejected" if event._rejection else "accepted")
            log(f"{event._name}: {verdict} after {(time.monotonic() - began) * 1000:.1f} ms")
        if trouble:
            log(f"{event._name} hook '{hook.name}' {trouble}, request rejected")
            text = f"request rejected as filter hook '{hook.name}' {trouble}. Please inform Admin"
            raise Refusal(text, hook.name)
        event._passed.append(hook.name)
        if event._rejection is not None:
            if not context.trial:
                job = getattr(vars(event).get("job"), "id", "")
                asked = f"{event._name} of {job}" if job else event._name
                who = f"{event.requestor}@{event.requestor_host}"
                log(f"rejected {asked}, for {who}: {event._rejection}")
            raise Refusal(event._rejection)

    def _execute(self, hook: Hook, event: Event) -> str | None:
        """Says what went wrong, if anything did."""
        fault: BaseException | None = None
        self.alarmed = False
        _native.arm(event._ask, event._name, hook.name, hook.alarm)
        try:
            try:
                self.running = True
                hook.execute()
            finally:
                self.running = False
        except SystemExit as leaving:
            decided = leaving is event._exit or event._rejection is not None
            fault = leaving if leaving.code and not decided else None
        except BaseException as exception:
            fault = exception
        if os.getpid() != self.pid:  # the hook forked
            os._exit(0)
        context.decided = False
        os.fchdir(self.folder)
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        self.worn = self.worn or self.alarmed or isinstance(fault, MemoryError)
        if self.alarmed:
            return "got an alarm call"
        if fault is None:
            return None
        log_traceback(fault)
        return "encountered an exception"


def log_traceback(fault: BaseException) -> None:
    import traceback  # slow to load, and rarely needed

    report = traceback.TracebackException.from_exception(fault)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<pbs")]
    log("".join(report.format()))


chain = Chain()
