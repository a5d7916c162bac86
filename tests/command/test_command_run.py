"""What `nanwatch run` does to the environment, and how it becomes the user's command."""

import shutil
import signal
import subprocess

import pytest
from installation import BUILT, Installation, run


def test_it_becomes_the_command(installed):
    with subprocess.Popen(
        [installed.command, "run", "sh", "-c", "echo $$"], stdout=subprocess.PIPE
    ) as process:
        assert int(process.stdout.read()) == process.pid
    assert installed.run("sh", "-c", "exit 7").returncode == 7
    assert installed.run("sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("no-such-program", 127, "command not found"),
        ("./missing", 127, "command not found"),
        ("./orphan", 127, "interpreter"),
        ("./plain.py", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start(installed, tmp_path, name, status, cause):
    (tmp_path / "plain.py").write_text("print(1)\n")
    (tmp_path / "orphan").write_text("#!/no/such/shell\n")
    (tmp_path / "orphan").chmod(0o755)
    result = installed.run(name, cwd=tmp_path)
    assert result.returncode == status
    assert name in result.stderr and cause in result.stderr


def test_the_library_goes_first_and_other_preloads_stay(installed):
    environment = installed.environment(LD_PRELOAD="libm.so.6 libdl.so.2", PYTHONPATH="mine::yours")
    assert environment["LD_PRELOAD"] == f"{installed.library}:libm.so.6:libdl.so.2"
    assert environment["PYTHONPATH"] == f"mine::yours:{installed.lib}/python"


def test_the_library_is_found_through_a_symbolic_link(installed, tmp_path):
    (tmp_path / "link").symlink_to(installed.command)
    result = run("link", "run", "printenv", "LD_PRELOAD", PATH=f"{tmp_path}:/usr/bin:/bin")
    assert result.stdout == f"{installed.library}\n"


def test_nesting_changes_nothing(installed):
    installed.set_simulator("LD_PRELOAD+=libm.so.6\nLD_LIBRARY_PATH+=$ORIGIN\n")
    options = ["--simulate", "--output-dir", "logs"]
    assert installed.environment(*options, installed.command, "run", *options) == installed.environment(
        *options
    )


def test_an_inner_installation_replaces_an_outer_one(installed, tmp_path, stand_in):
    inner = Installation(tmp_path / "inner", stand_in)
    assert installed.environment(inner.command, "run")["LD_PRELOAD"] == str(inner.library)


def test_folders_are_made_absolute(installed, tmp_path):
    environment = installed.environment("--output-dir", "my logs", NANWATCH_SAVE_INPUTS="in", cwd=tmp_path)
    assert environment["NANWATCH_OUTPUT_DIR"] == f"{tmp_path}/my logs"
    assert environment["NANWATCH_SAVE_INPUTS"] == f"{tmp_path}/in"
    assert installed.environment("--output-dir=~/x", HOME="/home/a")["NANWATCH_OUTPUT_DIR"] == "/home/a/x"


def test_the_library_is_needed_only_when_enabled(installed):
    installed.library.unlink()
    result = installed.run("true")
    assert result.returncode == 125
    assert str(installed.library) in result.stderr
    assert "LD_PRELOAD" not in installed.environment(NANWATCH_ENABLE=0)


@pytest.mark.parametrize(("folder", "cause"), [("my tools", "space"), ("a:b", "colon")])
def test_a_path_that_the_loader_would_split_is_refused(tmp_path, stand_in, folder, cause):
    result = Installation(tmp_path / folder, stand_in).run("echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert f"contains a {cause}" in result.stderr


def test_simulate_applies_the_simulators_environment(installed, stand_in):
    installed.set_simulator(
        "# a comment\n\nA=$ORIGIN/a=1\nB=ours\nC+=$ORIGIN/x:$ORIGIN/y\nLD_PRELOAD+=$ORIGIN/s.so\n"
    )
    origin = installed.lib / "simgpu"
    shutil.copy(stand_in, origin / "s.so")
    environment = installed.environment("--simulate", B="theirs", C="z", LD_PRELOAD="libm.so.6")
    assert [environment[name] for name in "ABC"] == [f"{origin}/a=1", "theirs", f"{origin}/x:{origin}/y:z"]
    assert environment["LD_PRELOAD"] == f"{installed.library}:{origin}/s.so:libm.so.6"
    assert "A" not in installed.environment()


def test_a_missing_or_broken_simulator_is_named(installed):
    assert "simgpu/environment" in installed.run("--simulate", "true").stderr
    installed.set_simulator("A=1\nnonsense\n")
    result = installed.run("--simulate", "true")
    assert result.returncode == 125
    assert "environment:2:" in result.stderr


def test_unpool_leaves_what_the_user_set(installed):
    environment = installed.environment("--unpool", TF_GPU_ALLOCATOR="cuda_malloc_async")
    assert environment["TF_GPU_ALLOCATOR"] == "cuda_malloc_async"
    assert environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] == environment["FLAGS_use_system_allocator"] == "1"
    assert environment["XLA_PYTHON_CLIENT_ALLOCATOR"] == "platform"
    assert "TF_GPU_ALLOCATOR" not in installed.environment()


def test_the_command_carries_its_own_cpp_runtime():
    needed = run("readelf", "--dynamic", BUILT).stdout
    assert "libc.so" in needed
    assert "libstdc++" not in needed and "libgcc_s" not in needed


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [("--a=0  --c='x y:z'", "--a=1 --b= --a=0  --c='x y:z'"), ("", "--a=1 --b="), ("my.flags", "my.flags")],
    ids=["flags", "none", "a file of flags"],
)
def test_the_users_xla_flags_stay_and_come_last(installed, theirs, expected):
    installed.set_simulator("XLA_FLAGS+=--a=1 --b=\n")
    nested = ["--simulate", installed.command, "run", "--simulate"]
    assert installed.environment(*nested, XLA_FLAGS=theirs)["XLA_FLAGS"] == expected
