"""A job that can never run is accepted, and its owner is told."""

from harness import wait_until
from job_tools import SLEEP, TRUE, add_queue

NEVER = "can never run"


def remark(cluster, *command):
    """What a command says on stderr. A scheduler that is slow to answer is asked again."""
    return wait_until(lambda: cluster.run(*command).stderr, f"a warning from {command}", timeout=20)


def test_qsub_says_why_in_one_line_and_a_dry_run_fails(cluster):
    cluster.qmgr(
        "create resource seats type=long,flag=q",
        "create resource model type=string,flag=h",
        "set server resources_available.seats=2,scheduling=false",
        "create node small resources_available.ncpus=1,resources_available.host=n1",
    )
    add_queue(cluster, "tied")
    add_queue(cluster, "limited", "max_run_res.ncpus=[u:PBS_GENERIC=2]")
    cluster.qmgr("set node small queue=tied")
    for options, cause in [
        (["-lncpus=99"], "ncpus (R: 99 A: 8 T: 8)"),
        (["-lselect=9:ncpus=1"], "ncpus (R: 9 A: 8 T: 8)"),
        (["-lselect=2,place=scatter"], "Not enough total nodes"),
        (["-lnfilter=mem > 1tb"], "No node satisfies nfilter"),
        (["-lselect=1:model=x", "-h"], "model (x != "),
        (["-lseats=3", "-J1-2"], "seats"),
        (["-qlimited", "-lncpus=3"], "may have 2 ncpus"),
        (["-qtied", "-lncpus=2"], "ncpus (R: 2 A: 1 T: 1)"),
        (["-Lncpus=99", "-Lseats=3", "-Lmem=1tb"], "whichever member"),
    ]:
        text = remark(cluster, "qsub", *options, *SLEEP)
        assert (text.count("\n"), NEVER in text, cause in text) == (1, True, True), text
        result = cluster.run("qsub", "--dry-run", *options, *SLEEP, check=False)
        assert (result.returncode, "can never start" in result.stdout) == (1, True), options

    cluster.run("pbsnodes", "-o", "n1")
    for options in [["-lncpus=8"], ["-qtied"], ["-Lncpus=99", "-Lnfilter=(mem > 1gb)"]]:
        assert cluster.run("qsub", *options, *SLEEP).stderr == ""
        cluster.run("qsub", "--dry-run", *options, *SLEEP)

    job = cluster.qsub("-lncpus=4", *SLEEP)
    assert f"job {job} {NEVER}" in remark(cluster, "qmove", "tied", job)
    cluster.qmgr("set node small resources_available.ncpus=4")
    assert cluster.run("qsub", "-qtied", "-lncpus=2", *SLEEP).stderr == ""
    assert f"job {job} {NEVER}" in remark(cluster, "qalter", "-lncpus=5", job)


def test_a_node_that_had_room_for_one_job_is_checked_again_for_the_next(cluster):
    cluster.qmgr(*(f"create node m{i} resources_available.ncpus={i}" for i in (*range(1, 9), 50)))
    for ncpus in (40, 50):
        assert cluster.run("qsub", "-h", f"-lncpus={ncpus}", *SLEEP).stderr == ""
    assert NEVER in remark(cluster, "qsub", "-h", "-lncpus=51", *SLEEP)
    cluster.qmgr("set node m50 resources_available.ncpus=20")
    assert NEVER in remark(cluster, "qsub", "-h", "-lncpus=40", *SLEEP)
    cluster.qmgr("delete node m50")
    assert NEVER in remark(cluster, "qsub", "-h", "-lncpus=20", *SLEEP)


def test_a_qsub_that_waits_says_so_first(cluster):
    cluster.qmgr("set server max_run_res.ncpus=[u:PBS_GENERIC=2]")
    with cluster.spawn("qsub", "-Wblock=true", "-lncpus=3", *TRUE) as qsub:
        job = qsub.stdout.readline().strip()
        cluster.run("qdel", job)
        assert NEVER in qsub.stderr.readline()


def test_a_reservation_may_be_too_small_or_too_short(cluster):
    options = ["-I60", "-R209001021500", "-D1:00:00", "-lselect=1:ncpus=2:mem=1gb"]
    queue = cluster.run("pbs_rsub", *options).stdout.partition(".")[0]
    cluster.qmgr("create node other resources_available.ncpus=8,resources_available.mem=8gb")
    try:
        for option, cause in [
            ("-lselect=1:vnode=other", "do not fit into those of reservation"),
            ("-lmin_walltime=2:00:00", "ends too soon"),
            ("-a209001021700", "ends too soon"),
            ("-lwalltime=2:00:00", "less than its walltime"),
        ]:
            assert cause in remark(cluster, "qsub", "-q", queue, option, *SLEEP)
    finally:
        cluster.run("pbs_rdel", queue)


def test_qsub_warns_of_a_fallback_that_can_never_run(cluster):
    first = ["qsub", "-h", "-L", "select=1", "-L"]
    text = remark(cluster, *first, "on=exit,select=1:ncpus=999", *TRUE)
    assert text.count("\n") == 1 and f"a fallback with on=exit {NEVER}" in text
    assert "ncpus (R: 999" in text
    assert cluster.run(*first, "on=exit,select=1:ncpus=2", *TRUE).stderr == ""
