"""Programs that compile their kernels at run time, with NVRTC, nvJitLink and the driver's linker."""

import sys

import pytest
from harness import GO_ON, PROGRAMS, TESTS
from without_command import device_variables, origins_in, run_directly

pytestmark = pytest.mark.slow
JIT = [sys.executable, TESTS / "programs/compilers/jit.py"]
WAYS = ["by_nvrtc", "from_a_cubin", "from_a_file", "from_ptx", "partly_lto", "with_lto"]


@pytest.fixture(autouse=True)
def store(watch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/nanwatch/ptx"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "cubins").mkdir()
    return tmp_path / "cubins"


def cubins_in(folder):
    return {path.stem: path.read_bytes() for path in folder.glob("*.cubin")}


def assert_traced(run, kernels):
    found = [(origin["kernel"], origin["cause"], origin["num_nan"]) for origin in origins_in(run)]
    assert sorted(found) == [(kernel, "computed", 1) for kernel in sorted(kernels)], run.stderr
    assert run.summary["unchecked"] == 0


def test_the_real_compilers_give_the_same_bytes_and_the_same_errors(folder, store, tmp_path):
    command = [*JIT, "compile", folder, "sm_90"]
    unwatched = run_directly(command, {})
    expected = cubins_in(folder)
    assert sorted(expected) == WAYS and "Unresolved extern function" in unwatched.stdout
    assert not any(b"nv_debug_ptx" in cubin for cubin in expected.values())

    watched = run_directly(command, {}, tmp_path / "logs")
    assert cubins_in(folder) == expected
    assert (watched.stdout, watched.stderr) == (unwatched.stdout, unwatched.stderr)
    kept = "".join(path.read_text() for path in store.iterdir())
    assert [way for way in WAYS if f".entry {way}(" in kept] == WAYS
    assert store.stat().st_mode & 0o777 == 0o700


def test_a_nan_is_traced_after_each_way_of_compiling_even_with_no_folder_to_write_to(folder, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    run = run_directly([*JIT, "both", folder], device_variables(), tmp_path / "logs")
    assert_traced(run, [*WAYS, "by_the_driver"])


def test_what_a_linked_compiler_made_is_traced_in_a_later_process(watch, folder, store):
    if not (PROGRAMS / "linked_compilers").exists():
        pytest.skip("the toolkit has no NVRTC or no nvJitLink")
    architecture = watch([*JIT, "run", folder]).stdout.strip()
    assert watch([PROGRAMS / "linked_compilers", architecture, folder]).status == 0
    assert_traced(watch([*JIT, "run", folder], *GO_ON), ["linked_lto", "linked_nvrtc"])

    # The PTX came from there, and an entry that was cut short is as good as none.
    for entry in store.iterdir():
        entry.write_bytes(entry.read_bytes()[:200])
    blind = watch([*JIT, "run", folder])
    assert (blind.status, blind.summary["unchecked"]) == (0, 2)


@pytest.mark.long
@pytest.mark.parametrize("setting", ["NANWATCH_PTX", "NANWATCH_ENABLE"])
def test_nothing_is_kept_if_it_is_not_wanted(folder, store, tmp_path, setting):
    run_directly([*JIT, "compile", folder, "sm_90"], {setting: "0"}, tmp_path / "logs")
    assert sorted(cubins_in(folder)) == WAYS and not store.exists()


@pytest.mark.parametrize(
    ("package", "module", "framework"),
    [("cupy", "cuda/compiler", "CuPy"), ("numba", "cuda/codegen", "Numba")],
)
def test_a_version_that_is_not_known_is_named_and_left_alone(watch, tmp_path, package, module, framework):
    (tmp_path / package / "cuda").mkdir(parents=True)
    # A package is noticed when it loads an extension module.
    (tmp_path / package / "__init__.py").write_text("import _ctypes")
    (tmp_path / package / f"{module}.py").write_text("answer = 42")
    code = f"import {package}.{module.replace('/', '.')} as m; print(m.answer, type(m.__loader__).__name__)"
    run = watch([sys.executable, "-S", "-c", code], env={"PYTHONPATH": str(tmp_path)})
    assert (run.status, run.stdout) == (0, "42 SourceFileLoader\n")
    assert run.stderr.startswith(f"nanwatch: this {framework} is not one that nanwatch knows (")
