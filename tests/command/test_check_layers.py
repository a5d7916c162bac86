"""Each rule of scripts/check_layers.py can fail, and says where and why."""

import subprocess
import sys

import check_layers
import pytest

TOY = "tests/toy"


def includes(*names):
    """A file whose first include is on line 2."""
    return "#pragma once\n" + "".join(f'#include "{name}"\n' for name in names)


def write(root, files):
    for name, text in files.items():
        path = root / (name if name.startswith(("tests/", "kernels/")) else f"shim/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.fixture
def breaches(tmp_path):
    def check(files):
        write(tmp_path, files)
        return list(check_layers.check(tmp_path, [tmp_path / TOY]))

    return check


def test_a_tree_that_keeps_the_rules_passes(breaches):
    files = {
        "CMakeLists.txt": "",
        "kernels/layout.h": "",
        "base/log.h": "",
        "ptx/module.h": includes("base/log.h", "kernels/layout.h", "generated.inc"),
        "outputs/model.h": includes("ptx/module.h"),
        "lineage/judge.h": "",
        "device/batch.h": "",
        "device/driver_scopes.h": "",
        "device/timeline.h": "",
        "engine/internal/state.h": includes("lineage/judge.h", "device/batch.h"),
        "engine/engine.h": includes("device/timeline.h"),
        "engine/engine.cpp": includes("engine/engine.h", "engine/internal/state.h"),
        "process/stop.h": includes("engine/engine.h", "device/driver_scopes.h"),
        "adapters/adapter.h": includes("process/stop.h"),
        "adapters/cudnn/cudnn.h": "",
        "adapters/cudnn/graph.h": "#include <cudnn.h>\n",
        "adapters/cudnn/cudnn.cpp": includes("adapters/adapter.h", "adapters/cudnn/graph.h"),
        "hooks/table.cpp": includes("adapters/cudnn/cudnn.h"),
        f"{TOY}/toy.h": includes("adapters/adapter.h"),
        f"{TOY}/toy.cpp": includes("toy/toy.h", "engine/engine.h"),
    }
    assert breaches(files) == []


@pytest.mark.parametrize(
    "line",
    [
        '#include "report/words.h"',
        '#include "../report/words.h"',
        '#include "config/../report/words.h"',
        '#include "shim/report/words.h"',
        "#include <report/words.h>",
        '  #  include"report/words.h"  // why',
    ],
)
def test_an_include_may_not_go_up_however_it_is_spelt(breaches, line):
    assert breaches({"report/words.h": "", "config/config.cpp": f"\n\n{line}\n"}) == [
        "shim/config/config.cpp:3: includes report/words.h, but report/ is in a layer above config/"
    ]


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        ("base", "stacks"),
        ("scan", "device"),
        ("failures", "engine"),
        ("engine", "process"),
        ("process", "adapters"),
        ("adapters", "hooks"),
    ],
)
def test_the_layers_are_in_order(breaches, lower, upper):
    (breach,) = breaches({f"{lower}/a.h": includes(f"{upper}/b.h"), f"{upper}/b.h": includes(f"{lower}/a.h")})
    assert breach.startswith(f"shim/{lower}/a.h:2: ") and f"{upper}/ is in a layer above {lower}/" in breach


@pytest.mark.parametrize(("name", "words"), [("misc/a.h", "shim/misc"), ("a.cpp", "shim/a.cpp")])
def test_every_source_is_in_a_layer(breaches, name, words):
    (breach,) = breaches({name: includes("base/log.h"), "base/log.h": ""})
    assert breach.startswith(f"shim/{name}:1: {words} is in no layer")


def test_the_shim_does_not_include_what_is_built_on_it(breaches):
    (breach,) = breaches({"base/a.h": includes("tests/helper.h"), "tests/helper.h": ""})
    assert breach.startswith("shim/base/a.h:2: includes ../tests/helper.h, but outside shim/ only kernels/")


def test_folders_of_one_layer_may_not_form_a_cycle(breaches):
    files = {"ptx/a.h": "", "ptx/b.h": includes("scan/c.h"), "scan/c.h": "", "scan/d.h": includes("ptx/a.h")}
    assert breaches(files) == [
        "shim/ptx/b.h:2: cycle among folders: ptx -> scan -> ptx\n"
        "  shim/ptx/b.h:2: includes scan/c.h\n"
        "  shim/scan/d.h:2: includes ptx/a.h"
    ]


def test_a_cycle_of_modules_is_found_through_sources_subfolders_and_bare_names(breaches):
    files = {
        "engine/a.h": "",
        "engine/a.cpp": includes("a.h", "b.h"),
        "engine/b.h": includes("internal/c.h"),
        "engine/internal/c.h": includes("../a.h"),
    }
    assert breaches(files) == [
        "shim/engine/a.cpp:3: cycle among modules: engine/a -> engine/b -> engine/internal/c -> engine/a\n"
        "  shim/engine/a.cpp:3: includes engine/b.h\n"
        "  shim/engine/b.h:2: includes engine/internal/c.h\n"
        "  shim/engine/internal/c.h:2: includes engine/a.h"
    ]


