"""Fills the history and the accounting log with copies of one job that really ran.

Each copy has its own number, name and times, and one of 500 owners, in its columns and inside its
records alike. One has finished in each second, up to an hour ago.
"""

import concurrent.futures
import ctypes
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path

from figures import wait_until
from protocol import ask, member, submission
from site_under_test import ordinary_accounts

OWNERS = 500
NAME = "sample00000000"
RECORDS_OF_A_JOB = 3
GAP = 3600
DATE = "%m/%d/%Y %H:%M:%S"


@dataclass
class Sql:
    sql: str


def unpacked(stored):
    """As db/packing.c does it. The copies stay plain, since they must differ."""
    if stored[:2] not in (b"\xc1\x00", b"\xc1\x80"):
        return stored
    words = (Path(__file__).resolve().parents[2] / "db/accounting_words.txt").read_bytes()
    plain, block = ctypes.create_string_buffer(int.from_bytes(stored[2:5])), stored[5:]
    decompress = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe_usingDict
    size = decompress(block, plain, len(block), len(plain), words, len(words))
    return plain.raw if size == len(plain) else stored


def name_of(number):
    return f"sample{number:08}"


def start_job(cluster, account, name):
    """Each of its accounting records gets a row of its own, as those of a longer job do."""
    started = cluster.count("started")
    request = submission(member("1:ncpus=4:mem=8gb"), Job_Name=name)
    cluster.site.qmgr("set server scheduling = false")
    job = ask(cluster.site, request, account.pw_uid)["id"]
    cluster.site.qmgr("set server scheduling = true")
    cluster.await_starts(started + 1)
    cluster.meter.settle()
    return job


class Original:
    """A job that has run, and SQL for the rows of its copies."""

    def __init__(self, cluster, copies):
        """The numbers before its own are left for that many."""
        cluster.change_database(f"""UPDATE quiver.writer SET next_job = next_job + {copies},
            next_accounting = next_accounting + {RECORDS_OF_A_JOB * copies}""")
        cluster.add_nodes([{"ncpus": "8", "mem": "32gb"}])
        self.site, account, began = cluster.site, ordinary_accounts(3)[2], int(time.time())
        self.number = int(start_job(cluster, account, NAME).partition(".")[0])
        cluster.end()
        wait_until(lambda: self.rows("history", "true") and self.rows("charge", "true"))
        self.owner, self.numbers = account.pw_name, range(self.number - copies, self.number)
        self.times = range(began, int(time.time()) + 1)
        self.variables = {self.owner.encode(): "owner", NAME.encode(): "name"}
        self.variables[b"%d." % self.number] = "number"
        for second in self.times:
            date = time.strftime(DATE, time.localtime(second))
            self.variables |= {b"%d" % second: "digits", date.encode(): "date"}
            self.variables[b"\xce" + second.to_bytes(4)] = "packed"
            for ms in range(1000 * second, 1000 * second + 1000):
                self.variables[b"\xcf" + ms.to_bytes(8)] = "packed_ms"

    def rows(self, table, condition):
        text = self.site.sql(f"SELECT to_json(t) FROM quiver.{table} t WHERE {condition}")
        return [json.loads(line) for line in text.splitlines()]

    def expression(self, value):
        if not isinstance(value, str):
            return "at" if value in self.times else json.dumps(value)
        stored = unpacked(bytes.fromhex(value[2:]))
        present = b"|".join(re.escape(text) for text in self.variables if text in stored)
        pieces = re.split(b"(%s)" % present, stored) if present else [stored]
        words = [
            self.variables.get(piece) or f"'\\x{piece.hex()}'::bytea" for piece in pieces if piece
        ]
        return " || ".join(words) or "''::bytea"

    def copies(self, table, rows, numbers):
        """`rows` may have SQL in the place of a number. Each job's rows lie together."""
        columns = {
            name: [
                row[name].sql if isinstance(row[name], Sql) else self.expression(row[name])
                for row in rows
            ]
            for name in rows[0]
        }
        cases = (
            "CASE nth " + "".join(f"WHEN {n} THEN {each} " for n, each in enumerate(values)) + "END"
            for values in columns.values()
        )
        width = len(self.owner) - len("user")
        return f"""
            INSERT INTO quiver.{table} ({", ".join(columns)}) SELECT {", ".join(cases)} FROM (
                SELECT n, at, generate_series(0, {len(rows) - 1}) AS nth,
                    ('user' || lpad((n * 7919 % {OWNERS})::text, {width}, '0'))::bytea AS owner,
                    ('sample' || lpad(n::text, 8, '0'))::bytea AS name,
                    (n || '.')::bytea AS number, at::text::bytea AS digits,
                    to_char(to_timestamp(at), 'MM/DD/YYYY HH24:MI:SS')::bytea AS date,
                    '\\xce' || int4send(at::int) AS packed,
                    '\\xcf' || int8send(1000 * at) AS packed_ms
                FROM (SELECT generate_series({numbers.start}::bigint, {numbers.stop - 1})) AS s (n),
                    LATERAL (SELECT {self.time_of(0)} + n) AS t (at)
                OFFSET 0) AS copy;"""

    def time_of(self, number):
        return self.times.start - GAP - self.number + number

    def log(self):
        return self.rows("accounting", f"job = {self.number} ORDER BY serial")

    def log_lines(self):
        return b"".join(unpacked(bytes.fromhex(row["line"][2:])) for row in self.log())

    def multiply(self, accounted):
        """Only so many copies, the latest, have accounting records."""
        log, own = self.log(), f"id = {self.number}"
        serials = {
            row["serial"]: Sql(
                f"{log[0]['serial'] + nth} + {RECORDS_OF_A_JOB} * (n - {self.number})"
            )
            for nth, row in enumerate(log)
        }
        changes = {
            "accounting": [
                row | {"serial": serials[row["serial"]], "job": Sql("n")} for row in log
            ],
            "job": [row | {"id": Sql("n")} for row in self.rows("job", own)],
            "history": [row | {"id": Sql("n")} for row in self.rows("history", own)],
            "charge": [row | {"id": serials[row["id"]]} for row in self.rows("charge", "true")],
        }

        def insert(table):
            numbers = self.numbers if table in ("job", "history") else self.numbers[-accounted:]
            bulk_insert(self.site, table, self.copies(table, changes[table], numbers))

        pool = concurrent.futures.ThreadPoolExecutor(2)
        try:
            list(pool.map(insert, changes))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def bulk_insert(site, table, insertion):
    """Without a log, which nothing reads, and with the indexes made afterwards."""
    found = site.sql(f"""
        SELECT indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index
        WHERE indrelid = 'quiver.{table}'::regclass AND NOT indisprimary""")
    indexes = dict(line.split("|", 1) for line in found.splitlines())
    site.sql(f"""
        SET maintenance_work_mem = '1GB';
        ALTER TABLE quiver.{table} SET UNLOGGED, SET (autovacuum_enabled = false, fillfactor = 100);
        {"".join(f"DROP INDEX {name};" for name in indexes)}
        {insertion}
        {"".join(f"{definition};" for definition in indexes.values())}
        {"VACUUM" if table in ("history", "charge") else ""} ANALYZE quiver.{table};""")
