"""Each way to install gives a nanwatch that finds a NaN far from the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from find_toolkit import candidates, is_suitable
from installation import BUILT, ROOT, run

BUILD = BUILT.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "nanwatch"
OLDEST_PYTHON = CACHE / "oldest-python/bin/python"


def succeed(*command, **settings):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **settings)
    assert done.returncode == 0, done.stdout[-4000:]


def assert_works(prefix, elsewhere, *loader):
    shutil.copy(BUILD / "examples/pow_gradient", elsewhere)
    command = [prefix / "bin/nanwatch", "run", "--simulate", "--output-dir", "logs"]
    result = run(*command, *loader, "./pow_gradient", cwd=elsewhere)
    assert result.returncode == 65, result.stderr
    assert "op=pow_gradient" in result.stderr
    assert run(command[0], "report", "logs", cwd=elsewhere).stdout.startswith("First cause: a NaN born")
    assert run(*command, sys.executable, "-c", "import nanwatch; exit(nanwatch.active())").returncode == 1
    assert str(ROOT) not in run(command[0], "env", "--simulate").stdout
    for binary in (command[0], prefix / "lib/libnanwatch.so"):
        needs = run("readelf", "--dynamic", binary).stdout
        assert "libc.so" in needs and "PATH" not in needs and "libcu" not in needs
    assert (prefix / "include/nanwatch/nanwatch.h").is_file()


def unpack(tarball, folder):
    with tarfile.open(tarball) as archive:
        (top,) = {Path(name).parts[0] for name in archive.getnames()}
    succeed("tar", "-C", folder, "-xf", tarball)
    assert "Apache License" in (folder / top / "share/doc/nanwatch/LICENSE").read_text()
    return folder / top


def assert_pip_installs(python, requirement, folder, *wrapper):
    environment = folder / "venv"
    succeed(python, "-m", "venv", environment)
    pip = [environment / "bin/python", "-m", "pip"]
    succeed(*wrapper, *pip, "install", requirement, env={**os.environ, "CMAKE_BUILD_PARALLEL_LEVEL": "2"})
    assert_works(environment, folder)
    alone = "import nanwatch, os; print(nanwatch.active(), 'py.typed' in os.listdir(nanwatch.__path__[0]))"
    assert run(pip[0], "-c", alone, cwd=folder).stdout == "False True\n"
    succeed(*pip, "uninstall", "--yes", "nanwatch")
    assert [path for path in environment.rglob("*nanwatch*") if path.is_file()] == []


def test_cmake_installs_a_tree_that_can_be_moved(tmp_path):
    succeed("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    assert_works((tmp_path / "first").rename(tmp_path / "moved"), tmp_path)


def test_cpack_makes_a_tarball(tmp_path):
    succeed("cpack", "-B", tmp_path / "made", cwd=BUILD)
    (tarball,) = (tmp_path / "made").glob("*.tar.gz")
    assert_works(unpack(tarball, tmp_path), tmp_path)


@pytest.mark.long
@pytest.mark.skipif(not OLDEST_PYTHON.exists(), reason="no Python 3.9: scripts/long-test-tools installs it")
class TestWholeBuilds:
    def test_the_release_runs_on_the_oldest_python_and_glibc(self, tmp_path):
        succeed(ROOT / "scripts/package")
        (wheel,) = (ROOT / "build/dist").glob("*-py3-none-*manylinux_2_17_*.whl")
        assert_pip_installs(OLDEST_PYTHON, wheel, tmp_path)

        (tarball,) = (ROOT / "build/dist").glob("*.tar.gz")
        prefix = unpack(tarball, tmp_path)
        assert_works(prefix, tmp_path)
        # The example needs this machine's glibc, so the command's own planted NaN stands in for it.
        loader = max(CACHE.glob("toolchain-*/*/sysroot/lib64/ld-2.17.so"))
        old = [
            loader,
            "--library-path",
            f"{loader.parent}:{prefix}/lib/nanwatch/simgpu",
            prefix / "bin/nanwatch",
        ]
        result = run(
            prefix / "bin/nanwatch", "run", "--simulate", "--cupti", "off", *old, "probe", "--plant", "0"
        )
        assert result.returncode == 65 and "op=planted_nan" in result.stderr, result.stderr

    def test_pip_installs_from_a_git_url_with_no_toolkit(self, tmp_path):
        # In a mount namespace of its own, an empty folder covers each toolkit.
        toolkits = [shlex.quote(str(nvcc.parents[1])) for nvcc in candidates() if is_suitable(nvcc)]
        cover = "".join(f"mount -t tmpfs none {toolkit} && " for toolkit in toolkits)
        hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", cover + 'exec "$@"', "-"]
        if run(*hidden, "true").returncode != 0:
            pytest.skip("this machine allows no mount namespace")
        commit = run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
        assert_pip_installs(OLDEST_PYTHON, f"git+file://{ROOT}@{commit}", tmp_path, *hidden)
