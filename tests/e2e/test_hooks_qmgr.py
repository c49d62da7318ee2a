"""Managing hooks with qmgr."""

import pytest

from harness import needs_root
from hook_tools import install, refusal
from job_tools import held

SCRIPT = "import pbs\npbs.event().accept()\n"
PRINTED = """\
#
# Create hooks and set their properties.
#
#
# Create and define hook h1
#
create hook h1
set hook h1 type = site
set hook h1 enabled = true
set hook h1 event = queuejob
set hook h1 event += modifyjob
set hook h1 user = pbsadmin
set hook h1 alarm = 5
set hook h1 order = 2
set hook h1 debug = false
set hook h1 fail_action = none
import hook h1 application/x-python base64 -
aW1wb3J0IHBicwpwYnMuZXZlbnQoKS5hY2NlcHQoKQo=

import hook h1 application/x-config base64 -

"""


def test_a_hook_is_listed_printed_and_rebuilt(cluster):
    (cluster.workdir / "ok.py").write_text(SCRIPT)
    assert cluster.qmgr("create hook h1", "list hook h1").stdout == (
        'Hook h1\n    type = site\n    enabled = true\n    event = ""\n    user = pbsadmin\n'
        "    alarm = 30\n    order = 1\n    debug = false\n    fail_action = none\n\n"
    )
    cluster.qmgr(
        "set hook h1 event='queuejob,modifyjob',alarm=5,order=2",
        "import hook h1 application/x-python default ok.py",
    )
    assert cluster.qmgr("print hook h1").stdout == PRINTED
    cluster.qmgr("delete hook h1")
    cluster.run("qmgr", "-a", input=PRINTED, user=cluster.owner)
    assert cluster.qmgr("export hook h1 application/x-python default").stdout == SCRIPT

    config = '{"a": "é"}\n' * 20
    cluster.qmgr("import hook h1 application/x-config default -", input=config)
    cluster.qmgr("export hook h1 application/x-config base64 saved")
    cluster.qmgr("import hook h1 application/x-config base64 saved")
    assert cluster.qmgr("export hook h1 application/x-config default").stdout == config


def test_mistakes_are_refused_in_the_words_of_pbs(cluster):
    (cluster.workdir / "ok.py").write_text(SCRIPT)
    (cluster.workdir / "bad.py").write_text("import pbs\n\ndef (\n")
    (cluster.workdir / "bad.json").write_text('{"a": 1\n"b": 2}')
    cluster.qmgr("create hook h1", "import hook h1 application/x-python default ok.py")
    for command, status, text in [
        ("import hook h1 application/x-python default bad.py", 32, "not overwritten: line 3: "),
        ("import hook h1 application/x-config default bad.json", 32, "delimiter: line 2"),
        ("create hook h1", 32, "hook name 'h1' already registered"),
        ("create hook PBSx", 32, "cannot use PBS as a prefix"),
        ("set hook h1 event=bogus", 32, "invalid argument (bogus) to event"),
        ("set hook h1 event+=resvsub", 32, "Quiver fires no other"),
        ("set hook h1 alarm=0", 32, "alarm value '0' of a hook must be > 0"),
        ("set hook h1 order=0", 32, "order given (0) is outside the acceptable range"),
        ("set hook h1 user=pbsuser", 32, "Quiver has only pbsadmin"),
        ("set hook h1 enabled=perhaps", 32, "true or false"),
        ("set hook h1 fail_action=offline_vnodes", 32, "must contain at least one of"),
        ("import hook h1 application/x-python default no.py", 1, "no.py - No such file"),
        ("import hook h1 application/x-python base64 ok.py", 1, "not in base64"),
        ("import hook h1 application/x-python default", 4, "expected NAME CONTENT-TYPE"),
        ("import hook h2 application/x-python default ok.py", 32, "h2 does not exist!"),
        ("import hook h1 text/plain default ok.py", 32, "<content-type> must be"),
        ("list hook h2", 1, "obj=h2 svr=default: hook not found\nqmgr: hook error returned"),
    ]:
        result = cluster.qmgr(command, check=False)
        assert (result.returncode, text in result.stderr) == (status, True), result.stderr
    assert cluster.qmgr("export hook h1 application/x-python default").stdout == SCRIPT


@needs_root
@pytest.mark.parametrize("who", ["manager", "service account", "user"])
def test_only_root_reads_or_changes_hooks(cluster, alice, who):
    install(cluster, "h1", "queuejob", "pass")
    service = (cluster.home / "server_priv").owner()
    user = {"manager": cluster.manager, "service account": service, "user": alice}[who]
    for command in [
        "create hook x",
        "set hook h1 enabled=false",
        "delete hook h1",
        "list hook",
        "export hook h1 application/x-python default",
        "import hook h1 application/x-python default h1.py",
    ]:
        result = cluster.qmgr(command, user=user, check=False)
        assert result.returncode != 0 and result.stdout == ""
        assert "is unauthorized to access hooks data" in result.stderr


def test_changes_count_at_once_and_outlast_the_server(cluster):
    install(cluster, "no", "queuejob", "e.reject(open(pbs.hook_config_filename).read())", "first")
    assert refusal(cluster) == 'qsub: "first"\n'
    cluster.qmgr("import hook no application/x-config default -", input="second")
    cluster.kill("server")
    cluster.up()
    assert refusal(cluster) == "qsub: second\n"
    cluster.qmgr("set hook no enabled=false")
    held(cluster)
