"""The build names what it lacks, groups only files that cannot confuse each other, and keeps its settings."""

import json
import re
import shutil
import subprocess

from installation import BUILT, ROOT

BUILD = BUILT.parents[1]


def packages_asked_for(folder, *hidden):
    """Configures on a machine that seems to have none of these kinds of file."""
    options = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in hidden]
    options += [f"-DCMAKE_FIND_ROOT_PATH={folder}/empty", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    command = ["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and done.stderr.count("CMake Error") == 1, done.stderr
    (packages,) = re.findall(r"apt-get install (.*)", done.stderr)
    return packages.split()


def test_one_command_installs_every_package_and_the_manual_has_it(tmp_path):
    packages = packages_asked_for(tmp_path, "PROGRAM", "INCLUDE", "LIBRARY", "PACKAGE")
    (documented,) = re.findall(r"apt-get install (.*)", (ROOT / "docs/install.md").read_text())
    assert [name for name in packages if name != "python3"] == documented.split()
    assert set(packages) <= set(re.findall(r"[\w+-]+", (ROOT / "scripts/build").read_text()))


def test_packages_that_are_there_are_not_asked_for(tmp_path):
    assert packages_asked_for(tmp_path / "libraries", "LIBRARY") == ["liblz4-dev", "libzstd-dev"]
    assert set(packages_asked_for(tmp_path / "programs", "PROGRAM")) - {"python3"} == {"g++"}


def test_a_build_without_tests_leaves_a_folders_tests_on(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(stand_in NONE)
        option(NANWATCH_TESTS "" ON)
        add_custom_target(product ALL COMMAND echo made product)
        add_custom_target(tests ALL COMMAND echo made tests)
    """)

    def build(*options):
        output = subprocess.check_output([tmp_path / "scripts/build", *options], text=True)
        configured = "NANWATCH_TESTS:BOOL=ON" in (tmp_path / "build/CMakeCache.txt").read_text()
        return configured, sorted(re.findall(r"^made (\w+)", output, re.MULTILINE))

    assert build() == (False, ["product"])
    assert build("--tests") == (True, ["product", "tests"])
    assert build() == (True, ["product"])


def test_clang_tidy_has_a_command_for_each_file():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    sources = {str(file) for folder in ("shim", "tools") for file in (ROOT / folder).rglob("*.cpp")}
    assert sources and sources - {command["file"] for command in commands} == set()
