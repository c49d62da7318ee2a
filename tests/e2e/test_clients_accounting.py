"""Each test reads the accounting log as one reporting tool does."""

import re
from collections import Counter
from dataclasses import dataclass

import pytest

LINE = re.compile(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;([A-Za-z]);(\d+(?:\[\d*\])?\.[\w-]+);([^;]*)")
TIMES = ["ctime", "qtime", "etime", "start", "end"]


@dataclass
class Log:
    lines: list
    plain: str
    a_set: str
    array: str
    killed: str
    never_ran: str

    def records(self, kinds=None):
        """(type, id, text), from a log in which any line of another shape fails."""
        found = [LINE.fullmatch(line).groups() for line in self.lines]
        return [record for record in found if not kinds or record[0] in kinds]

    def ends(self):
        return {job: fields_of(text) for _, job, text in self.records("E")}


def fields_of(text):
    """Split at every blank, quoted or not."""
    return dict(word.split("=", 1) for word in text.split())


@pytest.fixture
def log(cluster):
    """A day with every kind of job in it, and values that invite trouble."""
    awkward = ["-A", 'a b;c" user=x\n(', "-P", "it's"]
    request = "select=2:ncpus=2:mem=1GB,walltime=60,nfilter=ncpus > 1 and host != 'a b;c'"
    plain = cluster.qsub(*awkward, "-l", request, "--", "/bin/false")
    a_set = cluster.qsub("-l", "select=1:ncpus=99||1:ncpus=3", "--", "/bin/true")
    array = cluster.qsub("-J", "1-2", "--", "/bin/true")
    killed = cluster.qsub("--", "/bin/sleep", "600")
    never_ran = cluster.qsub("-h", "--", "/bin/true")
    cluster.wait_state(killed, "R")
    cluster.run("qdel", never_ran, killed)
    for job in plain, a_set, array, killed:
        cluster.accounting(job, until="E")
    numbers = range(int(plain.split(".")[0]), int(never_ran.split(".")[0]) + 1)
    lines = [r.line for r in cluster.accounting() if int(re.search(r"\d+", r.id)[0]) in numbers]
    return Log(lines, plain, a_set, array, killed, never_ran)


def test_pbsparse(log):
    assert [line[20] for line in log.lines] == [kind for kind, _, _ in log.records()]
    for _, _, text in log.records("QSEDm"):
        keys = fields_of(text).keys()
        assert not keys & {"id", "time", "type"}
        assert all(key.count(".") <= 1 for key in keys)
        assert not keys & {key.split(".")[0] for key in keys if "." in key}
    end = log.ends()[log.plain]
    assert end["Resource_List.mem"] == "2gb"
    assert re.fullmatch(r"\d+[kmgt]b", end["resources_used.mem"])


def test_open_xdmod(cluster, log):
    subjobs = [log.array.replace("[]", f"[{index}]") for index in (1, 2)]
    counted = Counter(job for _, job, _ in log.records("E"))
    assert counted == Counter([log.plain, log.a_set, log.array, *subjobs, log.killed])

    def cpus(job):
        parts = log.ends()[job]["exec_host"].split("+")
        return sum(int(re.fullmatch(r"n1/\d+(?:\*(\d+))?", part)[1] or 1) for part in parts)

    assert [cpus(job) for job in (log.plain, log.a_set, subjobs[0])] == [4, 3, 1]
    assert "exec_host" not in log.ends()[log.array]
    for _, _, text in log.records("E"):
        assert re.findall(r"(?:^| )user=(\S+)", text) == [cluster.manager]


def test_pbsacct(log):
    last = {job: kind for kind, job, _ in log.records()}
    assert last.pop(log.never_ran) == "D"
    assert set(last.values()) == {"E"}
    for _, _, text in log.records("QSE"):
        assert all(value.isdigit() for key, value in fields_of(text).items() if key in TIMES)
    times = [int(log.ends()[log.a_set][key]) for key in TIMES]
    assert times == sorted(times)


def test_ncar_accounting_parser(log):
    for _, _, text in log.records("QSEDm"):
        keys = [word.split("=")[0] for word in text.split()]
        assert len(keys) == len(set(keys))
        assert re.findall(r"""["']""", re.sub(r'account="[^"]*"', "", text)) == []
        assert re.sub(r'account="[^"]*"', "", text).count("(") == text.count(")")


def test_swf_converters(log):
    usual = "user group account project jobname queue ctime qtime etime start exec_host exec_vnode"
    usual = (usual + " Resource_List session end Exit_status resources_used run_count").split()

    def order(job):
        return list(dict.fromkeys(key.split(".")[0] for key in log.ends()[job]))

    assert order(log.plain) == usual
    usual.remove("account")
    assert order(log.a_set) == [*usual, "job_set", "job_set_size", "job_set_member"]
