"""Budgets: qbudget, what is refused, what waits, and what is charged."""

import csv
import grp
import json
import pwd
import time
from decimal import Decimal

import pytest

from harness import wait_until
from hook_tools import install
from job_tools import SLEEP, add_queue, held, subjob

HOUR = ["-l", "walltime=1:00:00"]
ILLEGAL, UNAUTHORIZED, TOO_MUCH = 166, 159, 188


@pytest.fixture
def project(cluster, request):
    """A project of the test's own, since the shared cluster keeps its grants. Budgets are on."""
    cluster.qmgr("set server budgets = true")
    return request.node.name


def budget(cluster, project, **how):
    text = cluster.run("qbudget", "-F", "json", project, **how).stdout
    return json.loads(text, parse_float=Decimal)[project]


def balance(cluster, project):
    return [budget(cluster, project)[key] for key in ("granted", "spent", "reserved", "left")]


def charges(cluster, project):
    records = [r for r in cluster.accounting() if r.fields.get("project") == project]
    return [Decimal(r.fields["charge"]) for r in records if "charge" in r.fields]


def refused(cluster, *command, **how):
    result = cluster.run(*command, check=False, **how)
    assert result.returncode != 0
    return result.returncode, result.stderr


def wait_words(cluster, job, words):
    wait_until(lambda: words in cluster.job(job).get("comment", ""), f"{job}: {words}")


def test_qsub_qalter_and_qmove_refuse_what_could_never_be_paid(cluster, project):
    def qsub(*options):
        return refused(cluster, "qsub", *options, *SLEEP)

    assert "name one with -P" in qsub(*HOUR)[1]
    assert qsub("-P", project, *HOUR)[0] == ILLEGAL
    cluster.run("qbudget", "grant", project, "4")
    assert "needs a walltime" in qsub("-P", project)[1]
    assert "needs a walltime" in qsub("-P", project, "-l", "min_walltime=60")[1]
    status, text = qsub("-P", project, *HOUR, "-l", "select=1:ncpus=6||1:ncpus=5")
    assert status == TOO_MUCH and "has 4 left, and this needs 5" in text
    assert qsub("-P", project, *HOUR, "-l", "select=1:ncpus=1,place=excl")[0] == TOO_MUCH

    job = held(cluster, "-P", project, *HOUR, "-l", "ncpus=4")
    add_queue(cluster, "dear", "charge_formula='2 * ncpus'")
    add_queue(cluster, "broken", "charge_formula='1 - ncpus'")
    assert refused(cluster, "qalter", "-l", "walltime=1:00:01", job)[0] == TOO_MUCH
    assert refused(cluster, "qalter", "-P", "nobody's", job)[0] == ILLEGAL
    assert "this needs 8" in refused(cluster, "qmove", "dear", job)[1]
    assert "no price for this: it comes to -3" in refused(cluster, "qmove", "broken", job)[1]
    for formula in ["ncpus * walltime", "nonsense", "ncpus +", '9 if arch == "arm" else 1']:
        assert cluster.qmgr(f"set queue dear charge_formula='{formula}'", check=False).returncode
    assert "in bytes" in cluster.qmgr("set queue dear charge_formula='mem / 1024'").stderr
    assert not cluster.qmgr("set queue dear charge_formula='mem / 1gb'").stderr


def test_a_fallback_must_be_payable_and_is_not_enough(cluster, project):
    def members(first, fallback):
        return ["-P", project, *HOUR, f"-Lncpus={first}", f"-Lncpus={fallback},on=mem"]

    cluster.run("qbudget", "grant", project, "4")
    for sizes in [(5, 1), (1, 5)]:
        assert "this needs 5" in refused(cluster, "qsub", *members(*sizes), *SLEEP)[1]
    job = held(cluster, *members(2, 1))
    assert "this needs 6" in refused(cluster, "qalter", "-l", "walltime=3:00:00", job)[1]


def test_an_array_says_that_its_fallback_cannot_be_paid_for(cluster, project):
    cluster.run("qbudget", "grant", project, "5")
    cluster.wait_state(cluster.qsub("-P", project, *HOUR, "-l", "ncpus=2", *SLEEP), "R")
    members = ["-Lncpus=1", "-Lncpus=4,on=exit"]
    array = cluster.qsub("-P", project, *HOUR, "-J", "1-2", *members, "--", "/bin/false")
    wait_words(cluster, array, "this needs 4")


def test_a_project_is_for_those_on_its_list(cluster, project, alice, bob):
    cluster.run("qbudget", "grant", project, "10")
    job = cluster.qsub("-h", "-P", project, *HOUR, *SLEEP, user=bob)
    cluster.run("qbudget", "users", project, f"+{alice}")
    assert refused(cluster, "qsub", "-P", project, *HOUR, *SLEEP, user=bob)[0] == UNAUTHORIZED
    assert refused(cluster, "qbudget", project, user=bob)[0] == UNAUTHORIZED
    assert project not in cluster.run("qbudget", user=bob).stdout
    assert budget(cluster, project, user=alice)["users"] == [alice]
    assert refused(cluster, "qbudget", "grant", project, "1", user=alice)[0] == UNAUTHORIZED
    assert refused(cluster, "qbudget", "users", project, f"-{bob}")[0] == ILLEGAL
    cluster.run("qrls", job, user=bob)
    wait_words(cluster, job, f"user {bob} may not use")
    group = grp.getgrgid(pwd.getpwnam(bob).pw_gid).gr_name
    cluster.run("qbudget", "users", project, f"+@{group}")
    cluster.wait_state(job, "R")
    assert "USER@HOST" in cluster.run("qbudget", "users", project, f"+{bob}@head").stderr
    assert "has had no grant" in cluster.run("qbudget", "users", "misspelt", f"+{bob}").stderr


