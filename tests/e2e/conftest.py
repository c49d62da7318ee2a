"""The fixtures of the end-to-end tests. QUIVER_BUILD names the build folder to test."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "hosts")

from fresh_hosts import fresh_hosts  # noqa: E402, F401
from harness import Cluster, account  # noqa: E402
from hosts import shared_site, site  # noqa: E402, F401
from skips import is_needed  # noqa: E402

SHARED_NODES = ["n1:ncpus=8:mem=16gb"]
SHOWN_LOG_SIZE = 8000


def pytest_configure():
    """`nohup` and `&` ignore signals that tests send. Unlike that, a handler is not inherited."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def new_folder(parent, prefix, mode):
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    folder.chmod(mode)
    return folder


@pytest.fixture(scope="session")
def scratch():
    """A folder that every user can pass through, unlike pytest's own."""
    # What a test writes or makes is then open to the accounts that its jobs run as.
    os.umask(0)
    folder = new_folder("/tmp", "quiver-test-", 0o755)
    (folder / "reports").mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def homes():
    """Where clusters go: in memory if there is room, or most of a run is spent on the disk."""
    memory = os.statvfs("/dev/shm")
    suits = memory.f_bavail * memory.f_frsize > 4 << 30 and not memory.f_flag & os.ST_NOEXEC
    folder = new_folder("/dev/shm" if suits else "/tmp", "quiver-test-", 0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def workdir(scratch):
    return new_folder(scratch, "work-", 0o777)


@pytest.fixture
def alice():
    return account(1)


@pytest.fixture
def bob():
    return account(2)


def destroy(cluster):
    if (cluster.home / "pbs.conf").exists():
        cluster.down("--kill", cwd="/")
    cluster.check_sanitizers()
    shutil.rmtree(cluster.home, ignore_errors=True)


@pytest.fixture(scope="session")
def new_home(scratch, homes):
    """Gives homes with an unused database. A copy takes a sixth of the time of an initdb."""
    model = Cluster(new_folder(homes, "home-", 0o755), new_folder(scratch, "work-", 0o777))
    try:
        model.up("--node=model")
        model.qmgr("delete node model")
    finally:
        model.down()
    # Large buffers double the time that PostgreSQL takes to start.
    with open(model.home / "db/data/postgresql.conf", "a") as settings:
        print("shared_buffers = 64MB", file=settings)

    def new():
        home = new_folder(homes, "home-", 0o755)
        subprocess.run(["cp", "-a", "db", "quiver.lock", home], cwd=model.home, check=True)
        return home

    return new


@pytest.fixture
def clusters(request):
    """The clusters of this test, whose logs are shown if it fails."""
    request.node.clusters = []
    return request.node.clusters


@pytest.fixture
def new_cluster(homes, workdir, clusters):
    """Gives clusters that have not been started, and destroys them after the test."""
    with contextlib.ExitStack() as cleanup:

        def new(home=None, **options):
            cluster = Cluster(home or new_folder(homes, "home-", 0o755), workdir, **options)
            clusters.append(cluster)
            cleanup.callback(destroy, cluster)
            return cluster

        yield new


@pytest.fixture
def make_cluster(new_cluster, new_home):
    def make(nodes=SHARED_NODES):
        cluster = new_cluster(new_home())
        cluster.start(nodes)
        return cluster

    return make


class SharedCluster:
    """A worker's one cluster. It is replaced if a test leaves it beyond repair."""

    def __init__(self, new_home):
        self.new_home = new_home
        self.cluster = None
        self.baseline = None

    def borrow(self, workdir):
        if not self.cluster:
            self.cluster = Cluster(self.new_home(), workdir)
            with self.discarded_on_failure():
                self.cluster.start(SHARED_NODES)
                self.cluster.qmgr("set server mailer=/bin/true")
                self.baseline = self.cluster.configuration()
        self.cluster.workdir = workdir
        return self.cluster

    def reset(self):
        with self.discarded_on_failure():
            self.cluster.up(*(f"--node={node}" for node in SHARED_NODES))
            self.cluster.clear_jobs()
            self.cluster.restore(self.baseline)
            # A server remembers failures for a while, and the next test must not see them.
            if self.cluster.request("server.health")["problems"]:
                self.cluster.kill("server", signal.SIGTERM)
                self.cluster.up()
        self.cluster.check_sanitizers()

    def discard(self):
        cluster, self.cluster = self.cluster, None
        if cluster:
            destroy(cluster)

    @contextlib.contextmanager
    def discarded_on_failure(self):
        try:
            yield
        except BaseException:
            self.discard()
            raise


@pytest.fixture(scope="session")
def shared_cluster(new_home):
    shared = SharedCluster(new_home)
    yield shared
    shared.discard()


@pytest.fixture
def cluster(shared_cluster, workdir, clusters):
    clusters.append(shared_cluster.borrow(workdir))
    yield shared_cluster.cluster
    shared_cluster.reset()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and os.environ.get("QUIVER_NO_NEEDLESS_SKIPS"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not is_needed(reason):
            report.outcome, report.longrepr = "failed", f"it could run here, but says: {reason}"
    if report.failed:
        for cluster in getattr(item, "clusters", []):
            for name, text in cluster.unread_logs().items():
                if text:
                    report.sections.append((f"{cluster.home}/logs/{name}", text[-SHOWN_LOG_SIZE:]))
