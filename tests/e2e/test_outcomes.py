"""How a job ended, in words and by cause."""

from job_tools import submit_sh


def test_people_get_words_for_a_status(cluster):
    crashed = submit_sh(cluster, "kill -SEGV $$")
    late = cluster.run(
        "qsub", "-Wblock=true", "-lwalltime=1", "--", "/bin/sleep", "600", check=False
    )
    job, words = late.stdout.strip(), "out of walltime (00:00:01)"
    assert (late.returncode, late.stderr) == (227, f"qsub: job {job} was {words}\n")
    assert cluster.job(job)["comment"].endswith(f", was {words} and exceeded resource walltime")
    assert words in cluster.run("tracejob", "-w", "0", job).stdout
    assert words in cluster.run("qstat", "-x", "--members", job).stdout
    assert cluster.wait_finished(crashed)["comment"].endswith(", was killed by SIGSEGV and failed")
