"""Flushing the program's output, and raising an error in it."""

import sys

import pytest
from pythons import every_python
from stacks_support import built, run, run_script


def test_flushes_c_and_cpp_streams():
    result = run(built("stacks_buffered_output"), status=65)
    assert sorted(result.stdout.splitlines()) == ["from cout", "from printf"]
    assert result.stderr == "from clog\n"


def test_flush_returns_although_stdout_stays_locked():
    assert run(built("stacks_buffered_output"), "locked", status=65).stdout == "from cout\n"


@every_python
@pytest.mark.parametrize(
    "stop",
    [
        "with_gil.probe_stop()",
        "without_gil.probe_stop()",
        "without_gil.probe_stop_from_new_thread()",
        "without_gil.probe_stop_at_exit()",
    ],
)
def test_flushes_pythons_streams(python, stop, tmp_path):
    result = run_script(python, tmp_path, f"print('out'); sys.stderr.write('err'); {stop}", status=65)
    assert (result.stdout, result.stderr) == ("out\n", "err")


def test_flush_returns_although_the_gil_is_never_released(tmp_path):
    source = "ctypes.CDLL(None).puts(b'from C'); with_gil.probe_stop_from_new_thread()"
    assert run_script(sys.executable, tmp_path, source, status=65).stdout == "from C\n"


@every_python
def test_raises_a_catchable_error_on_the_right_thread(python, tmp_path):
    source = """
        import threading

        def attempt(call, steps=3):
            try:
                call("NaN in größe".encode())
                for _ in range(steps):
                    pass
            except FloatingPointError as error:
                thread = threading.current_thread().name
                print(thread, type(error).__name__, error, error.args == (str(error),))

        for library in (without_gil, with_gil):
            attempt(library.probe_raise)
            attempt(library.probe_raise_from_new_thread, steps=10**9)
            worker = threading.Thread(target=attempt, args=[library.probe_raise], name="Worker")
            worker.start()
            worker.join()
    """
    assert run_script(python, tmp_path, source).stdout.splitlines() == [
        f"{thread} FloatingPointError NaN in größe True"
        for thread in ["MainThread", "MainThread", "Worker"] * 2
    ]
