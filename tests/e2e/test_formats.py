"""What a release has stored opens whole in every later one, and its running jobs go on.

Each folder in formats/ was made by make_format_fixture.py, and is never changed once released.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import BIN, is_alive
from job_tools import UNTIL_GO, output_of, release, submit_sh, written
from stored_data import psql, split_backup, what_users_see

FIXTURES = sorted((Path(__file__).parent / "formats").iterdir())


def differences(found, expected, where=""):
    """That a later release shows more is none."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for key, value in expected.items():
            yield from differences(found.get(key), value, f"{where}/{key}")
    elif found != expected:
        yield f"{where} is {found!r}, and was {expected!r}"


def install(cluster, fixture):
    """Leaves the home as that release did when it stopped."""
    manifest, dump = split_backup((fixture / "backup").read_bytes())
    cluster.up("--node=unused")
    cluster.kill("mom:unused")
    cluster.kill("server")
    script = cluster.run("pg_restore", "--no-owner", "--file=-", input=dump).stdout
    psql(cluster, "-c", "drop schema quiver cascade", "-f", "-", input=script)
    (cluster.home / "pbs.conf").write_text(
        (cluster.home / "pbs.conf").read_text().replace(f"SERVER={cluster.server}", "SERVER=head")
    )
    (cluster.home / "nodes").write_bytes(manifest["files"]["nodes"])
    shutil.copytree(fixture / "spool", cluster.home / "mom_priv/here")


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_stored_format_opens_whole(new_cluster, new_home, fixture):
    expected = json.loads((fixture / "expected.json").read_text())
    cluster = new_cluster(new_home())
    cluster.manager = cluster.owner
    install(cluster, fixture)
    cluster.up()

    assert cluster.wait_finished(expected["spooled"])["Exit_status"] == 42
    seen = what_users_see(cluster)
    assert seen["jobs"].keys() == {*expected["seen"]["jobs"], expected["spooled"]}
    assert "\n".join(differences(seen, expected["seen"])) == ""
    cluster.accounting(expected["spooled"], until="E")
    lines = [r.line for r in cluster.accounting() if (r.id, r.type) != (expected["spooled"], "E")]
    assert lines == expected["accounting"]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_backup_in_a_stored_format_is_restored(new_cluster, fixture):
    seen = json.loads((fixture / "expected.json").read_text())["seen"]
    cluster = new_cluster()
    cluster.quiver("restore", fixture / "backup")
    cluster.up()
    assert what_users_see(cluster)["jobs"].keys() > seen["jobs"].keys()


def test_running_jobs_outlive_an_upgrade(new_cluster, new_home, workdir):
    programs = Path(shutil.copytree(BIN, workdir / "release/bin"))
    cluster = new_cluster(new_home(), programs=programs)
    cluster.start(["a:ncpus=4", "b:ncpus=4"])
    text = f"echo $PPID > shepherd; {UNTIL_GO}; {programs}/pbsdsh -n 1 -- echo task; exit 7"
    spread = submit_sh(cluster, text, "-lselect=2", "-lplace=scatter")
    deleted = submit_sh(cluster, "exec sleep 600")
    shepherd = int(written(cluster, "shepherd"))
    cluster.accounting(deleted, until="S")

    # As a package manager does it: each file is replaced while the old one runs.
    for program in list(programs.iterdir()):
        newer = Path(shutil.copy(program, workdir / "newer"))
        with newer.open("ab") as file:
            file.write(b"newer")
        newer.replace(program)
    cluster.down()
    cluster.up()

    assert is_alive(shepherd)
    assert os.readlink(f"/proc/{shepherd}/exe").endswith(" (deleted)")
    for daemon in "server", "sched", "mom:a":
        assert Path(f"/proc/{cluster.pid(daemon)}/exe").read_bytes().endswith(b"newer")
    cluster.run("qdel", deleted)
    release(cluster)
    assert output_of(cluster, spread) == "task\n"
    ends = [cluster.wait_finished(job) for job in (spread, deleted)]
    assert [(job["Exit_status"], job["run_count"]) for job in ends] == [(7, 1), (271, 1)]
