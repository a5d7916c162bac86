"""The C header and the Python package, against a stand-in library and without one."""

import os
import re
import subprocess
import sys
import textwrap

import pytest
from installation import BUILT, PROGRAMS, ROOT, run

ARRAY = """
import nanwatch
class Array:
    def __init__(self, typestr, shape, **more):
        self.__cuda_array_interface__ = dict(typestr=typestr, shape=shape, data=(1000, False), **more)
"""


@pytest.mark.parametrize("compiler", ["cc -std=c99 -no-pie -fno-pic", "c++ -x c++ -std=c++11 -O2"])
def test_the_header_needs_no_linking_and_no_library(installed, tmp_path, compiler):
    program = tmp_path / "user"
    warnings = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror"]
    subprocess.run(
        [*compiler.split(), *warnings, f"-I{ROOT}/include", PROGRAMS / "api_user.c", "-o", program],
        check=True,
    )
    alone = run(program)
    assert (alone.returncode, alone.stdout, alone.stderr) == (0, "0 -1 -1 -1", "")

    watched = installed.run(program)
    assert watched.stdout == "1 41 41 -1"
    assert watched.stderr.splitlines() == [
        *("step", "step", "pause", "resume"),
        "check 'weights' at 4096 dtype 3 stream 7 5000000000:1",
        "check '' at 4096 dtype 1 stream 0 1:1",
    ]


def test_types_are_numbered_as_in_the_scan_kernel(installed):
    kernel = (ROOT / "kernels/dtype.h").read_text()
    names = re.search(r"enum class DType.*?{(.*?)}", kernel, re.DOTALL)[1].replace(",", " ").split()
    in_header = re.findall(r"NANWATCH_(\w+) = (\d+)", (ROOT / "include/nanwatch/nanwatch.h").read_text())
    assert in_header == [(name.upper(), str(number)) for number, name in enumerate(names)]
    in_python = installed.run(sys.executable, "-c", "import nanwatch; print(*nanwatch._arrays.DTYPES)")
    assert in_python.stdout.split() == re.findall(r'{"(\w+)",', kernel) != []


def test_python_calls_do_nothing_without_the_library(installed):
    script = ARRAY + "with nanwatch.paused(): nanwatch.step()\n"
    script += "print(nanwatch.active(), nanwatch.check(Array('<f4', (2,))))"
    result = installed.run(sys.executable, "-c", script, NANWATCH_ENABLE=0)
    assert (result.stdout, result.stderr) == ("False -1\n", "")


def test_python_pauses_nest_and_end_on_an_exception(installed):
    script = """
        import contextlib, nanwatch
        with contextlib.suppress(KeyError), nanwatch.paused(), nanwatch.paused():
            nanwatch.step()
            raise KeyError
        print(nanwatch.active())
    """
    result = installed.run(sys.executable, "-c", textwrap.dedent(script))
    assert (result.stdout, result.stderr.split()) == (
        "True\n",
        ["pause", "pause", "step", "resume", "resume"],
    )


@pytest.mark.parametrize(
    ("array", "answer", "call"),
    [
        ("Array('<f4', (2, 3, 4))", 43, "at 1000 dtype 1 stream 0 2:12 3:4 4:1"),
        ("Array('<f2', (2, 3), strides=(2, 8), stream=2**40)", 42, f"at 1000 dtype 2 stream {2**40} 2:1 3:4"),
        ("Array('<f8', (4,), strides=(-16,))", 41, "at 952 dtype 0 stream 0 4:2"),
        ("Array('<c8', ())", 41, "at 1000 dtype 9 stream 0 1:1"),
        ("Array('<i4', (5,))", 0, None),
        ("Array('<f4', (0, 3))", 0, None),
        ("Array('>f4', (5,))", -1, None),
        ("Array('<f4', (5,), strides=(6,))", -1, None),
        ("type('OnHost', (), {'__array__': None})()", -1, None),
    ],
)
def test_python_check_reads_the_array_interface(installed, array, answer, call):
    result = installed.run(sys.executable, "-c", ARRAY + f"print(nanwatch.check({array}, 'x'))")
    assert (result.stdout, result.stderr) == (f"{answer}\n", f"check 'x' {call}\n" if call else "")


def test_python_check_refuses_what_is_no_array(installed):
    result = installed.run(sys.executable, "-c", "import nanwatch; nanwatch.check([1.0])")
    assert re.search("TypeError: .* not list", result.stderr)


@pytest.mark.skipif(not os.environ.get("TEST_PYTORCH_PYTHON"), reason="needs scripts/test --pytorch")
def test_python_check_reads_pytorch_tensors(stand_in):
    script = """
        import nanwatch, torch
        x = torch.empty(4, 6, dtype=torch.bfloat16, device="cuda", requires_grad=True)[1:, ::2]
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            answers = [nanwatch.check(x, "x")]
        answers += [nanwatch.check(torch.empty(2, dtype=torch.long, device="cuda"))]
        answers += [nanwatch.check(torch.ones(2))]
        print(answers)
        print(f"check 'x' at {x.data_ptr()} dtype 3 stream {stream.cuda_stream} 3:6 3:2")
    """
    simulate = ["--simulate"] if os.environ.get("TEST_SIMULATE") else []
    python = [os.environ["TEST_PYTORCH_PYTHON"], "-c", textwrap.dedent(script)]
    result = run(BUILT, "run", *simulate, *python, NANWATCH_ENABLE=0, LD_PRELOAD=stand_in)
    assert result.returncode == 0, result.stderr
    answers, call = result.stdout.splitlines()
    assert answers == "[42, 0, -1]"
    assert call in result.stderr.splitlines()
