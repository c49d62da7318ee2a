"""Joining other hosts, and commands from them."""

import json

import pytest
from harness import wait_until


def test_commands_work_from_every_host(site, alice):
    for host in site.head, site.login, site.c1:
        job_id = host.qsub("-h", "--", "true", user=alice)
        assert job_id.endswith(".head")
        assert site.c2.job(job_id)["Job_Owner"] == f"{alice}@{host.name}"
        site.login.run("qdel", job_id, user=alice)


def test_jobs_run_on_compute_nodes_alone(site):
    assert site.node("login")["resources_available"]["ncpus"] == 0
    jobs = [site.login.qsub("-l", "select=1:ncpus=4", "--", "sleep", "600") for _ in range(2)]
    assert sorted(site.login.wait_nodes(job_id) for job_id in jobs) == [["c1"], ["c2"]]


def test_a_joined_host_goes_down_and_up(site):
    job_id = site.login.qsub("-l", "select=1:host=c1", "--", "sleep", "600")
    site.login.wait_state(job_id, "R")
    assert list(site.c1.pids()) == ["mom:c1"]
    assert "connected to the server" in site.c1.quiver("status").stdout
    assert f"PBS_HOME={site.c1.home}" in site.c1.quiver("env").stdout
    site.c1.down()
    assert json.loads(site.c1.quiver("status", "--json", check=False).stdout) == {
        "mom:c1": {"pid": None}
    }
    wait_until(lambda: site.node("c1")["state"] == "down", "c1 to be down")
    assert site.c1.up().stdout.startswith("This host is up as c1.")
    site.login.run("qdel", job_id)
    assert site.login.wait_finished(job_id)["run_count"] == 1


@pytest.mark.parametrize("option", ["--node=x", "--listen=c1:1", "--db=host=x"])
def test_the_servers_options_are_refused_on_a_joined_host(site, option):
    result = site.c1.up(option, check=False)
    assert result.returncode == 1
    assert "are for the server's host" in result.stderr
