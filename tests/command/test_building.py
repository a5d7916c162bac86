"""The build names what it lacks, groups only files that cannot confuse each other, and keeps its settings."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from installation import BUILT, ROOT
from unity_groups import FILES_PER_GROUP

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


def groups_in(files, *options):
    command = [sys.executable, ROOT / "cmake/unity_groups.py", *options, "--target", *files]
    numbers = json.loads(subprocess.check_output(command))
    return [numbers.get(str(file)) for file in files]


def write(folder, *texts):
    files = [folder / f"{number}.cpp" for number in range(len(texts))]
    for file, text in zip(files, texts):
        file.write_text(text)
    return files


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        ("int one(int x) { return x; }", "int two(int x) { return x; }", True),
        ("int half(int x) { return x / 2; }", "double half(double x) { return x / 2; }", False),
        ("constexpr int kMost = 1;", "constexpr std::array<int, 2> kMost{1, 2};", False),
        ("struct Task {\n};", "class Task final : public Base {\n};", False),
        ("[[gnu::tls_model(MODEL)]] thread_local int depth;", "int depth = 0;", False),
        ("enum Use { kRead, kWrite };", "constexpr int kWrite = 2;", False),
        ("using Kind = Token::Kind;", "using Kind = Token::Kind;", True),
        ("using Kind = Token::Kind;", "using Kind = Value::Kind;", False),
        ("int read(int x) { return x; }", "void load() {\n  read(0, buffer, 1);\n}", False),
        ("int read(int x) { return x; }", "void load() {\n  file.read(1);  // read(0)\n}", True),
        ("int name_of(int x) { return x; }", '#include "outer.h"\n', False),
        ('#include "inner.h"\nint name_of(long x) { return x; }', '#include "outer.h"\n', True),
        ("#define CALL(x) x\n", "int two;", True),
        ("#define CALL(x) x\n", "int two = Kind::CALL(1);", False),
        ("#define NDEBUG\n#include <cassert>\n", "int two;", False),
        ("#pragma pack(1)\n", "int two;", False),
        ("[[gnu::constructor]] void start() {}", "int two;", False),
    ],
)
def test_files_that_could_confuse_each_other_are_kept_apart(tmp_path, first, second, together):
    (tmp_path / "outer.h").write_text('#include "inner.h"\n')
    (tmp_path / "inner.h").write_text("int name_of(long x);\n")
    files = write(tmp_path, first, second)
    assert groups_in(files) == groups_in(files[::-1]) == ([0, 0] if together else [None, None])


def test_an_edited_file_leaves_its_group_and_no_other_moves(tmp_path):
    files = write(tmp_path, *[""] * (FILES_PER_GROUP + 2))
    stamp = tmp_path / "stamp"
    stamp.touch()
    groups = [0] * FILES_PER_GROUP + [1, 1]
    assert groups_in(files, "--edited-since", stamp) == groups
    os.utime(files[0], (0, stamp.stat().st_mtime + 1))
    assert groups_in(files, "--edited-since", stamp) == [None, *groups[1:]]
