"""-m and -M, through a stand-in for the host's sendmail."""

import email

import pytest

from harness import wait_until


@pytest.fixture
def inbox(cluster):
    """Gives a function that waits for so many mails: (sendmail's arguments, the message)."""
    folder = cluster.workdir / "mail"
    folder.mkdir()
    mailer = cluster.workdir / "sendmail"
    mailer.write_text(
        f'#!/bin/sh\ncd {folder}\numask 022\n{{ echo "$@"; cat; }} >.new\nmv .new $(ls | wc -l)\n'
    )
    mailer.chmod(0o755)
    cluster.qmgr(f"set server mailer={mailer}")

    def mails(count):
        wait_until((folder / str(count - 1)).exists, f"{count} mails")
        texts = [file.read_text().split("\n", 1) for file in sorted(folder.glob("[0-9]"))]
        return [(arguments, email.message_from_string(text)) for arguments, text in texts]

    return mails


def test_begin_and_end_go_to_the_named_users(cluster, inbox):
    job_id = cluster.qsub("-m", "be", "-M", "a@example.test,b", "-N", "x", "--", "false")
    (arguments, begun), (_, ended) = inbox(2)
    assert arguments == "-f adm a@example.test b"
    assert (begun["Subject"], begun["To"]) == (f"PBS JOB {job_id}", "a@example.test,b")
    assert "Begun execution" in begun.get_payload()
    assert "Exit_status=1\n" in ended.get_payload()


def test_by_default_only_an_abort_is_mailed_to_the_owner(cluster, inbox):
    cluster.wait_finished(cluster.qsub("--", "false"))
    cluster.wait_finished(cluster.qsub("-m", "n", "-l", "walltime=1", "--", "sleep", "600"))
    job_id = cluster.qsub("-l", "walltime=1", "--", "sleep", "600")
    ((arguments, message),) = inbox(1)
    assert arguments == f"-f adm {cluster.manager}@{cluster.host}"
    assert job_id in message["Subject"] and "exceeded resource walltime" in message.get_payload()


def test_an_array_mails_once_unless_j_is_given(cluster, inbox):
    array = cluster.qsub("-m", "e", "-J", "1-2", "--", "true")
    assert [message["Subject"] for _, message in inbox(1)] == [f"PBS JOB {array}"]
    cluster.qsub("-m", "ej", "-J", "1-2", "--", "true")
    assert len(inbox(4)) == 4


def test_the_owner_hears_who_deleted_the_job(cluster, inbox, alice):
    cluster.run("qdel", cluster.qsub("-h", "--", "true", user=alice))
    assert f"at request of {cluster.manager}@" in inbox(1)[0][1].get_payload()


def test_one_owners_mail_does_not_wait_behind_all_of_anothers(cluster, inbox, alice, bob):
    ids = [cluster.qsub("-h", "--", "true", user=user) for user in [alice] * 5 + [bob]]
    cluster.run("qdel", *ids)
    subjects = [message["Subject"] for _, message in inbox(6)]
    assert subjects.index(f"PBS JOB {ids[-1]}") <= 2


@pytest.mark.parametrize("users", ["-oQ/tmp", "a,-C/x", "a\nBcc: b", "|prog", "/file", "$(x)"])
def test_an_address_can_be_no_option_header_or_program(cluster, users):
    assert cluster.run("qsub", "-M", users, "--", "true", check=False).returncode == 2
