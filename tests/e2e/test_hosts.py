"""Joining other hosts, and commands from them."""

import json
import shutil

import pytest

from harness import wait_until
from hook_tools import install
from hosts import PORT
from peers import frame, tls_command


def refusal(result):
    assert result.returncode != 0
    return result.stderr


def say_over_tls(site, host, certified, **message):
    """Gives all that the server answers before it hangs up."""
    command = tls_command(site, certified)
    return host.run(*command, input=frame(**message), text=False, user="root", check=False).stdout


def wait_logged(host, log, text):
    wait_until(lambda: text in host.unread_logs()[f"{log}.log"], f"'{text}' in the log")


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


def test_a_name_that_is_loopback_on_its_own_host_is_not_listened_on(site):
    host = site.add("debian")
    with (site.folder / "hosts").open("a") as file:
        print("127.0.1.1 debian.example.org", file=file)
    assert "127.0.1.1, which no other host" in refusal(
        host.up(f"--listen=debian.example.org:{PORT}", check=False)
    )
    standby = ["standby", "--db=dbname=quiver", "--listen=debian.example.org:15001"]
    assert "127.0.1.1, which no other host" in refusal(site.c1.quiver(*standby, check=False))
    assert not host.home.exists()


def test_a_token_works_once_and_only_as_it_is(site):
    first, second = site.add("n08"), site.add("other")
    stale = site.invite("n08")
    tokens = dict(line.split() for line in site.invite("n[08-10]").splitlines())
    assert list(tokens) == ["n08", "n09", "n10"]
    version, name, secret, fingerprint, address = tokens["n08"].split(",")
    for token, reason in [
        (stale.strip(), "a newer one has replaced it"),
        (f"{version},n09,{secret},{fingerprint},{address}", "the token is unknown"),
        (f"{version},{name},{secret},{'0' * 64},{address}", "not valid in this cluster"),
        (tokens["n08"][:50], "not a whole token"),
    ]:
        assert reason in refusal(first.quiver("join", token, check=False))
    first.quiver("join", tokens["n08"])
    assert site.node("n08")["state"] == "free"
    assert (first.home / "host_priv/host.key").stat().st_mode & 0o777 == 0o600
    assert "has been used" in refusal(second.quiver("join", tokens["n08"], check=False))
    stored = site.head.run("grep", "-rqsF", secret, site.head.home, user="root", check=False)
    assert stored.returncode == 1


def test_a_token_expires(site):
    host, token = site.add("late"), site.invite("late", "--expires=1")
    # Also a token that its host has used works for that host until then.
    wait_until(lambda: "has expired" in host.quiver("join", input=token, check=False).stderr, "it")


def test_bad_invitations_are_refused(site, alice):
    for arguments, user, reason in [
        (["x"], alice, "Unauthorized"),
        (["head"], "root", "the server's own host"),
        (["ok", "a b"], "root", "cannot be the name of a node"),
        (["n[3-1]"], "root", "nor a range"),
        (["n[1-2]", "n2"], "root", "n2 is named twice"),
    ]:
        assert reason in refusal(site.head.quiver("invite", *arguments, user=user, check=False))
    assert site.head.run("pbsnodes", "ok", check=False).returncode != 0


def test_deleting_a_node_revokes_its_certificate(site):
    host = site.join("c3")
    site.head.qmgr("delete node c3", "create node c3")
    wait_logged(site.head, "server", "the certificate of c3 is revoked")
    assert "cannot connect" in refusal(
        host.run("qstat", env={"PBS_CONNECT_TIMEOUT": "0"}, check=False)
    )
    large = {"op": "agent.hello", "node": "c3", "runs": "x" * 100_000}
    assert say_over_tls(site, host, host.home / "host_priv", **large) == b""
    wait_logged(site.head, "server", "bytes is too large")
    host.quiver("join", input=site.invite("c3"))
    host.run("qstat")


def test_a_joined_host_cannot_offer_anothers_name(site):
    host = site.join("posing")
    host.down()
    (host.home / "nodes").write_text("posing:host=other:arch=odd\n")
    host.up()
    wait_until(lambda: "arch = odd" in site.head.run("pbsnodes", "posing").stdout, "its offer")
    assert "resources_available.host = posing\n" in site.head.run("pbsnodes", "posing").stdout

    text = """
        if "posing" not in e.vnode_list:
            e.accept()
        offered = e.vnode_list["posing"].resources_available
        offered["host"] = offered["vnode"] = "other"
        offered["arch"] = "hooked"
    """
    install(site.head, "pose", "exechost_periodic", text, freq=1)
    wait_until(lambda: "arch = hooked" in site.head.run("pbsnodes", "posing").stdout, "the hook")
    shown = site.head.run("pbsnodes", "posing").stdout
    site.head.qmgr("delete hook pose", "delete node posing")
    assert "other" not in shown


