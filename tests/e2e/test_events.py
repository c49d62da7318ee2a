"""A client follows the server's events by their numbers."""

from concurrent.futures import ThreadPoolExecutor

from job_tools import UNTIL_GO, held, release, subjob, submit_sh


class Follower:
    def __init__(self, cluster, user=None):
        self.cluster, self.user = cluster, user
        self.next = self.ask()["next"]

    def ask(self, **fields):
        return self.cluster.request("event.follow", as_user=self.user, **fields)

    def until(self, *last):
        """Gives (kind, id, state) of each event, with any exit status, up to one like `last`."""
        seen = []
        while not any(event[: len(last)] == last for event in seen):
            reply = self.ask(wait=True, **{"from": self.next})
            numbers = [self.next - 1, *(e.pop("number") for e in reply["events"]), reply["next"]]
            assert numbers == sorted(set(numbers)) and len(numbers) > 2
            seen += [tuple(event.values()) for event in reply["events"]]
            self.next = reply["next"]
        return seen


def story(events, subject):
    return [(kind, *rest) for kind, name, *rest in events if name == subject]


def test_a_job_is_followed_from_its_submission_to_its_end(cluster):
    follower = Follower(cluster)
    assert follower.ask(**{"from": follower.next})["events"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(follower.until, "job")
        job = submit_sh(cluster, f"{UNTIL_GO}; exit 3", "-h")
        events = waiting.result()
    cluster.run("qalter", "-N", "renamed", job)
    cluster.run("qrls", job)
    events += follower.until("run", job, "running")
    cluster.run("qrerun", job, user=cluster.manager)
    events += follower.until("run", job, "running")
    release(cluster)
    events += follower.until("job", job, "finished")
    start = [("job", "queued"), ("job", "running"), ("run", "running")]
    end = [("run", "ended", 3), ("job", "finished", 3)]
    assert story(events, job) == [("job", "held"), *start, ("run", "requeued"), *start, *end]


def test_subjobs_nodes_and_reservations_are_followed(cluster):
    follower = Follower(cluster)
    array = submit_sh(cluster, "exit $PBS_ARRAY_INDEX", "-h", "-J", "0-200")
    cluster.run("qdel", subjob(array, 2), subjob(array, "3-200"))
    cluster.run("qrls", array)
    events = follower.until("job", array, "finished")
    assert ("subjobs", "changed") in story(events, array)
    assert story(events, subjob(array, 1)) == [("run", "running"), ("run", "ended", 1)]
    assert story(events, subjob(array, 2)) == [("run", "ended", 265)]

    cluster.qmgr("set node n1 state=offline", "set node n1 state=free")
    cluster.qmgr("create node spare", "delete node spare")
    words = cluster.run("pbs_rsub", "-I30", "-R", "206001010000", "-D", "60").stdout.split()
    cluster.run("pbs_rdel", words[0])
    events = follower.until("reservation", words[0], "ending")
    assert story(events, "n1") == [("node", "unusable"), ("node", "usable")]
    assert story(events, "spare")[-1] == ("node", "deleted")
    assert [state for _, state in story(events, words[0])] == ["unconfirmed", "confirmed", "ending"]


def test_a_user_follows_only_what_qstat_shows(cluster, alice, bob):
    cluster.qmgr("set server query_other_jobs=false")
    follower, manager = Follower(cluster, alice), Follower(cluster, cluster.manager)
    first = follower.next
    other, own = held(cluster, user=bob), held(cluster, user=alice)
    assert follower.until("job", own) == [("job", own, "held")]
    assert [event[1] for event in manager.until("job", own)] == [other, own]
    cluster.qmgr("set server query_other_jobs=true")
    assert [event["id"] for event in follower.ask(**{"from": first})["events"]] == [other, own]


def test_numbers_rise_across_a_crash_and_a_restore(make_cluster):
    cluster = make_cluster()
    cluster.quiver("backup", cluster.workdir / "saved")
    follower = Follower(cluster)

    def carries_on():
        reply = follower.ask(wait=True, **{"from": follower.next})
        assert reply["missed"] and "events" not in reply and reply["next"] > follower.next
        follower.next = reply["next"]
        follower.until("job", held(cluster), "held")

    follower.until("job", held(cluster), "held")
    cluster.kill("server")
    cluster.up()
    carries_on()
    cluster.down()
    cluster.quiver("restore", "--replace", cluster.workdir / "saved")
    cluster.up()
    carries_on()
    assert follower.ask(**{"from": follower.next + 10**9})["missed"]
    assert "from" in follower.ask(**{"from": "soon"})["text"]
