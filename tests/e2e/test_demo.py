"""What `./run demo` runs once it has built the programs."""

import os
import subprocess
from pathlib import Path

from harness import BIN, SOURCE, TIMEOUT, is_alive


def processes_beneath(folder):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(folder) in os.readlink(process / "cwd") and is_alive(process.name):
                yield (process / "comm").read_text()
        except OSError:
            continue


def test_the_demo_runs_the_second_member_and_leaves_nothing(homes):
    folder = homes / "demo"
    folder.mkdir()
    demo = subprocess.run(
        ["bash", SOURCE / "scripts/demo", BIN],
        env=os.environ | {"TMPDIR": str(folder)},
        capture_output=True,
        text=True,
        timeout=3 * TIMEOUT,
        check=False,
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "ran member 2 with 4 cpus" in demo.stdout
    assert "job_set_member=1 event=deleted" in demo.stdout
    assert "Run 2, after a kill for mem." in demo.stdout
    assert list(folder.iterdir()) == []
    assert list(processes_beneath(folder)) == []