def test_peers_that_may_not_speak_are_refused_and_logged(site, workdir):
    own = site.c1.home / "host_priv"
    hello = {"op": "agent.hello", "node": "c2"}
    assert say_over_tls(site, site.c1, None, op="job.status") == b""
    wait_logged(site.head, "server", f"refused {site.c1.address}: it has no certificate")
    assert b"it has no certificate" in say_over_tls(site, site.c1, None, **hello)
    assert say_over_tls(site, site.c1, own, op="job.status") == b""
    assert b"may not speak for node c2" in say_over_tls(site, site.c1, own, **hello)
    wait_logged(site.head, "server", "the agent of c1 may not speak for node c2")
    assert site.c1.request(**hello)["text"] == "it has no certificate"
    assert site.head.request(**hello)["text"] == "node c2 is on another host"

    shutil.copy(own / "host.key", workdir)
    self_signed = ["req", "-x509", "-subj", "/CN=c1", "-key", "host.key", "-out", "host.crt"]
    site.c1.run("openssl", *self_signed, cwd=workdir, user="root")
    assert say_over_tls(site, site.c1, workdir, op="agent.hello", node="c1") == b""
    wait_logged(site.head, "server", "its certificate is not valid in this cluster")
    assert " is down" not in site.head.unread_logs()["server.log"]


def test_a_certificate_renews_itself(site, workdir):
    authority, own = site.head.home / "server_priv/authority.key", site.c2.home / "host_priv"
    script = f"""
        openssl req -x509 -subj '/CN=Quiver authority' -key {authority} -out ca.crt
        openssl req -new -subj /CN=c2 -key {own}/host.key |
            openssl x509 -req -CA ca.crt -CAkey {authority} -days 2 -out {own}/host.crt
    """
    site.c2.down()
    site.c2.run("sh", "-ec", script, cwd=workdir, user="root")
    site.c2.up()
    wait_logged(site.c2, "mom.c2", "renewed this host's certificate")
    site.c2.run("openssl", "x509", "-in", own / "host.crt", "-checkend", 360 * 86400, user="root")
    site.c2.down()
    assert site.c2.up().stdout.startswith("This host is up")


def test_root_on_another_host_is_nobody_special(site):
    as_root = {"user": "root", "check": False}
    held = ["qsub", "-h", "--", "true"]
    job_id = site.head.run(*held, user="root").stdout.strip()
    site.head.qmgr("set server managers += *@login")
    assert "acl_roots" in refusal(site.login.run(*held, **as_root))
    assert "Unauthorized" in refusal(site.login.run("qdel", job_id, **as_root))
    assert "Unauthorized" in refusal(site.login.qmgr("set server comment = x", **as_root))
    site.head.qmgr("set server acl_roots = root@login", "set server managers += root@c1")
    site.login.run(*held, user="root")
    site.c1.qmgr("set server comment = x")
    assert "acl_roots" in refusal(site.c2.run(*held, **as_root))


def test_a_relayed_change_that_is_sent_again_acts_once(site):
    site.head.qmgr("set server managers += root@login")
    change = {"verb": "create", "kind": "queue", "name": "once", "token": b"t" * 16}
    assert "error" not in site.login.request("config.change", **change)
    assert "error" not in site.login.request("config.change", **change, attempt=1)
    assert "error" in site.login.request("config.change", **change | {"token": b"u" * 16})


def test_a_cut_link_is_noticed_and_kills_no_job(site):
    script = "until [ -e go ]; do sleep 0.1; done; echo survived"
    job_id = site.login.qsub("-l", "select=1:host=c1", "-o", "out", input=script)
    site.head.accounting(job_id, until="S")
    site.cut(site.c1)
    (site.c1.home_of() / "go").touch()
    wait_logged(site.head, "server", "node c1 is down")
    wait_logged(site.c1, "mom.c1", "has been silent")
    assert site.node("c2")["state"] == "free"
    site.heal(site.c1)
    assert site.login.wait_finished(job_id)["run_count"] == 1
    assert (site.login.home_of() / "out").read_text() == "survived\n"


def test_idle_handshakes_from_one_address_shut_out_no_other(site):
    crowd = site.add("crowd")
    script = f"for i in $(seq 33); do exec {{fd}}<>/dev/tcp/{site.head.address}/{PORT}; done; cat"
    with crowd.spawn("bash", "-c", script):
        wait_logged(site.head, "server", f"refused {crowd.address}: too many handshakes")
        site.join("c3").run("qstat")
