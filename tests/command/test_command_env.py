"""`nanwatch env` gives a shell what `nanwatch run` gives a command."""

import pytest
from installation import run

EVALUATE = 'eval "$("$0" env "$@")"; exec env -0'


def evaluated(installed, *options, script=EVALUATE, **variables):
    result = run("sh", "-c", script, installed.command, *options, **variables)
    assert (result.returncode, result.stderr) == (0, "")
    environment = dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)
    return {name: value for name, value in environment.items() if name not in ("PWD", "SHLVL", "_")}


@pytest.mark.parametrize(
    "options",
    [[], ["--simulate", "--unpool", "--sync", "1"], ["--output-dir", '/it\'s $(a) `b`\n"c" d', "--mode=1"]],
)
def test_it_sets_all_that_run_sets(installed, options):
    installed.set_simulator("LD_LIBRARY_PATH+=$ORIGIN\nA=b\n")
    environment = evaluated(installed, *options, LD_PRELOAD="libm.so.6")
    assert environment == installed.environment(*options, "--", LD_PRELOAD="libm.so.6")
    assert environment["LD_PRELOAD"] == f"{installed.library}:libm.so.6"
    assert environment["NVTX_INJECTION64_PATH"] == str(installed.library)


def test_twice_is_the_same_as_once(installed):
    assert evaluated(installed, script='eval "$("$0" env)"; ' + EVALUATE) == evaluated(installed)


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--mode", "loud"], "'loud'"), (["python"], "runs nothing")]
)
def test_bad_input_leaves_nothing_to_evaluate(installed, arguments, cause):
    result = run(installed.command, "env", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
