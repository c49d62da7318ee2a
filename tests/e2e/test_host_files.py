"""Output and staging between hosts that share no folder."""

import hashlib
import os
import shutil

import pytest

from harness import wait_until
from job_tools import home_of

ON_C1 = ("-l", "select=1:host=c1")


def finish(host, *arguments, **options):
    job_id = host.qsub(*ON_C1, *arguments, **options)
    return job_id, host.wait_finished(job_id)


def test_output_reaches_the_submitting_host_as_its_owner(site, alice):
    for host in site.login, site.head, site.c2, site.c1:
        job_id, job = finish(host, "-N", "j", input="hostname; echo bad >&2", user=alice)
        number = job_id.partition(".")[0]
        output = host.home_of(alice) / f"j.o{number}"
        assert output.read_text() == "c1\n"
        assert (output.owner(), output.stat().st_mode & 0o777) == (alice, 0o600)
        assert (host.home_of(alice) / f"j.e{number}").read_text() == "bad\n"
        assert len(list(site.c1.home_of(alice).iterdir())) == (2 if host is site.c1 else 0)


def test_large_output_arrives_whole(site):
    script = "head -c 20000000 /dev/urandom | tee data; sha256sum <data >&2"
    finish(site.login, "-o", "out", "-e", "sum", input=script)
    folder = site.login.home_of()
    digest = hashlib.sha256((folder / "out").read_bytes()).hexdigest()
    assert (folder / "sum").read_text().split()[0] == digest


def test_a_host_may_be_certified_under_another_name(site):
    desk = site.join("desk", "--login", hostname="pc7.example.org")
    _, job = finish(desk, "-o", "out", "-j", "oe", input="echo $PBS_O_HOST")
    assert job["Job_Owner"].endswith("@desk")
    assert (desk.home_of() / "out").read_text() == "desk\n"


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("login:{bob}/out", "cannot copy to login (cannot write {bob}/out: Permission denied)"),
        ("login:link", "Permission denied"),
        ("login:no/such/folder", "No such file or directory"),
        ("c2:out", "c2 is neither a login host nor where the job was submitted"),
    ],
)
def test_what_cannot_be_delivered_is_kept(site, alice, bob, place, reason):
    guarded = site.login.home_of(bob) / "guarded"
    guarded.write_text("as it was")
    (site.login.home_of(alice) / "link").symlink_to(f"{home_of(bob)}/guarded")
    place = place.format(bob=home_of(bob))
    _, job = finish(site.login, "-o", place, "-j", "oe", "--", "seq", "300000", user=alice)
    assert reason.format(bob=home_of(bob)) in job["comment"]
    kept = job["comment"].partition("standard output is kept in c1:")[2]
    assert site.c1.run("tail", "-n1", kept, user=alice).stdout == "300000\n"
    assert guarded.read_text() == "as it was"


@pytest.mark.parametrize("away", ["login", "head", "c1"])
def test_output_waits_for_a_host_that_is_away(site, away):
    script = "touch started; until [ -e go ]; do sleep 0.02; done; echo done; touch ended"
    job_id = site.login.qsub(*ON_C1, "-o", "out", "-j", "oe", input=script)
    folder = site.c1.home_of()
    wait_until((folder / "started").exists, "the job to start")
    getattr(site, away).down()
    (folder / "go").touch()
    wait_until((folder / "ended").exists, "the job to end")
    getattr(site, away).up()
    assert site.head.wait_finished(job_id)["Exit_status"] == 0
    assert (site.login.home_of() / "out").read_text() == "done\n"


def test_a_run_that_is_requeued_leaves_its_output_aside(site):
    job_id = site.login.qsub(*ON_C1, "-o", "out", "-j", "oe", input="echo 1; touch up; sleep 600")
    wait_until((site.c1.home_of() / "up").exists, "the job to start")
    site.login.run("qrerun", job_id)
    aside = site.login.home_of() / "out.run1"
    wait_until(aside.exists, "the first run's output")
    assert aside.read_text().startswith("1\n")
    assert not (site.login.home_of() / "out").exists()


def test_shared_folders_are_written_in_place(site):
    """These homes are not really shared, which shows where the file was written."""
    finish(site.login, "-koed", "-o", "sent", "-j", "oe", "--", "echo", "1")
    site.head.qmgr(f"set server shared_folders = {home_of(site.head.manager)}")
    finish(site.login, "-o", "in-place", "-j", "oe", "--", "echo", "2")
    assert os.listdir(site.login.home_of()) == ["sent"]
    assert os.listdir(site.c1.home_of()) == ["in-place"]


def test_files_and_folders_are_staged_both_ways(site, alice):
    prepare = "mkdir -p in/deep results; echo a >in/deep/a; ln -s deep/a in/link; echo 1 >one"
    prepare += "; printf '#!/bin/sh\\necho ran' >in/tool; chmod 750 in/tool; touch -d @5 in/tool"
    site.login.run("sh", "-ec", prepare, user=alice)
    script = "cat data/link uno >x.res; data/tool >y.res; stat -c '%a %Y' data/tool >>y.res"
    staging = ["-W", "stagein=data@login:in,uno@login:one", "-W", "sandbox=PRIVATE"]
    staging += ["-W", "stageout=*.res@login:results,data@login:back"]
    _, job = finish(site.login, *staging, input=script, user=alice)
    folder = site.login.home_of(alice)
    assert "stageout" not in job["comment"]
    assert (folder / "results/x.res").read_text() == "a\n1\n"
    assert (folder / "results/y.res").read_text() == "ran\n750 5\n"
    assert os.readlink(folder / "back/link") == "deep/a"
    assert (folder / "back/deep/a").owner() == alice
    assert os.listdir(site.c1.home_of(alice)) == []


def test_staging_a_file_onto_itself_leaves_it_alone(site, workdir):
    """Every host sees `workdir`, and the server has not been told so."""
    file = workdir / "data"
    file.write_bytes(contents := os.urandom(1 << 20))
    shutil.chown(file, site.head.manager)
    inode = file.stat().st_ino
    entry = f"{file}@login:{file}"
    _, job = finish(site.login, "-W", f"stagein={entry}", "-W", f"stageout={entry}", "--", "true")
    assert job["Exit_status"] == 0
    assert (file.read_bytes(), file.stat().st_ino) == (contents, inode)


def test_staging_has_only_the_owners_rights(site, alice, bob):
    (site.login.home_of(bob) / "secret").write_text("his")
    entry = f"stagein=copy@login:{home_of(bob)}/secret"
    job_id = site.login.qsub(*ON_C1, "-W", entry, "--", "true", user=alice)
    wait_until(lambda: "Permission denied" in site.head.job(job_id).get("comment", ""), "a refusal")
    assert os.listdir(site.c1.home_of(alice)) == []


def test_access_lists_do_not_keep_output_from_travelling(site, alice):
    site.head.qmgr("set server acl_hosts = login", "set server acl_host_enable = true")
    assert site.c1.run("qstat", user=alice, check=False).returncode != 0
    finish(site.login, "-o", "out", "--", "echo", "1", user=alice)
    assert (site.login.home_of(alice) / "out").read_text() == "1\n"
