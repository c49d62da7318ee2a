"""Snakemake itself runs a workflow through qsub."""

SNAKEFILE = """
rule total:
    input: "squares.txt"
    output: "total.txt"
    shell: "awk '{{sum += $1}} END {{print sum}}' {input} > {output}; echo $PBS_JOBID >> ids"

rule squares:
    input: "numbers.txt"
    output: "squares.txt"
    threads: 2
    shell: "awk '{{print $1 * $1}}' {input} > {output}; echo $PBS_JOBID >> ids"

rule numbers:
    output: "numbers.txt"
    shell: "seq 4 > {output}; echo $PBS_JOBID >> ids"
"""

STATUS = """#!/usr/bin/python3
import json, subprocess, sys
listing = subprocess.check_output(["qstat", "-f", "-x", "-F", "json", sys.argv[1]])
job = json.loads(listing)["Jobs"][sys.argv[1]]
print("running" if job["job_state"] != "F" else "failed" if job["Exit_status"] else "success")
"""


def test_a_workflow_of_three_steps(cluster):
    (cluster.workdir / "Snakefile").write_text(SNAKEFILE)
    status = cluster.workdir / "status"
    status.write_text(STATUS)
    status.chmod(0o755)
    cluster.run(
        "/usr/bin/snakemake",
        "--jobs=3",
        "--cluster=qsub -N {rule} -j oe -l select=1:ncpus={threads}:mem=1gb -l walltime=0:10:0",
        f"--cluster-status={status}",
        "--cluster-cancel=qdel",
        # With CI set, Snakemake asks for a job's state every second and not every ten.
        env={"CI": "true", "XDG_CACHE_HOME": str(cluster.workdir / "cache")},
        timeout=180,
    )
    assert (cluster.workdir / "total.txt").read_text() == "30\n"
    jobs = map(cluster.job, (cluster.workdir / "ids").read_text().split())
    assert [(j["Job_Name"], j["Resource_List"]["ncpus"], j["Exit_status"]) for j in jobs] == [
        ("numbers", 1, 0),
        ("squares", 2, 0),
        ("total", 1, 0),
    ]
