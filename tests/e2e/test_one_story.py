"""`nanwatch report` and its page tell each story in the words that the terminal used."""

import re
import subprocess
from html import unescape

import pytest
from harness import GO_ON, NANWATCH, PYTHON, TESTS, needs_pytorch, needs_simulator

COMPARED = "another stream writing nearby would look the same"
OLDER = "not all of its inputs could be checked, so the value may be older"


def output_of(*arguments):
    return subprocess.run([NANWATCH, *arguments], capture_output=True, text=True, check=True).stdout


def first_story_in(terminal):
    """Its headline, and its rows."""
    return re.search(r"^nanwatch: (?:warning: )?(.*)\n\n?((?:  .*\n)+)", terminal, re.MULTILINE).groups()


def as_on_a_terminal(page):
    """The rows of the page's stories, laid out by the cells that they have."""
    text = ""
    for table in re.findall(r'<table class="story">.*?</table>', page, re.DOTALL):
        for row in re.findall(r"<tr>.*?</tr>", table, re.DOTALL):
            titles = re.findall(r"<th>(.*?)</th>", row)
            if site := re.search(r'<div class="site">(.*?)</div>', row):
                source = re.search(r"<mark> *\d+ *(.*)</mark>", row)
                line = f"{'':14}{site[1]}      {source[1] if source else ''}"
            else:
                line = f"  {titles[0]:10}" + "".join(f"{title:9}" for title in titles[1:])
                line += re.search(r"<td.*?>(.*)</td>", row)[1]
            text += unescape(line).rstrip() + "\n"
    return text


def assert_one_story(run, *phrases):
    headline, rows = first_story_in(run.stderr)
    assert [phrase for phrase in phrases if phrase not in rows] == []
    text, page = output_of("report", run.logs, "--all"), output_of("report", run.logs, "--html", "-")
    assert re.search(re.escape(headline) + r"\n\n?" + re.escape(rows), text), text
    assert headline in unescape(page) and rows in as_on_a_terminal(page), as_on_a_terminal(page)


@pytest.mark.parametrize(
    ("program", "name", "options", "phrases"),
    [
        ("outputs", "passed_on", [], ["through ", "copied to the host by "]),
        ("outputs", "guarded", GO_ON, ["born  "]),
        ("outputs", "passed_on", ["--stop-on", "birth"], ["born  "]),
        ("outputs", "passed_on", ["--ptx", "0"], [COMPARED]),
        ("outputs", "born_in_a_hidden_output", ["--ptx", "0"], [OLDER, COMPARED]),
        ("outputs", "born_in_a_hidden_output", [], ["in work that was not checked, most likely "]),
        ("checker", "nested_calls", [], ["from  "]),
        ("checker", "nested_calls", ["--stack-height", "40"], ["stack  "]),
    ],
)
def test_of_a_nan(scenario, program, name, options, phrases):
    assert_one_story(scenario(program, name, *options), *phrases)


@needs_simulator
@pytest.mark.parametrize(
    ("program", "name", "options", "phrases"),
    [
        ("failures", "plain", [], ["too little is left", "the largest parts"]),
        ("failures", "rejected", [], ["a dimension of the grid or the block"]),
        ("failures", "illegal_address", [], ["suspects  ", "seen by  "]),
        ("failures", "illegal_address", ["--sync"], ["launch  "]),
        ("failures", "starved", ["--stall-seconds", "1"], ["uploads  ", "times in a row"]),
        ("libraries", "refused_product", [], [" free of "]),
    ],
)
def test_of_a_failure(scenario, program, name, options, phrases):
    assert_one_story(scenario(program, name, *options, env={"SIMGPU_MEMORY": "1G"}), *phrases)


@needs_pytorch
def test_of_a_gradient_and_its_saved_inputs(watch, tmp_path):
    run = watch([PYTHON, TESTS.parent / "examples" / "train.py"], "--save-inputs", tmp_path / "inputs")
    assert_one_story(run, ": the gradient of", "NaN in ", "by Optimizer.step#", "saved  ")
