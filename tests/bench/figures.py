"""Time limits on measurements, and the tables that they are printed in."""

import contextlib
import operator
import signal
import statistics
import sys
import time
from dataclasses import dataclass
from types import SimpleNamespace

limits = SimpleNamespace(factor=1.0)


class Overdue(Exception):
    pass


@dataclass
class Missing:
    """Stands for a figure that could not be had, and for all that is worked out from it."""

    why: str

    def same(self, _):
        return self

    __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = same
    __getitem__ = same


def above_zero(difference):
    """A difference that noise has swallowed must not pass for a good figure."""
    return difference if difference > 0 else Missing("too small to tell")


def say(text):
    print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def time_limit(limit):
    """Raises Overdue in the body. A limit inside another one postpones that."""

    def expire(*_):
        raise Overdue

    signal.signal(signal.SIGALRM, expire)
    began, (outer, _) = time.monotonic(), signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, outer and max(outer - time.monotonic() + began, 1e-3))


def attempt(limit, action, *arguments):
    """What the action gives, or Missing if it fails or takes more seconds than the limit."""
    limit *= limits.factor
    try:
        with time_limit(limit):
            return action(*arguments)
    except Overdue:
        return Missing(f"over {limit:g} s")
    except Exception as error:
        say(f"bench: {error!r:.500}")
        return Missing("failed")


def within(system, limit, action, *arguments):
    """An attempt on a system that is brought up and taken down outside the limit."""
    with contextlib.ExitStack() as stack:
        entered = attempt(60, stack.enter_context, system)
        if isinstance(entered, Missing):
            return entered
        return attempt(limit, action, entered, *arguments)


def gather(limit, figures, names):
    """The figures that a generator yields within the limit, by name. The rest are Missing."""
    found = []
    rest = attempt(limit, found.extend, figures)
    figures.close()
    return dict.fromkeys(names, rest) | dict(zip(names, found, strict=False))


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def median_ms(action, times):
    return 1000 * statistics.median(seconds(action) for _ in range(times))


def wait_until(condition, pause=0.01):
    while not condition():
        time.sleep(pause)


def cell(value, unit=""):
    if isinstance(value, Missing):
        return value.why
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{digits}{unit}"


def judged(value, side, bound, unit=" ×"):
    """The cells for a figure, its target and whether it is met."""
    holds = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}[side]
    met = not isinstance(value, Missing) and holds(value, bound)
    return cell(value, unit), f"{side} {bound:,}{unit}", "yes" if met else "**no**"


class Table:
    """In Markdown. Each row is printed as soon as it is known."""

    def __init__(self, *headings):
        self.width = len(headings)
        print()
        self.row(*headings)
        self.row(*["---"] * self.width)

    def row(self, *cells):
        print("| " + " | ".join([*cells, *[""] * (self.width - len(cells))]) + " |", flush=True)
