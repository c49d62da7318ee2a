"""What a release has stored opens whole in every later one.

Each folder in formats/ was made by make_format_fixture.py, and is never changed once released.
"""

import json
import shutil
from pathlib import Path

import pytest

from harness import SOURCE
from stored_data import check_searches, differences, psql, split_backup, what_users_see

FIXTURES = sorted((Path(__file__).parent / "formats").iterdir())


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
    check_searches(cluster)
    assert "migrating the database: done" in cluster.log("server")

    # The migration has marked what the history uses, so a prune long after leaves that.
    prune = f"prepare prune as {(SOURCE / 'db/prune.sql').read_text()}"
    psql(cluster, "-c", prune, "-c", f"execute prune(1, {2**40}, 0)")
    cluster.kill("server")
    cluster.up()
    assert "\n".join(differences(what_users_see(cluster)["jobs"], expected["seen"]["jobs"])) == ""


def test_a_damaged_record_does_not_stop_a_migration(new_cluster, new_home):
    cluster = new_cluster(new_home())
    install(cluster, FIXTURES[0])
    first = "(select min(id) from quiver.job where finished is not null)"
    psql(cluster, "-c", rf"update quiver.job set record = '\xc1' where id = {first}")
    cluster.up()
    states = psql(cluster, "-c", "select encode(state, 'escape') from quiver.history order by id")
    assert states.split()[0] == "damaged" and states.count("damaged") == 1


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_backup_in_a_stored_format_is_restored(new_cluster, fixture):
    seen = json.loads((fixture / "expected.json").read_text())["seen"]
    cluster = new_cluster()
    cluster.quiver("restore", fixture / "backup")
    cluster.up()
    assert what_users_see(cluster)["jobs"].keys() > seen["jobs"].keys()
