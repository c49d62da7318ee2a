"""A user's terminal, on which a test runs `qsub -I` or another `program`."""

import fcntl
import os
import re
import select
import struct
import termios

from harness import TIMEOUT


class Terminal:
    def __init__(self, cluster, *options, size=(24, 80), program=None, **how):
        self.outside, self.inside = os.openpty()
        self.unread = ""
        self.resize(*size)
        self.modes = termios.tcgetattr(self.inside)
        files = dict.fromkeys(["stdin", "stdout", "stderr"], self.inside)
        command = ["setsid", "--ctty", *([program] if program else ["qsub", "-I"]), *options]
        self.process = cluster.spawn(*command, env={"TERM": "vt220"}, **files, **how)
        if not program:
            self.job = self.expect(r"qsub: waiting for job (\S+) to start\r\n")[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.inside)

    def hang_up(self):
        if self.outside is not None:
            os.close(self.outside)
        self.outside = None

    def resize(self, rows, columns):
        fcntl.ioctl(self.outside, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.outside, text.encode())

    def expect(self, pattern):
        """Waits for the pattern to be shown, and gives its match."""
        while not (match := re.search(pattern, self.unread)):
            shown = select.select([self.outside], [], [], TIMEOUT)[0]
            assert shown, f"waited for {pattern!r} after {self.unread!r}"
            self.unread += os.read(self.outside, 65536).decode(errors="replace")
        self.unread = self.unread[match.end() :]
        return match

    def ready(self):
        self.expect(f"qsub: job {re.escape(self.job)} ready\r\n")
        return self

    def ask(self, text):
        """Has the job's shell expand the text."""
        self.type(f'echo "<$((6 * 7)):{text}>"\r')
        return self.expect(r"<42:(.*)>\r\n")[1]

    def completed(self):
        """Gives qsub's exit status."""
        self.expect(f"qsub: job {re.escape(self.job)} completed\r\n")
        return self.process.wait(TIMEOUT)
