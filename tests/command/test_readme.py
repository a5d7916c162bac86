"""The README's commands do what it says, and the manual's links lead somewhere."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMANDS, REPORT = re.findall(r"```\w*\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
DEMO, TEST, _, RUN = (shlex.split(line, comments=True) for line in COMMANDS.splitlines())
NANWATCH, PYTHON = os.environ.get("TEST_NANWATCH"), os.environ.get("TEST_PYTORCH_PYTHON")


@pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")
def test_the_demo_traces_a_nan_and_says_where_it_ran():
    done = subprocess.run(DEMO, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"Running on the (simulated )?GPU", done.stderr)
    assert "examples/pow_gradient.cu:26 in main" in done.stderr


def test_the_test_command_is_the_one_that_ci_runs():
    assert f"\n{shlex.join(TEST)} " in (ROOT / ".ci/run").read_text()


@pytest.mark.skipif(not (NANWATCH and PYTHON), reason="TEST_NANWATCH or TEST_PYTORCH_PYTHON is not set")
def test_the_report_is_the_one_that_the_command_gives():
    command = [{"nanwatch": NANWATCH, "python": PYTHON}.get(word, word) for word in RUN]
    done = subprocess.run(
        [*command[:2], "--simulate", *command[2:]], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 65
    assert done.stderr.partition("\n")[2] == REPORT


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text()
