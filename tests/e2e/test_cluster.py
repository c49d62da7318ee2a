"""quiver up, env, status and down, for root and for an ordinary user."""

import contextlib
import ctypes
import os
import pwd
import shutil
import signal
from pathlib import Path

import pytest

from harness import BIN, IS_ROOT, ME, account, is_alive, needs_root, wait_gone, wait_until

NODE = "--node=n1:ncpus=2"
PR_SET_CHILD_SUBREAPER = 36


@pytest.fixture(scope="session")
def open_programs(scratch):
    """The programs, where every user can run them."""
    return Path(shutil.copytree(BIN, scratch / "programs/bin"))


@pytest.fixture
def ordinary(new_cluster, open_programs):
    cluster = new_cluster(owner=account(1) if IS_ROOT else ME, programs=open_programs)
    shutil.chown(cluster.home, cluster.owner)
    return cluster


@pytest.fixture(params=[pytest.param("root", marks=needs_root), "ordinary"])
def anyones(request, new_cluster):
    """A cluster that is yet to be created, once for each kind of owner."""
    return new_cluster() if request.param == "root" else request.getfixturevalue("ordinary")


@contextlib.contextmanager
def lingering_zombies():
    """As in a container whose first process reaps nothing."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def user_of(pid):
    uid = Path(f"/proc/{pid}/status").read_text().partition("\nUid:")[2].split()[0]
    return pwd.getpwuid(int(uid)).pw_name


def runs_a_job(cluster, user=None):
    """Gives the name of the user that the job ran as."""
    job = cluster.qsub("-o", "who", "--", "/usr/bin/id", "-un", user=user)
    assert cluster.wait_finished(job)["Exit_status"] == 0
    who = cluster.workdir / "who"
    name = who.read_text().strip()
    who.unlink()
    return name


def start_long_job(cluster):
    """Gives the id and the pid of a job that exits 7 once the file `go` is there."""
    script = 'cd "$PBS_O_WORKDIR"; echo $$ >pid; until [ -e go ]; do sleep 0.05; done; exit 7'
    job = cluster.qsub("--", "/bin/sh", "-c", script)
    file = cluster.workdir / "pid"
    pid = int(wait_until(lambda: file.exists() and file.read_text(), "the job to start"))
    file.unlink()
    return job, pid


def sql(cluster, statement, user, check=True):
    conninfo = (cluster.home / "server_priv/db.conninfo").read_text()
    options = {"user": user, "cwd": cluster.home, "check": check}
    return cluster.run("psql", "-XAtc", statement, conninfo, **options)


def refusal(result, status=1):
    assert result.returncode == status, result.stderr
    assert result.stdout == ""
    return result.stderr


def test_a_new_cluster_has_one_node_and_runs_jobs(anyones):
    anyones.up(umask=0o077)
    service = "quiver" if anyones.owner == "root" else anyones.owner
    assert {daemon: user_of(pid) for daemon, pid in anyones.pids().items()} == {
        "db": service,
        "server": service,
        "sched": service,
        f"mom:{anyones.server}": anyones.owner,
    }
    assert anyones.nodes()[anyones.server]["resources_available"]["ncpus"] >= 1
    assert runs_a_job(anyones) == anyones.manager
    assert anyones.job("1")["queue"] == "workq"

    show = (
        "select current_setting(unnest(array['fsync', 'synchronous_commit', 'listen_addresses']))"
    )
    assert sql(anyones, show, service).stdout == "on\non\n\n"
    assert (anyones.home / "db").stat().st_mode & 0o777 == 0o700
    assert (anyones.home / "server_priv/db.conninfo").stat().st_mode & 0o777 == 0o600


@needs_root
def test_the_database_admits_the_service_account_alone(cluster, alice):
    assert "Permission denied" in sql(cluster, "select 1", alice, check=False).stderr
    assert "does not exist" in sql(cluster, "select 1", "root", check=False).stderr


def test_up_brings_back_just_what_was_killed(anyones):
    with lingering_zombies():
        anyones.up(NODE)
        job, pid = start_long_job(anyones)
        for victims in [[], ["db"], ["sched"], ["mom:n1"], ["server"], ["server", "db", "mom:n1"]]:
            before = anyones.pids()
            for daemon in victims:
                os.kill(before[daemon], signal.SIGKILL)
            anyones.up()
            after = anyones.pids()
            assert all(map(is_alive, after.values())), victims
            restarted = {daemon for daemon in after if after[daemon] != before[daemon]}
            assert restarted == {*victims, *(["sched"] if "server" in victims else [])}
    assert is_alive(pid)
    (anyones.workdir / "go").touch()
    assert anyones.wait_finished(job)["Exit_status"] == 7
    assert runs_a_job(anyones) == anyones.manager


def test_down_leaves_jobs_running_unless_told_to_kill(anyones):
    anyones.up("--node=n1:ncpus=1")
    job, pid = start_long_job(anyones)
    waiting = anyones.qsub("--", "/bin/true")
    daemons = anyones.pids()

    anyones.down()
    assert not any(map(is_alive, daemons.values()))
    assert anyones.pids() == dict.fromkeys(daemons)
    assert anyones.quiver("status").stdout.split()[1:8:2] == ["down"] * 4
    assert "the cluster is stopped" in anyones.run("qstat", check=False).stderr
    assert is_alive(pid)

    anyones.up()
    assert anyones.job(job)["job_state"] == "R"
    anyones.down("--kill")
    assert not is_alive(pid)

    anyones.up()
    assert anyones.wait_finished(job)["Exit_status"] == 256 + signal.SIGTERM
    assert anyones.wait_finished(waiting)["Exit_status"] == 0

    _, pid = start_long_job(anyones)
    anyones.down()
    anyones.down("--kill")
    assert not is_alive(pid)


def test_nodes_are_remembered_changed_and_forgotten(make_cluster):
    cluster = make_cluster(["a:ncpus=4:model=epyc", "b:ncpus=2:mem=1gb:rack='r:1'"])
    definition = cluster.qmgr("list resource model").stdout
    assert "type = string" in definition
    assert "flag = h" in definition
    assert cluster.nodes()["b"]["resources_available"]["rack"] == "r:1"

    before = cluster.pids()
    cluster.up("--node=a:ncpus=6:model=xeon", "--node=c:ncpus=1")
    offers = cluster.nodes()["a"]["resources_available"]
    assert (offers["ncpus"], offers["model"]) == (6, "xeon")
    assert cluster.pid("mom:b") == before["mom:b"]

    cluster.qmgr("create resource cores type=long,flag=nh")
    assert "cores must be" in refusal(cluster.up("--node=d:cores=many", check=False))

    cluster.qmgr("delete node b")
    cluster.up()
    assert not is_alive(before["mom:b"])
    cluster.down()
    cluster.up()
    assert list(cluster.pids()) == ["db", "server", "sched", "mom:a", "mom:c"]
    states = {name: node["state"] for name, node in cluster.nodes().items()}
    assert states == {"a": "free", "c": "free"}


def test_bad_arguments_are_refused_before_anything_is_made(new_cluster, workdir):
    cluster = new_cluster(workdir / "cluster")
    for arguments, status, cause in [
        (["--node="], 1, "its name must be"),
        (["--node=../x"], 1, "its name must be"),
        (["--node=a b"], 1, "its name must be"),
        (["--node=a:ncpus"], 1, "must be RESOURCE=VALUE"),
        (["--node=a:ncpus="], 1, "ncpus has no value"),
        (["--node=a:ncpus=four"], 1, "ncpus must be"),
        (["--node=a:ncpus=-1"], 1, "ncpus cannot be negative"),
        (["--node=a:mem=4parsecs"], 1, "mem must be a size"),
        (["--node=a:walltime=10"], 1, "walltime is not a resource that nodes offer"),
        (["--node=a:1x=2"], 1, "1x is not a resource's name"),
        (["--node=a:x=1:X=2"], 1, "X is given twice"),
        (["--node=a:x='1"], 1, "is not closed"),
        (["--node=a:x=1\n2"], 1, "control character"),
        (["--node=a", "--node=a"], 1, "a is given twice"),
        (["--db="], 1, "--db needs a connection string"),
        (["--dir="], 1, "--dir needs"),
        (["--dir=a:b"], 1, "colon"),
        (["--node"], 2, "a value must follow --node"),
        (["--listen=head"], 1, "is not ADDRESS:PORT"),
        (["--frob"], 2, "unknown option --frob"),
        (["-xy"], 2, "unknown option -x"),
        (["now"], 2, "unexpected argument now"),
    ]:
        (line,) = refusal(cluster.up(*arguments, check=False), status).splitlines()
        assert cause in line
    for verb in ["env", "status", "down"]:
        assert "there is no cluster in" in refusal(cluster.quiver(verb, check=False))
    assert list(workdir.iterdir()) == []


def test_a_folder_that_holds_something_else_is_left_alone(new_cluster):
    cluster = new_cluster()
    (cluster.home / "thesis.tex").touch()
    assert "is not empty" in refusal(cluster.up(check=False))
    assert [file.name for file in cluster.home.iterdir()] == ["thesis.tex"]


def test_help_and_version(new_cluster):
    cluster = new_cluster()

    def quiver(*arguments):
        return cluster.run("quiver", *arguments, user=ME, check=False)

    assert quiver("--version").stdout.startswith("quiver ")
    for verb in ["up", "env", "status", "down", "import"]:
        assert f"\n  {verb} " in quiver("--help").stdout
        assert quiver(verb, "--help").stdout.startswith(f"usage: quiver {verb} ")
    assert "unknown command sideways" in refusal(quiver("sideways"), 2)


def test_a_long_folder_with_blanks_and_quotes(anyones):
    anyones.home /= Path("long" * 30) / 'it\'s a "$(folder)" `x` \\ é '
    anyones.up(NODE)
    assert runs_a_job(anyones) == anyones.manager

    bare = {"PBS_HOME": None, "PBS_CONF_FILE": None, "PATH": "/usr/bin:/bin"}
    uses = '\nqstat -B >/dev/null && test -x "$PBS_EXEC/bin/qsub" && printenv PBS_HOME'
    shown = anyones.run("sh", input=anyones.quiver("env").stdout + uses, env=bare)
    assert shown.stdout == f"{anyones.home}\n"
    sourced = anyones.run("sh", "-c", '. "$PBS_CONF_FILE"; printf %s "$PBS_HOME"')
    assert sourced.stdout == str(anyones.home)


def test_an_ordinary_users_default_folder(ordinary):
    state = ordinary.home / "state"
    ordinary.home = state / "quiver"
    env = {"XDG_STATE_HOME": str(state), "PBS_HOME": None, "PBS_CONF_FILE": None}
    ordinary.run("quiver", "up", NODE, env=env)
    assert ordinary.pid("mom:n1")
    assert ordinary.server in ordinary.run("qstat", "-B", env=env).stdout


def test_without_dir_quiver_means_the_cluster_that_the_shell_points_at(ordinary, workdir):
    env = {"XDG_STATE_HOME": str(workdir / "state")}
    assert "did you mean ncpus?" in ordinary.up("--node=n1:cpus=4").stdout
    assert "mom:n1 " in ordinary.run("quiver", "status", env=env).stdout
    ordinary.run("quiver", "down", env=env)
    assert f"(its folder is {ordinary.home})" in ordinary.run("qstat", check=False).stderr
    ordinary.run("quiver", "up", env=env)
    assert ordinary.pid("mom:n1")
    assert not (workdir / "state").exists()


def test_an_interrupted_first_up_is_finished_by_the_next(anyones):
    command = [anyones.programs / "quiver", "up", "--dir", anyones.home, NODE]
    with anyones.spawn(*command, user=anyones.owner) as first:
        wait_until((anyones.home / "db/data.new/base").exists, "the database to be half made")
        first.kill()
    assert not (anyones.home / "db/data").exists()

    # Two at once take turns.
    with anyones.spawn(*command, user=anyones.owner) as rival:
        anyones.up(NODE)
        assert rival.wait() == 0
    assert runs_a_job(anyones) == anyones.manager


def test_a_server_that_cannot_start_says_why(make_cluster):
    cluster = make_cluster()
    sql(cluster, "insert into quiver.migration values (9999)", user_of(cluster.pid("db")))
    cluster.kill("server", signal.SIGTERM)
    complaint = refusal(cluster.up(check=False))
    assert "server could not start" in complaint
    assert "9999, which is newer than this program's" in complaint


def test_daemons_keep_nothing_of_the_callers(new_cluster, new_home, workdir):
    cluster = new_cluster(new_home())
    with open(workdir / "secret", "w") as secret:
        cluster.up(NODE, env={"SECRET": "x", "TZ": "UTC-3"}, pass_fds=[secret.fileno()])
    for daemon in ["db", "server", "mom:n1"]:
        pid = cluster.pid(daemon)
        assert os.getsid(pid) == pid
        assert os.readlink(f"/proc/{pid}/fd/0") == "/dev/null"
        assert workdir / "secret" not in [fd.resolve() for fd in Path(f"/proc/{pid}/fd").iterdir()]
        variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        assert b"SECRET=x" not in variables
        # PostgreSQL writes its title over them.
        assert b"TZ=UTC-3" in variables or daemon == "db"


def test_the_sites_database_is_used_and_remembered(new_cluster, make_cluster):
    site, cluster = make_cluster(), new_cluster()
    sql(site, "create database other", user_of(site.pid("db")))
    conninfo = f"host={site.home}/db dbname="

    complaint = refusal(cluster.up("--db", conninfo + "missing", check=False))
    assert "server could not start" in complaint
    assert '"missing" does not exist' in complaint

    cluster.up("--db", conninfo + "other", NODE)
    job = cluster.qsub("-h", "--", "/bin/true")
    assert "Stop it first" in refusal(cluster.up("--db", conninfo + "postgres", check=False))
    cluster.down()
    cluster.up()
    assert cluster.job(job)["job_state"] == "H"
    assert cluster.pid("db") is None
    assert not (cluster.home / "db").exists()
    assert "private database" in refusal(site.up("--db", conninfo + "other", check=False))
    cluster.down()


@needs_root
def test_programs_closed_to_others_are_copied_and_refreshed(new_cluster, new_home, workdir, alice):
    (workdir / "closed").mkdir(0o700)
    cluster = new_cluster(new_home(), programs=Path(shutil.copytree(BIN, workdir / "closed/bin")))
    cluster.up(NODE)
    assert runs_a_job(cluster, alice) == alice

    def copies():
        return {file.name: file.stat().st_ino for file in (cluster.home / "bin").iterdir()}

    before = copies()
    with open(cluster.programs / "pbs_server", "ab") as rebuilt:
        rebuilt.write(b"\0")
    cluster.up()
    assert [name for name, inode in copies().items() if inode != before[name]] == ["pbs_server"]
    assert runs_a_job(cluster, alice) == alice


@needs_root
def test_beneath_a_closed_folder_it_serves_root_and_says_so(new_cluster):
    cluster = new_cluster()
    closed = cluster.home
    closed.chmod(0o700)
    cluster.home = closed / "cluster"
    cluster.programs = Path(shutil.copytree(BIN, closed / "bin"))
    cluster.manager = "root"
    assert "only root can use this cluster" in cluster.up(NODE).stderr
    assert runs_a_job(cluster) == "root"


@needs_root
def test_only_its_owner_runs_a_cluster(cluster, ordinary, alice):
    ordinary.up(NODE)
    for verb in ["up", "status", "down"]:
        assert f"belongs to {alice}" in refusal(ordinary.quiver(verb, user="root", check=False))
    for words in [["up"], ["status", "--json"], ["down"]]:
        refused = ordinary.run("quiver", *words, "--dir", cluster.home, check=False)
        assert "belongs to root" in refusal(refused)
    assert "export PBS_HOME=" in ordinary.run("quiver", "env", "--dir", cluster.home).stdout


@needs_root
def test_root_is_not_led_by_the_service_accounts_files(make_cluster, workdir, alice):
    cluster = make_cluster()
    pid_file = cluster.home / "run/server.pid"
    server = pid_file.read_text()
    with cluster.spawn("cat", user=alice) as bystander:
        # The real server still holds the lock.
        pid_file.write_text(f"{bystander.pid}\n")
        assert cluster.pid("server") is None
        os.kill(int(server), signal.SIGTERM)
        cluster.down()
        assert bystander.poll() is None
    wait_gone(int(server))

    roots = workdir / "roots"
    roots.touch(0o600)
    roots.write_text("host=private")
    conninfo = cluster.home / "server_priv/db.conninfo"
    conninfo.unlink()
    conninfo.symlink_to(roots)
    cluster.up()
    assert roots.read_text() == "host=private"
    assert not conninfo.is_symlink()
