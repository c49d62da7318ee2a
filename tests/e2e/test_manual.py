"""Every program is described, and the manual's links lead somewhere."""

import re
import subprocess

import pytest

from harness import BIN, SOURCE

PROGRAMS = sorted(path.name for path in BIN.iterdir())
COMMANDS = ("q", "pbs_r", "pbs_tmrsh", "pbsdsh", "pbsfs", "pbsnodes", "tracejob")
GUIDES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
OPTION = re.compile(r"(?:^|[\s\[|{])(--[a-z-]+|-[A-Za-z0-9]\b)")


def run(program, *arguments):
    command = [BIN / program, *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True, check=False)


def man_pages():
    """The text of the page for each name on a NAME line, without its markup."""
    pages = {}
    for source in SOURCE.glob("docs/man/*.scd"):
        text = re.sub(r"[*\\]", "", source.read_text())
        names = re.search(r"^# NAME\n\n(.+?) - ", text, re.M)[1]
        pages |= dict.fromkeys(names.split(", "), text)
    return pages


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_has_help_and_a_man_page_with_the_same_options(program):
    result = run(program, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(("usage:", f"{program}: "))
    described = {*OPTION.findall(man_pages()[program]), "--help", "--version"}
    assert set(OPTION.findall(result.stdout)) <= described


@pytest.mark.parametrize("program", ["pbs_sched", "pbs_checker", "pbs_shepherd"])
def test_an_internal_program_that_is_run_by_hand_says_who_starts_it(program):
    result = run(program)
    assert result.returncode == 2
    assert "starts this program" in result.stderr


def test_a_build_has_its_man_pages_where_man_looks():
    assert {page.stem for page in BIN.parent.glob("man/man[18]/*")} >= set(PROGRAMS)


def test_quiver_takes_help_as_a_command():
    assert run("quiver", "help").stdout == run("quiver", "--help").stdout
    for command in ["up", "import", "simulate"]:
        for words in [("help", command), (command, "-h"), (command, "--help")]:
            assert run("quiver", *words).stdout.startswith(f"usage: quiver {command} ")


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken = []
    for page in GUIDES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("program", [name for name in PROGRAMS if name.startswith(COMMANDS)])
def test_a_mistake_in_an_option_is_not_buried(program):
    result = run(program, "-Y")
    first, *rest = result.stderr.splitlines()
    assert result.returncode != 0
    assert "Y" in first and len(rest) <= 1