def test_a_dear_member_waits_and_a_cheaper_one_starts(cluster, project):
    cluster.qmgr("set server charge_formula = 'ncpus * 1.5'")
    cluster.run("qbudget", "grant", project, "6.5")
    ask = ["-P", project, *HOUR, "-l"]
    quote = cluster.run("qsub", "--dry-run", *ask, "select=1:ncpus=3||1:ncpus=1", *SLEEP).stdout
    assert "price is 4.5 an hour" in quote and "price is 1.5 an hour" in quote
    first = cluster.qsub(*ask, "ncpus=2", *SLEEP)
    cluster.wait_state(first, "R")
    dear = cluster.qsub(*ask, "ncpus=3", *SLEEP)
    either = cluster.qsub(*ask, "select=1:ncpus=3||1:ncpus=1", *SLEEP)
    assert cluster.wait_state(either, "R")["job_set_member"] == 2
    assert balance(cluster, project) == [Decimal("6.5"), 0, Decimal("4.5"), 2]
    wait_words(cluster, dear, "has 2 left, and this needs 4.5")
    assert "running jobs have reserved 4.5" in cluster.run("qstat", "--why", dear).stdout
    assert "this needs 4.5" in refused(cluster, "qrun", dear)[1]
    assert "the 4.5 that running jobs have" in refused(cluster, "qsub", *ask, "ncpus=5", *SLEEP)[1]
    assert "this needs 4.5" in refused(cluster, "qrun", "-H", "n1", dear)[1]
    assert "needs 3 more" in refused(cluster, "qalter", "-l", "walltime=2:00:00", first)[1]
    cluster.qmgr("set server charge_formula = 'ncpus / 2'")
    cluster.wait_state(dear, "R")
    cluster.run("qalter", "-l", "walltime=1:10:00", first)
    assert balance(cluster, project)[2:] == [Decimal("6.5"), 0]
    cluster.run("qalter", "-l", "walltime=30:00", first)
    assert balance(cluster, project)[2:] == [Decimal("4.5"), 2]


def test_grants_have_dates_and_can_be_revoked(cluster, project):
    soon = time.strftime("%F %T", time.localtime(time.time() + 2))
    cluster.run("qbudget", "grant", project, "50", "--until", "2020-01-31")
    cluster.run("qbudget", "grant", project, "70", "--from=2099-01")
    job = cluster.qsub("-P", project, *HOUR, *SLEEP)
    wait_words(cluster, job, "a grant begins on 2099-01-01")
    assert balance(cluster, project) == [0, 0, 0, 0]
    cluster.run("qbudget", "grant", project, "3", "--from", soon)
    cluster.wait_state(job, "R")
    cluster.run("qbudget", "revoke", project, "3")
    assert balance(cluster, project) == [1, 0, 1, 0]
    states = {grant["number"]: grant["state"] for grant in budget(cluster, project)["grants"]}
    assert states == {1: "expired", 2: "upcoming", 3: "revoked"}
    for words in [
        ["0"],
        ["-5"],
        ["1e3"],
        ["5", "--from", "x"],
        ["5", "--from", "2030-02", "--until", "2030-01"],
    ]:
        refused(cluster, "qbudget", "grant", project, *words)


def test_a_start_reserves_what_it_really_gets(cluster, project):
    cluster.qmgr("set server charge_formula = '2 * ncpus'")
    cluster.run("qbudget", "grant", project, "20")
    whole = cluster.qsub(
        "-P",
        project,
        "-l",
        "select=1:ncpus=1,place=excl,min_walltime=60,max_walltime=9:00:00",
        *SLEEP,
    )
    assert cluster.wait_state(whole, "R")["Resource_List"]["walltime"] == "01:15:00"
    assert balance(cluster, project) == [20, 0, 20, 0]


def test_the_quote_is_for_the_whole_nodes_that_sharing_gives(cluster, project):
    cluster.run("qbudget", "grant", project, "10")
    cluster.qmgr("set node n1 sharing = force_excl")
    try:
        quote = cluster.run("qsub", "--dry-run", "-P", project, *HOUR, *SLEEP).stdout
        assert "its price is 8 an hour, so its whole walltime costs 8." in quote
        cluster.wait_state(cluster.qsub("-P", project, *HOUR, *SLEEP), "R")
        assert balance(cluster, project) == [10, 0, 8, 2]
        quote = cluster.run("qsub", "--dry-run", "-P", project, *HOUR, *SLEEP).stdout
        assert "price is at least 1 an hour" in quote
    finally:
        cluster.qmgr("unset node n1 sharing")


