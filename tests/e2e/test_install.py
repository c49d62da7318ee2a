"""`cmake --install` and the package. Nothing is installed outside the tests' own folders."""

import subprocess
from pathlib import Path

import pytest

from harness import BIN, IS_ROOT, SOURCE
from job_tools import output_of, submit_sh

BUILD = BIN.parent

pytestmark = pytest.mark.skipif(
    "QUIVER_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
    reason="a sanitized build is not installed",
)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, umask=0o022).stdout


@pytest.fixture(scope="module")
def prefix(scratch):
    run("cmake", "--install", BUILD, "--prefix", scratch / "prefix")
    return scratch / "prefix"


def check_layout(prefix):
    assert {path.name for path in (prefix / "bin").iterdir()} >= {"quiver", "qsub", "pbs_shepherd"}
    for source in (SOURCE / "docs/man").glob("*.scd"):
        assert ".TH" in (prefix / f"share/man/man{source.stem[-1]}" / source.stem).read_text()
    assert (prefix / "share/bash-completion/completions/qdel").is_file()
    assert (prefix / "share/doc/quiver/docs/installing.md").is_file()
    assert list(prefix.glob("share/doc/quiver/examples/hooks/*.py"))
    for unit in ["quiver.service", "quiver-jobs.service"]:
        assert "\nKillMode=process\n" in (prefix / "lib/systemd/system" / unit).read_text()


def check_job_set(cluster):
    """Under root, the daemons and the job cannot see the checkout."""
    hide = f'mount -t tmpfs none "{SOURCE}" && exec "$@"'
    wrapper = ["unshare", "--mount", "sh", "-c", hide, "sh"] if IS_ROOT else []
    up = [cluster.programs / "quiver", "up", "--dir", cluster.home, "--node=n:model=epyc"]
    cluster.run(*wrapper, *up, user=cluster.owner)
    assert not (cluster.home / "bin").exists()
    options = ["-l", "select=1:model=xeon||1:model=epyc", "-l", "nfilter=True"]
    assert output_of(cluster, submit_sh(cluster, "echo $PBS_JOB_SET_MEMBER", *options)) == "2\n"


def test_an_installation_needs_no_checkout(prefix, new_cluster):
    check_layout(prefix)
    check_job_set(new_cluster(programs=prefix / "bin"))


def test_the_package_needs_no_checkout(workdir, new_cluster):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", workdir)
    (package,) = workdir.glob("quiver_*.deb")
    depends = {item.split()[0] for item in run("dpkg-deb", "-f", package, "Depends").split(",")}
    assert depends >= {"postgresql", "libc6", "libpq5", "libhwloc15", "libseccomp2"}
    assert not [name for name in depends if name.endswith("-dev")]
    listing = [line.split() for line in run("dpkg-deb", "-c", package).splitlines()]
    assert {fields[0] for fields in listing} <= {
        "drwxr-xr-x",
        "-rwxr-xr-x",
        "-rw-r--r--",
        "lrwxrwxrwx",
    }
    assert {fields[1] for fields in listing} == {"root/root"}

    run("dpkg-deb", "-x", package, workdir / "root")
    check_layout(workdir / "root/usr")
    check_job_set(new_cluster(programs=workdir / "root/usr/bin"))


def test_completion(cluster):
    script = Path(SOURCE / "cmake/package/completion.bash").read_text()
    script += """
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _quiver "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    """
    array = submit_sh(cluster, "true", "-h", "-J", "1-2")
    for words, expected in [
        (["quiver", "me"], "metrics"),
        (["quiver", "down", "--k"], "--kill"),
        (["qsub", "-q", "w"], "workq"),
        (["qsub", "-N"], "-N"),
        (["qacct", "--se"], "--set --sets"),
        (["qacct", "--by", "m"], "month"),
        (["qacct", "--queue", ""], "workq"),
        (["qacct", "--html", ""], ""),
        (["qdel", ""], array),
        (["pbsnodes", "-o", ""], "n1"),
    ]:
        assert cluster.run("bash", "-c", script, "bash", *words).stdout == f"{expected}\n"
