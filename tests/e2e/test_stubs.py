"""A caller of a symbol that we export gets what it would have got without us, and is watched once."""

import pytest
from harness import LIBRARY, PROGRAMS, STOPPED

LAYOUTS = {
    "global": ("libstub_user.so", "global"),
    "local": ("libstub_user.so", "local"),
    "sibling": ("libstub_parent.so", "local"),
}
WAYS = ("dlsym", "cuGetProcAddress", "unseen")


@pytest.fixture
def stubs(watch):
    """Runs a function of stub_user.c, with no other library of CUDA's loaded beforehand."""

    def run(layout, function, way="dlsym", watched=True, hidden=""):
        library, scope = LAYOUTS[layout]
        preloads = [LIBRARY] * watched + [PROGRAMS / "libhide_library.so"] * bool(hidden)
        prefix = ["env", f"LD_PRELOAD={':'.join(map(str, preloads))}", f"TEST_HIDDEN={hidden}"]
        command = [*prefix, PROGRAMS / "stub_host", PROGRAMS / library, scope, function]
        return watch(command, env={"TEST_STUBS": way})

    return run


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_stubs_that_load_the_driver_are_called_and_watched_once(stubs, layout, way):
    bare, watched = stubs(layout, "healthy", way, watched=False), stubs(layout, "healthy", way)
    assert bare.stdout.startswith("3 after 9 calls of stubs\n"), bare.stdout + bare.stderr
    assert watched.stdout == bare.stdout
    watched.assert_quiet()
    assert (watched.summary["launches"], watched.summary["missed_by_wrappers"]) == (2, 0)

    faulty = stubs(layout, "faulty", way)
    assert (faulty.status, faulty.origin["kernel"]) == (STOPPED, "root")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("function", ["by_name", "by_entry_point"])
@pytest.mark.parametrize("layout", ["global", "local"])
def test_a_function_that_is_looked_up_through_stubs_is_watched_once(stubs, layout, function, way):
    bare, watched = stubs(layout, function, way, watched=False), stubs(layout, function, way)
    assert (bare.status, watched.stdout) == (0, bare.stdout)
    watched.assert_quiet()
    assert watched.summary["launches"] == 2


@pytest.mark.parametrize("layout", LAYOUTS)
def test_with_no_driver_the_stubs_give_their_own_error(stubs, layout):
    run = stubs(layout, "healthy", hidden="libcuda.so")
    assert (run.status, run.stdout.splitlines()[0], run.stderr) == (1, "cuInit(0) returned 303", "")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_stubs_of_the_other_libraries_are_called(stubs, layout):
    run = stubs(layout, "other_libraries")
    assert run.stdout.startswith("101 102 103 104\n")
    assert run.stdout == stubs(layout, "other_libraries", watched=False).stdout