def test_separate_cycles_are_all_reported(breaches):
    assert len(breaches({f"ptx/{a}.h": includes(f"{b}.h") for a, b in ["ab", "ba", "cd", "dc"]})) == 2


def test_only_the_engine_includes_its_internals(breaches):
    found = breaches({"engine/internal/state.h": "", "hooks/a.cpp": includes("engine/internal/state.h")})
    assert found[0] == (
        "shim/hooks/a.cpp:2: includes engine/internal/state.h, but only engine/ may include engine/internal/"
    )


@pytest.mark.parametrize(
    "hidden", ["engine/internal/a.h", "device/a.h", "lineage/judge.h", "lineage/ledger.h"]
)
@pytest.mark.parametrize("user", ["process/a.cpp", "adapters/nccl/a.cpp", "hooks/a.h", f"{TOY}/a.cpp"])
def test_what_the_engine_hides_is_not_reached_through_other_headers(breaches, user, hidden):
    files = {user: includes("engine/a.h"), "engine/a.h": includes("b.h"), "engine/b.h": includes(hidden)}
    (breach,) = breaches({**files, hidden: ""})
    assert f"{user}:2: reaches engine/a.h -> engine/b.h -> {hidden}, which the engine hides" in breach


@pytest.mark.parametrize("route", [["device/batch.h"], ["device/timeline.h", "device/batch.h"]])
def test_a_hidden_header_is_not_reached_directly_or_through_an_open_one(breaches, route):
    files = {"device/batch.h": "", "device/timeline.h": includes("batch.h"), "hooks/a.h": includes(route[0])}
    assert breaches(files) == [
        f"shim/hooks/a.h:2: reaches {' -> '.join(route)}, which the engine hides from hooks/"
    ]


@pytest.mark.parametrize("user", ["adapters/brand_new/deep/a.cpp", "adapters/shared.h", f"{TOY}/a.cpp"])
def test_an_adapter_is_included_neither_by_another_nor_by_shared_files(breaches, user):
    (breach,) = breaches({user: includes("adapters/nccl/a.h"), "adapters/nccl/a.h": ""})
    assert f"{user}:2: includes adapters/nccl/a.h, but in adapters/ only adapters/nccl/ may" in breach


def test_an_adapter_kept_elsewhere_has_its_own_headers_checked(breaches):
    (breach,) = breaches({f"{TOY}/a.h": includes("toy/b.h"), f"{TOY}/b.h": includes("toy/a.h")})
    assert breach.startswith(f"{TOY}/a.h:2: cycle among modules")


@pytest.mark.parametrize("name", ["lineage/a.h", "stacks/stop.py", "adapters/torchlike/a.cpp"])
def test_aten_is_named_only_by_its_adapter_and_the_aliases(breaches, name):
    allowed = ["adapters/torch/a.cpp", "config/operator_names.h", "config/operator_names.cpp"]
    (breach,) = breaches(dict.fromkeys([name, *allowed], "\n// such as aten::add\n"))
    assert breach.startswith(f"shim/{name}:2: aten:: belongs in adapters/torch/")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nstd::mutex& table_mutex();", "a function returns a mutex"),
        ("class A {\n static std::shared_mutex& mutex() { return m; } };", "a function returns a mutex"),
        ("\nauto mutex() -> std::mutex&;", "a function returns a mutex"),
        ("namespace n { struct A {\n std::timed_mutex m; }; }", "a mutex is public"),
        ("template <class T> struct A { class B { int b; };\n std::mutex m{}; };", "a mutex is public"),
        ("class A { public: char f() { return '{'; } // private:\n std::mutex m; };", "a mutex is public"),
        ("namespace n {\nextern pthread_mutex_t m; }", "a mutex is public"),
    ],
)
def test_no_mutex_is_public(breaches, text, cause):
    (breach,) = breaches({"scan/a.h": text, "scan/a.cpp": text, "base/a.h": text})
    assert breach.startswith(f"shim/scan/a.h:2: {cause}")


@pytest.mark.parametrize(
    "text",
    [
        "class A { std::mutex m; };",
        "struct A { private: mutable std::mutex m; };",
        "class A { public: void f(); private: struct B { std::mutex m; }; };",
        "inline void f() { static std::mutex m; }",
        "void wait(std::mutex& m, std::unique_lock<std::mutex>& lock);",
        "// std::mutex& mutex();",
    ],
)
def test_a_private_mutex_passes(breaches, text):
    assert breaches({"scan/a.h": text}) == []


def test_the_status_tells_a_pass_from_a_breach_and_from_a_missing_folder(tmp_path):
    def run(*folders):
        command = [sys.executable, check_layers.__file__, "--root", ".", *folders]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    write(tmp_path, {"hooks/a.h": "", f"{TOY}/a.cpp": includes("hooks/a.h")})
    passed, failed, missing = run(), run(TOY), run("absent")
    assert (passed.returncode, passed.stdout) == (0, "")
    assert failed.returncode == 1 and failed.stdout.startswith(f"{TOY}/a.cpp:2: includes hooks/a.h")
    assert missing.returncode == 2 and "absent is not a folder" in missing.stderr
