"""How `nanwatch run` reads its options, and where the user's command begins."""

import re

import pytest
from installation import BUILT, ROOT, run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], {}),
        (["--mode", "1", "--stop-on=any"], {"DEBUG_MODE": "1", "STOP_ON": "any"}),
        (["--steps", "[1, 5]", "--stack-height", "0"], {"DEBUG_STEP": "[1, 5]", "STACK_HEIGHT_LIMIT": "0"}),
        (["--step-marker", "run", "--cupti", "off"], {"STEP_MARKER": "run", "CUPTI": "off"}),
        (["--sync"], {"SYNC": "true"}),
        (["--sync=0", "--raise"], {"SYNC": "0", "RAISE": "true"}),
        (["--sync", "1", "--ptx", "0"], {"SYNC": "1", "PTX": "0"}),
        (["--ptx", "false", "--"], {"PTX": "false"}),
        (["--mode", "1", "--mode", "3"], {"DEBUG_MODE": "3"}),
        (["--skip", "['a', 'b']", "--skip", "k<c, d>"], {"SKIPPED_OP_LIST": "a,b,k<c, d>"}),
        (["--check", "[a,b]"], {"CHECKED_OP_LIST": "a,b"}),
        (["--skip=", "--sync"], {"SKIPPED_OP_LIST": "", "SYNC": "true"}),
        (["--output-dir", "/logs/[a,b]"], {"OUTPUT_DIR": "/logs/[a,b]"}),
    ],
)
def test_options_become_variables(installed, options, expected):
    environment = installed.environment(*options)
    ours = {name[9:]: value for name, value in environment.items() if name.startswith("NANWATCH_")}
    assert ours == expected


def test_an_option_wins_over_its_variable_even_a_bad_one(installed):
    assert installed.environment("--mode", "2", NANWATCH_DEBUG_MODE="wrong")["NANWATCH_DEBUG_MODE"] == "2"


@pytest.mark.parametrize("before", [[], ["--"], ["--sync"], ["--sync", "0", "--"]])
def test_what_follows_the_command_is_its_own(installed, before):
    arguments = ["--help", "run", "--sync", "1", "--", "", "a b", "--mode=9"]
    assert installed.run(*before, "printf", "%s\n", *arguments).stdout.splitlines() == arguments


def test_a_switch_does_not_swallow_the_programs_true_and_false(installed):
    assert installed.run("--sync", "true").returncode == 0
    assert installed.run("--sync", "false").returncode == 1


@pytest.mark.parametrize(
    ("options", "variables", "words"),
    [
        (["--mode", "loud"], {}, ["--mode", "'loud'", "CHECK_ALL"]),
        (["--steps", "5,1"], {}, ["--steps", "'5,1'"]),
        (["--stack-height", "-1"], {}, ["--stack-height", "'-1'"]),
        (["--sync=maybe"], {}, ["--sync", "'maybe'"]),
        (["--skip", "--sync"], {}, ["--skip"]),
        (["--skip", "--"], {}, ["--skip"]),
        (["--outputdir", "x"], {}, ["--outputdir", "did you mean --output-dir"]),
        (["--simulat"], {}, ["--simulat", "--help"]),
        (["-x"], {}, ["-x"]),
        ([], {"NANWATCH_STOP_ON": "nan"}, ["NANWATCH_STOP_ON", "escape, birth or any"]),
        ([], {"NANWATCH_SYNK": 1, "NANWATCH_PTX": 5}, ["did you mean NANWATCH_SYNC", "NANWATCH_PTX"]),
    ],
)
def test_bad_input_is_named_and_nothing_runs(installed, options, variables, words):
    result = installed.run(*options, "echo", "ran", **variables)
    assert (result.returncode, result.stdout) == (2, "")
    assert [word for word in words if word not in result.stderr] == []


@pytest.mark.parametrize("arguments", [[], ["run"], ["run", "--"], ["run", "--mode"], ["python", "train.py"]])
def test_without_a_command_it_shows_the_usage(arguments):
    result = run(BUILT, *arguments)
    assert result.returncode == 2
    assert "Usage: nanwatch run" in result.stderr


def test_help_and_the_manual_name_the_same_options_and_variables():
    result = run(BUILT, "run", "--help")
    assert result.returncode == 0
    manual = (ROOT / "docs/configuration.md").read_text()
    names = r"--[a-z][a-z-]+|NANWATCH_[A-Z_]+"
    assert set(re.findall(names, result.stdout)) == {"--help", *re.findall(names, manual)}


def test_the_command_and_the_wheel_have_one_version():
    pattern = re.search(r"^regex = '(.*)'", (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
    version = re.search(pattern, (ROOT / "CMakeLists.txt").read_text())["value"]
    assert run(BUILT, "--version").stdout == f"nanwatch {version}\n"
