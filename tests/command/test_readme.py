"""The README's commands do what it says, and the manual's links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMANDS, REPORT = re.findall(r"```\w*\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
DEMO, TEST, _, RUN = (shlex.split(line, comments=True) for line in COMMANDS.splitlines())
NANWATCH, PYTHON = os.environ.get("TEST_NANWATCH"), os.environ.get("TEST_PYTORCH_PYTHON")
PAGES = sorted(ROOT.glob("docs/**/*.md"))
# It notes its call, and fails if that holds the word in $FAILING.
STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >>"$CALLS"
case " ${0##*/} $* " in *" $FAILING "*) exit 1 ;; esac
"""


@pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")
def test_the_demo_traces_a_nan_and_says_where_it_ran():
    done = subprocess.run(DEMO, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"Running on the (simulated )?GPU", done.stderr)
    assert "examples/pow_gradient.cu:26 in main" in done.stderr


@pytest.mark.parametrize(
    "failing, status, last_line",
    [
        ("nothing", 0, "==> No test failed"),
        ("ctest", 1, "test: these tests failed: C++"),
        ("pytest", 1, "test: these tests failed: Python"),
    ],
    ids=["passing", "ctest", "pytest"],
)
def test_the_test_command_builds_and_runs_both_suites_and_fails_with_either(
    tmp_path, failing, status, last_line
):
    """The real script, in a checkout whose build and suites are stand-ins."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    tools = tmp_path / "nanwatch/tools"
    (tools / "bin").mkdir(parents=True)
    shutil.copy(ROOT / "scripts/requirements/test.txt", tools / "installed-test.txt")
    for program in (tmp_path / "scripts/build", tools / "bin/ctest", tools / "bin/python"):
        program.write_text(STAND_IN)
        program.chmod(0o755)
    variables = {
        "PATH": f"{tools / 'bin'}:/usr/bin:/bin",
        "XDG_CACHE_HOME": str(tmp_path),
        "CALLS": str(tmp_path / "calls"),
        "FAILING": failing,
    }
    done = subprocess.run(TEST, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (status, last_line), done.stderr
    steps = re.findall(r"^(build --tests|ctest|python -m pytest)", (tmp_path / "calls").read_text(), re.M)
    assert steps == ["build --tests", "ctest", "python -m pytest"]


@pytest.mark.skipif(not (NANWATCH and PYTHON), reason="TEST_NANWATCH or TEST_PYTORCH_PYTHON is not set")
def test_the_report_is_the_one_that_the_command_gives():
    command = [{"nanwatch": NANWATCH, "python": PYTHON}.get(word, word) for word in RUN]
    done = subprocess.run(
        [*command[:2], "--simulate", *command[2:]], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 65
    assert done.stderr.partition("\n")[2] == REPORT


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(text):
    """The file and the anchor of each relative link. Either may be empty."""
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)


def test_links_lead_somewhere():
    links = [(page, *link) for page in [ROOT / "README.md", *PAGES] for link in links_in(prose_of(page))]
    assert any(file and anchor for _, file, anchor in links)
    broken = []
    for page, file, anchor in links:
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_table_of_the_manual_lists_each_page_once():
    manual = prose_of(ROOT / "README.md").partition("\n## Manual\n")[2].partition("\n## ")[0]
    table = "\n".join(re.findall(r"^\|.*", manual, re.MULTILINE))
    assert sorted(ROOT / file for file, _ in links_in(table)) == PAGES != []
