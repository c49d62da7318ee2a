"""Hosts as a newcomer finds them: with no cluster, and the usual system folders to themselves."""

import contextlib

import pytest

from harness import BIN, IS_ROOT, SOURCE, sanitizer_options
from hosts import Site

HIDDEN = ["/srv", "/usr/local", "/var/lib"]
SSH = """#!/bin/sh
host=$1
shift
exec nsenter --target="$(cat "${0%/*}/$host.pid")" --net --uts --mount sh -c "$*"
"""


class FreshHosts:
    """They are 10.0.0.1, 10.0.0.2 and so on, and share /srv. Their `ssh` leads to each other."""

    def __init__(self, site, clusters):
        self.site, self.clusters = site, clusters
        self.tools = site.folder / "tools"
        self.tools.mkdir()
        (self.tools / "ssh").write_text(SSH)
        (self.tools / "ssh").chmod(0o755)
        (site.folder / "srv").mkdir()
        self.variables = sanitizer_options("stderr") | {
            "PATH": f"{self.tools}:{BIN}:/var/lib/quiver/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            # Or an /etc/pbs.conf could lead to a real cluster of this machine.
            "PBS_HOME": "/var/lib/quiver",
            "PBS_CONF_FILE": None,
        }

    def add(self, name):
        host = self.site.add(name)
        host.home.mkdir(0o755)
        host.namespaces.shell(
            f"ip address add 10.0.0.{self.site.added}/24 dev eth0\n"
            + "".join(f"mount -t tmpfs -o mode=755 none {top}\n" for top in HIDDEN)
            + f"mount --bind {self.site.folder}/srv /srv\n"
            f"ln -s {host.home} /var/lib/quiver\n"
        )
        (self.tools / f"{name}.pid").write_text(str(host.namespaces.holder.pid))
        self.clusters.append(host)
        return host


@pytest.fixture
def fresh_hosts(homes, workdir, clusters):
    if not IS_ROOT:
        pytest.skip("needs root, to make hosts out of namespaces")
    if any(path.is_relative_to(top) for top in HIDDEN for path in [BIN, SOURCE]):
        pytest.skip(f"needs a checkout outside {', '.join(HIDDEN)}")
    folder = homes / f"hosts-{workdir.name}"
    folder.mkdir(0o755)
    with contextlib.closing(Site(folder, workdir)) as site:
        yield FreshHosts(site, clusters)
