"""Measures what job sets do for two public traces, and rewrites the figures of the manual.

usage: ./run study FOLDER, where FOLDER holds the traces that docs/simulating.md names.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
PAGE = SOURCE / "docs/simulating.md"
PLOT = SOURCE / "docs/simulating.svg"
PERCENTS = (0, 25, 50, 100)
COLOURS = {"order": "#d55e00", "earliest_finish": "#0072b2"}
SEEDS = 10

WIDTH, HEIGHT = 860, 400
PANEL_WIDTH, PANEL_STEP, LEFT, TOP, BOTTOM = 340, 420, 70, 70, 310
LOWEST, HIGHEST = 40, 120


@dataclass(frozen=True)
class Trace:
    title: str
    file: str
    nodes: tuple[str, ...]


TRACES = (
    Trace(
        "MetaCentrum",
        "metacentrum-2013.swf.gz",
        (
            "20*zewura:ncpus=80:mem=505gb:cl_zewura=true",
            "48*zegox:ncpus=12:mem=90gb:cl_zegox=true",
        ),
    ),
    Trace("HPC2N", "hpc2n.swf", ("120*n:ncpus=2",)),
)


@dataclass(frozen=True)
class Group:
    """Mean turnarounds, in seconds."""

    turnaround: float
    if_all_rigid: float
    floor: float

    @property
    def percent(self) -> float:
        return 100 * self.turnaround / self.if_all_rigid


@dataclass(frozen=True)
class Run:
    percent: int
    pick: str
    groups: dict[str, Group]
    utilisation: float


def read_run(run: dict[str, Any]) -> Run:
    groups = {
        name: Group(it["turnaround"], it["if_all_rigid"]["turnaround"], it["turnaround_floor"])
        for name in ("flexible", "rigid", "all")
        if (it := run[name])
    }
    return Run(round(run["flexible_percent"]), run["pick"], groups, run["all"]["utilisation"])


def simulate(folder: Path, trace: Trace) -> list[Run]:
    command = [
        *(str(SOURCE / "build/bin/quiver"), "simulate", str(folder / trace.file), "--json"),
        *(f"--node={node}" for node in trace.nodes),
        f"--flexible={','.join(map(str, PERCENTS))}",
        f"--pick={','.join(COLOURS)}",
        f"--repeats={SEEDS}",
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return [read_run(run) for run in json.loads(done.stdout)["runs"]]


def cell(run: Run, name: str) -> str:
    if name not in run.groups:
        return ""
    group = run.groups[name]
    hours = f"{group.turnaround / 3600:.2f} h"
    return f"{hours} ({group.percent - 100:+.1f}%)" if run.percent else hours


def table(results: dict[Trace, list[Run]]) -> str:
    rows = [
        "| Trace | Flexible | `job_set_pick` | Flexible jobs | Their floor | Rigid jobs | All jobs "
        "| Utilisation |",
        "|---|--:|---|--:|--:|--:|--:|--:|",
    ]
    for trace, runs in results.items():
        for run in runs:
            flexible = run.groups.get("flexible")
            cells = [
                trace.title if run is runs[0] else "",
                f"{run.percent}%",
                f"`{run.pick}`" if run.percent else "either",
                cell(run, "flexible"),
                f"{flexible.floor / flexible.if_all_rigid - 1:+.1%}" if flexible else "",
                cell(run, "rigid"),
                cell(run, "all"),
                f"{run.utilisation:.1%}",
            ]
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{words}</text>'


def line(points: list[tuple[float, float]], colour: str, style: str = "") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'


def series(points: list[tuple[float, float]], pick: str, group: str) -> list[str]:
    colour, rigid = COLOURS[pick], group == "rigid"
    style = 'stroke-width="2"' + (' stroke-dasharray="5 4"' if rigid else "")
    paint = f'fill="{"white" if rigid else colour}" stroke="{colour}"'
    dots = [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" {paint}/>' for x, y in points]
    return [line(points, colour, style), *dots]


def panel(left: float, title: str, runs: list[Run]) -> list[str]:
    def at(share: float, percent: float) -> tuple[float, float]:
        height = (percent - LOWEST) / (HIGHEST - LOWEST)
        return left + PANEL_WIDTH * share / 100, BOTTOM - (BOTTOM - TOP) * height

    parts = [text(left, TOP - 12, title, "start", 'font-weight="bold"')]
    for level in range(LOWEST, HIGHEST + 1, 10):
        parts.append(line([at(0, level), at(100, level)], "#555" if level == 100 else "#e4e4e4"))
        parts.append(text(left - 10, at(0, level)[1] + 4, f"{level}%", "end"))
    parts += [text(at(share, 0)[0], BOTTOM + 18, f"{share}%") for share in PERCENTS]
    parts.append(text(left + PANEL_WIDTH / 2, BOTTOM + 38, "jobs that are flexible"))
    for pick in COLOURS:
        for group in ("rigid", "flexible"):
            points = [
                at(run.percent, run.groups[group].percent)
                for run in runs
                if group in run.groups and (run.pick == pick or not run.percent)
            ]
            parts += series(points, pick, group)
    return parts


def legend() -> list[str]:
    parts, x, y = [], LEFT - 40, HEIGHT - 20
    for pick in COLOURS:
        for group in ("flexible", "rigid"):
            label = f"{group} jobs, {pick}"
            parts += series([(x, y), (x + 30, y)], pick, group)
            parts.append(text(x + 40, y + 4, label, "start"))
            x += 62 + 6 * len(label)
    return parts


def plot(results: dict[Trace, list[Run]]) -> str:
    title = "Mean turnaround, against that of the same jobs when none is flexible"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT - 40, 26, title, "start", 'font-size="15"'),
    ]
    for number, (trace, runs) in enumerate(results.items()):
        parts += panel(LEFT + number * PANEL_STEP, trace.title, runs)
    return "\n".join([*parts, *legend(), "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda trace: simulate(Path(sys.argv[1]), trace), TRACES)
        results = dict(zip(TRACES, runs, strict=True))
    figures = table(results)
    PAGE.write_text(
        re.sub(r"^\| Trace \| Flexible.*(\n\|.*)*", figures, PAGE.read_text(), flags=re.M)
    )
    PLOT.write_text(plot(results))
    print(figures)


if __name__ == "__main__":
    main()