def test_no_start_is_estimated_that_the_jobs_ahead_may_leave_unpaid(cluster, project):
    def is_foreseen(job):
        return "is expected to start" in cluster.run("qstat", "--why", job).stdout

    cluster.run("qbudget", "grant", project, "33")
    ask = ["-P", project, *HOUR, "-l", "ncpus=8"]
    cluster.wait_state(cluster.qsub(*ask, *SLEEP), "R")
    second, array = cluster.qsub(*ask, *SLEEP), cluster.qsub(*ask, "-J", "1-3", *SLEEP)
    last = cluster.qsub(*ask, *SLEEP)
    wait_until(lambda: is_foreseen(second), "an estimate")
    assert [is_foreseen(subjob(array, index)) for index in (1, 2, 3)] == [True, True, False]
    assert not is_foreseen(last)
    cluster.run("qbudget", "grant", project, "15")
    wait_until(lambda: is_foreseen(last), "an estimate")


def test_a_runjob_hook_cannot_overspend(cluster, project):
    cluster.run("qbudget", "grant", project, "2")
    text = "pbs.event().job.Resource_List['walltime'] = pbs.duration('3:00:00')"
    install(cluster, "longer", "runjob", text)
    job = cluster.qsub("-P", project, *HOUR, *SLEEP)
    wait_words(cluster, job, "this needs 3")
    assert balance(cluster, project) == [2, 0, 0, 2]


def test_turning_budgets_on_leaves_runs_alone_and_stops_what_waits(cluster):
    running = cluster.qsub("-P", "late", *SLEEP)
    cluster.wait_state(running, "R")
    waiting = cluster.qsub("-h", "-P", "late", *SLEEP)
    assert "budgets are off" in cluster.run("qbudget", "grant", "late", "5").stderr
    cluster.qmgr("set server budgets = true")
    cluster.run("qrls", waiting)
    wait_words(cluster, waiting, "needs a walltime")
    cluster.run("qalter", *HOUR, waiting)
    cluster.wait_state(waiting, "R")
    cluster.run("qdel", running)
    assert "charge" not in cluster.accounting(running, until="E")[-1].fields
    assert balance(cluster, "late") == [5, 0, 1, 4]


def test_charges_add_up_across_a_crash(cluster, project):
    cluster.qmgr("set server charge_formula = '1000 * ncpus / 7'")
    cluster.run("qbudget", "grant", project, "1000")
    array = cluster.qsub("-P", project, *HOUR, "-J", "1-2", *SLEEP)
    overdue = cluster.qsub(
        "-P", project, "-l", "walltime=1", "--", "sh", "-c", "trap '' TERM; sleep 2"
    )
    cluster.wait_state(subjob(array, 2), "R")
    cluster.wait_state(overdue, "RF")
    cluster.kill("server")
    cluster.up()
    cluster.wait_finished(overdue)
    assert balance(cluster, project)[2] == 2 * Decimal("142.857143")
    cluster.run("qrerun", subjob(array, 1))
    cluster.accounting(subjob(array, 1), until="R")
    cluster.wait_state(subjob(array, 1), "R")
    cluster.run("qdel", array)
    cluster.accounting(array, until="E")
    cluster.kill("server")
    cluster.up()

    assert cluster.accounting(overdue)[-1].fields["charge"] == "0.039682"
    paid = charges(cluster, project)
    assert len(paid) == 4 and balance(cluster, project) == [1000, sum(paid), 0, 1000 - sum(paid)]
    for source in [[], [cluster.home / "server_priv/accounting"]]:
        report = ["qacct", "--project", project, *source, "--format"]
        rows = csv.DictReader(cluster.run(*report, "csv", user=cluster.owner).stdout.splitlines())
        assert sorted(Decimal(row["charge"]) for row in rows) == sorted(paid)
        totals = cluster.run(*report, "json", "--by", "project", user=cluster.owner).stdout
        assert json.loads(totals, parse_float=Decimal)[0]["charge"] == sum(paid)
    cluster.run("qacct", "--html", "page.html")
    assert "Charges by project" in (cluster.workdir / "page.html").read_text()


def test_nobody_is_preempted_for_a_job_that_cannot_be_paid_for(cluster, project):
    add_queue(cluster, "idle", "preemptible=true")
    add_queue(cluster, "urgent", "priority=200")
    cluster.qmgr("set sched preemptive_sched = true")
    cluster.run("qbudget", "grant", project, "8")
    ask = ["-P", project, *HOUR, "-l", "ncpus=8", "-q"]
    victim = cluster.qsub(*ask, "idle", *SLEEP)
    cluster.wait_state(victim, "R")
    urgent = cluster.qsub(*ask, "urgent", *SLEEP)
    wait_words(cluster, urgent, "has 0 left")
    assert cluster.job(victim)["job_state"] == "R"
    cluster.run("qbudget", "grant", project, "8")
    cluster.wait_state(urgent, "R")
    cluster.accounting(victim, until="R")
    assert balance(cluster, project)[1:3] == [sum(charges(cluster, project)), 8]
