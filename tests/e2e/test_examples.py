"""Runs the examples of the README and the guides. CONTRIBUTING.md says how they are marked."""

import re

import pytest

from harness import BIN, SOURCE

STEP = re.compile(
    r"^```(?P<language>\w+) test ?(?P<file>\S*)\n(?P<example>.*?)^```$"
    r"|^<!-- test ?(?P<word>\S*):\s(?P<setup>.*?)-->$"
    r"|^<!-- hosts: (?P<hosts>.*?)-->$",
    re.M | re.S,
)
FENCE = re.compile(
    r"^(?P<excuse><!-- not run: \w[^\n]*-->\n)?```(?P<marks>[^\n]*)\n(?P<text>.*?)^```$",
    re.M | re.S,
)
MANUAL = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
PAGES = [page for page in MANUAL if STEP.search(page.read_text())]


class Reader:
    """Follows a page, as the cluster's owner."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.variables = {}
        self.stand_ins = {}

    def shell(self, script, check=True):
        """Gives standard output and error together."""
        command = ["bash", "-e", "-o", "pipefail", "-c", f"exec 2>&1\n{script}"]
        place = {"user": self.cluster.owner, "cwd": self.cluster.workdir, "env": self.variables}
        result = self.cluster.run(*command, input="", check=False, **place)
        assert result.returncode == 0 or not check, f"{script}\n{result.stdout}"
        return result.stdout

    def filled_in(self, text):
        """A number after = is an amount, and one beside - is part of a range."""
        return re.sub(r"=\d+|[\w-]+", lambda word: self.stand_ins.get(word[0], word[0]), text)

    def replay(self, transcript):
        def without_names(text):
            text = text.replace(f"user {self.cluster.owner} ", "user alice ")
            return re.sub(rf"\d+\.(head|{re.escape(self.cluster.server)})\b", "ID", text)

        for exchange in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
            command, _, expected = exchange.partition("\n")
            shown = self.shell(command, check=False)
            assert without_names(shown) == without_names(expected), command

    def move_to(self, hosts, names):
        self.cluster, *_ = [hosts.add(name) for name in names]
        self.variables = hosts.variables

    def follow(self, step):
        if step["word"]:
            self.stand_ins[step["word"]] = re.match(r"\w+", self.shell(step["setup"]))[0]
        elif step["setup"]:
            self.shell(step["setup"])
        elif step["file"]:
            (self.cluster.workdir / step["file"]).write_text(step["example"])
        elif step["language"] == "qmgr":
            self.cluster.run("qmgr", "-a", input=step["example"], user=self.cluster.owner)
        elif step["language"] == "console":
            self.replay(step["example"])
        else:
            assert step["language"] == "sh"
            self.shell(self.filled_in(step["example"]))


def furnish(workdir):
    """Like a checkout in which `./run build` has nothing left to do."""
    (workdir / "job.sh").write_text("true\n")
    (workdir / "build").symlink_to(BIN.parent)
    (workdir / "run").write_text('#!/bin/sh\ntest "$*" = build\n')
    (workdir / "run").chmod(0o755)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(cluster, page, request):
    furnish(cluster.workdir)
    reader = Reader(cluster)
    reader.shell("pbsnodes -o n1")
    try:
        for step in STEP.finditer(page.read_text()):
            if step["hosts"]:
                reader.move_to(request.getfixturevalue("fresh_hosts"), step["hosts"].split())
            else:
                reader.follow(step)
    finally:
        for reservation in cluster.request("reservation.status")["reservations"]:
            cluster.run("pbs_rdel", reservation["id"])


def test_each_example_is_run_or_says_why_not():
    unchecked = []
    for page in MANUAL:
        for fence in FENCE.finditer(page.read_text()):
            language, *marks = fence["marks"].split() or [""]
            is_example = language not in ("", "json") or fence["text"].startswith("$ ")
            if is_example and marks[:1] != ["test"] and not fence["excuse"]:
                unchecked.append(f"{page.name}: {fence['text'].splitlines()[0]}")
    assert unchecked == []
