"""The walk over CPython's frames, on every supported version."""

import sys

import pytest
from pythons import every_python
from stacks_support import built, run, run_script


@every_python
def test_walk_equals_pythons_own(python, tmp_path):
    source = """
        import asyncio, concurrent.futures

        def generator():
            yield check_walk()

        async def coroutine():
            await asyncio.sleep(0)
            check_walk()

        class Made:
            def __init__(self):
                check_walk()

        def recurse(depth):
            return recurse(depth - 1) if depth else check_walk()

        def größe_模型():
            check_walk()

        assert without_gil.probe_problem() == b""
        for _ in range(100):  # enough for the interpreter to specialise these calls
            list(generator())
            Made()
            sorted([1], key=lambda _: check_walk())
        asyncio.run(coroutine())
        recurse(200)
        größe_模型()
        for name in ["/é.py", "/模型.py", "/🙂.py", "/\\udcff.py"]:
            exec(compile("check_walk()", name, "exec"))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(recurse, range(60)))
        print("done")
    """
    assert run_script(python, tmp_path, source).stdout == "done\n"


@every_python
def test_reused_code_addresses_are_told_apart(python, tmp_path):
    source = """
        addresses = set()
        for i in range(300):
            code = compile("pass" + "\\n" * (1 + i % 7) + "check_walk()", f"/{i % 3}.py", "exec")
            addresses.add(id(code))
            exec(code)
            del code
        print(len(addresses))
    """
    assert int(run_script(python, tmp_path, source).stdout) < 300


@every_python
def test_site_is_the_users_line(python, tmp_path):
    source = """
        import contextlib, json
        stack = json.loads("1", parse_int=lambda _: eval("capture()"))
        print(*site(stack))
        print(*site(contextlib.contextmanager(lambda: (yield capture()))().__enter__())[1:])
        native = parse(without_gil.probe_native_frames(stack))
        print(bool(native), [frame for frame in native if frame.is_user or "probe" in frame.file])
        ids = {without_gil.probe_capture_python() for _ in range(3)}
        print(len(ids), without_gil.probe_capture_python() in ids)

        def running():
            return without_gil.probe_innermost_is(b"running"), without_gil.probe_innermost_is(b"<module>")
        print(*running())
    """
    assert run_script(python, tmp_path, source).stdout.splitlines() == [
        f"{tmp_path}/script.py 3 <lambda> True",
        "5 <lambda> True",
        "True []",
        "1 False",
        "True False",
    ]


@every_python
def test_command_string_is_the_users_on_any_thread(python):
    source = "from stack_probe import *; import threading\n"
    source += "threading.Thread(target=lambda: print(*site(capture()))).start()"
    assert run(python, "-X", "utf8", "-uc", source).stdout == "<string> 2 <lambda> True\n"


@every_python
def test_stack_outlives_python(python, tmp_path):
    assert run_script(python, tmp_path, "without_gil.probe_report_at_exit()").stdout.splitlines() == [
        f"{tmp_path}/script.py\t2\t<module>\t1",
        "module= raised=0 frames=",
    ]


def test_site_survives_a_flood_of_distinct_stacks(tmp_path):
    source = """
        def descend(bits, depth):
            if depth == 0:
                return without_gil.probe_capture_python()
            if bits & 1:
                return descend(bits >> 1, depth - 1)
            return descend(bits >> 1, depth - 1)

        first, *_, last = [descend(bits, 240) for bits in range(9000)]
        print(site(first).line, site(last).line, len(parse(without_gil.probe_python_frames(last))))
    """
    assert run_script(sys.executable, tmp_path, source).stdout == "4 4 1\n"


@pytest.mark.parametrize(
    ("version", "problem"),
    [
        ("3.15.0 (main)", "Python 3.15.0 is not supported"),
        ("3.14.0 free-threading build (main)", "is a free-threaded build"),
        ("3.12.0 (main)", "does not lay out its objects"),
    ],
)
def test_unknown_python_is_named_and_not_read(version, problem):
    output = run(built("stacks_unknown_python"), version).stdout
    assert output.startswith("frames=[]")
    assert problem in output
