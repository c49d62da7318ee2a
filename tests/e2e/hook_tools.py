"""What the tests of hooks share."""

import json
import textwrap

from harness import SOURCE, wait_until

PREAMBLE = "import json, os, sys, time\nimport pbs\ne = pbs.event()\nj = getattr(e, 'job', None)\n"
REJECTED = 32


def install(cluster, name, events, text, config=None, **settings):
    """In `text`, `e` is the event, `j` its job, and note(x) keeps a value for `notes`."""
    notes_file = cluster.workdir / "notes"
    if not notes_file.exists():
        notes_file.touch()
    note = f"def note(x): open({str(notes_file)!r}, 'a').write(json.dumps(x, default=str) + '\\n')"
    script = cluster.workdir / f"{name}.py"
    script.write_text(f"{PREAMBLE}{note}\n{textwrap.dedent(text)}\n")
    install_file(cluster, name, events, script, config, **settings)


def install_file(cluster, name, events, script, config=None, **settings):
    attributes = "".join(f",{key}={value}" for key, value in settings.items())
    commands = [f"create hook {name} event='{events}'{attributes}"]
    if config is not None:
        (cluster.workdir / "config.json").write_text(json.dumps(config))
        commands.append(f"import hook {name} application/x-config default config.json")
    commands.append(f"import hook {name} application/x-python default '{script}'")
    cluster.run("qmgr", "-a", "-c", ";".join(commands), user=cluster.owner, cwd=cluster.workdir)


def install_example(cluster, name, events, config=None, **settings):
    script = SOURCE / "hooks" / "examples" / f"{name}.py"
    install_file(cluster, name, events, script, config, **settings)


def notes(cluster, count=0):
    """Waits for that many."""

    def read():
        return (cluster.workdir / "notes").read_text().split("\n")[:-1]

    wait_until(lambda: len(read()) >= count, f"{count} notes from hooks")
    return [json.loads(line) for line in read()]


def refusal(cluster, *options, status=REJECTED, **how):
    result = cluster.run("qsub", "-h", *options, "--", "/bin/true", check=False, **how)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr
