"""A hook that misbehaves costs one request, and holds up nothing else."""

import socket
import subprocess

import pytest

from harness import BIN, is_alive, wait_until
from hook_tools import install, notes, refusal
from job_tools import held, submit_sh
from peers import frame

ALARM, EXCEPTION = "got an alarm call", "encountered an exception"
MISDEEDS = {
    "sleeps": ("time.sleep(600)", ALARM),
    "loops": ("while True: pass", ALARM),
    "ignores its alarm": ("while True:\n  try: time.sleep(600)\n  except: pass", ALARM),
    "accepts at its alarm": ("try: time.sleep(600)\nexcept: e.accept()", ALARM),
    "crashes": ("os.abort()", EXCEPTION),
    "exits": ("os._exit(0)", EXCEPTION),
    "eats memory": ("hoard = bytes(3 << 30)", EXCEPTION),
}


@pytest.mark.parametrize("misdeed", MISDEEDS)
def test_a_hook_that(cluster, misdeed):
    code, outcome = MISDEEDS[misdeed]
    text = "if j.Job_Name == 'bad':\n" + "".join(f"  {line}\n" for line in code.split("\n"))
    install(cluster, "h", "queuejob", text, alarm=1 if outcome == ALARM else 30)
    message = f"qsub: request rejected as filter hook 'h' {outcome}. Please inform Admin\n"
    assert refusal(cluster, "-N", "bad") == message
    if misdeed != "exits":
        assert 'File "<hook h>", line' in cluster.unread_logs()["server.log"]
    cluster.qmgr("set hook h alarm=30")
    held(cluster)


def test_others_go_on_while_one_user_hogs_the_hooks(cluster, alice, bob):
    text = """
        if j.Job_Name == "slow":
            note(os.getpid())
            while not os.path.exists(j.Submit_Directory + "/go"): time.sleep(0.05)
        """
    install(cluster, "h", "queuejob,runjob", text, alarm=120)
    slow = [cluster.spawn("qsub", "-h", "-N", "slow", "--", "true", user=alice) for _ in range(14)]
    notes(cluster, 3)
    assert cluster.wait_finished(submit_sh(cluster, "true", user=bob))["Exit_status"] == 0
    cluster.run("qdel", held(cluster, user=bob))
    assert len(notes(cluster)) == 3 and all(call.poll() is None for call in slow)
    (cluster.workdir / "go").touch()
    assert [(call.communicate()[1], call.returncode) for call in slow] == [("", 0)] * 14


def test_a_hook_and_its_commands_end_with_the_server(cluster):
    text = "import subprocess\nnote([os.getpid(), subprocess.Popen(['sleep', '600']).pid])\n"
    install(cluster, "h", "queuejob", text + "time.sleep(600)", alarm=600)
    with cluster.spawn("qsub", "--", "true") as call:
        (pids,) = notes(cluster, 1)
        call.kill()
    cluster.kill("server")
    wait_until(lambda: not any(map(is_alive, pids)), "the hook's processes to end")


def test_a_worker_refuses_an_event_that_lacks_a_field(cluster):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(frame("event", event="execjob_end"))
        command = ["sh", "-c", 'exec "$@" 3<&0', "sh", BIN / "pbs_hook_worker", cluster.home]
        worker = subprocess.run(command, stdin=theirs, capture_output=True, text=True, check=False)
    assert "lacks the field order" in worker.stderr


def test_a_verdict_of_the_wrong_form_is_refused(cluster):
    verdict = {"ask": 0, "members": [{"from": 0, "queue": 7}]}
    reply = cluster.request("hook.try", arguments=["true"], members=[{}], verdict=verdict)
    assert "the field queue of a message has the wrong type" in reply["text"]
