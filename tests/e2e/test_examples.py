"""Runs the examples of the README and the guides. CONTRIBUTING.md says how they are marked."""

import re

import pytest

from harness import SOURCE

STEP = re.compile(
    r"^```(?P<language>\w+) test ?(?P<file>\S*)\n(?P<example>.*?)^```$"
    r"|^<!-- test ?(?P<word>\S*):\s(?P<setup>.*?)-->$",
    re.M | re.S,
)
PAGES = [
    page
    for page in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
    if STEP.search(page.read_text())
]


class Reader:
    """Follows a page, as the cluster's owner."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.stand_ins = {}

    def shell(self, script, check=True):
        """Gives standard output and error together."""
        command = ["bash", "-e", "-o", "pipefail", "-c", f"exec 2>&1\n{script}"]
        result = self.cluster.run(*command, user=self.cluster.owner, input="", check=False)
        assert result.returncode == 0 or not check, f"{script}\n{result.stdout}"
        return result.stdout

    def filled_in(self, text):
        """A number after = is an amount, and one beside - is part of a range."""
        return re.sub(r"=\d+|[\w-]+", lambda word: self.stand_ins.get(word[0], word[0]), text)

    def replay(self, transcript):
        def without_ids(text):
            return re.sub(rf"\d+\.(head|{re.escape(self.cluster.server)})\b", "ID", text)

        for exchange in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
            command, _, expected = exchange.partition("\n")
            assert without_ids(self.shell(command, check=False)) == without_ids(expected), command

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(cluster, page):
    (cluster.workdir / "job.sh").write_text("true\n")
    reader = Reader(cluster)
    reader.shell("pbsnodes -o n1")
    try:
        for step in STEP.finditer(page.read_text()):
            reader.follow(step)
    finally:
        for reservation in cluster.request("reservation.status")["reservations"]:
            cluster.run("pbs_rdel", reservation["id"])
