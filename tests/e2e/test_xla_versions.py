"""What the adapter for XLA assumes, and what it does with an XLA that differs. It needs no JAX."""

import sys

import pytest
from harness import PROGRAMS, TESTS

OFF = "--xla_gpu_enable_command_buffer="


@pytest.fixture
def odd_xla(watch):
    def run(*arguments, library="odd", **env):
        # Behind the command, which adds flags of its own under --simulate.
        command = ["env", *(f"{name}={value}" for name, value in env.items()), sys.executable]
        plugin = PROGRAMS / f"lib{library}_cuda_plugin.so"
        return watch([*command, TESTS / "programs/jax/odd_xla.py", plugin, *arguments])

    return run


def test_only_xla_itself_sees_command_buffers_turned_off(odd_xla):
    lines = odd_xla("flags", XLA_FLAGS="--mine=1").stdout.splitlines()
    assert lines == [f"--mine=1 {OFF}", "--mine=1", "--mine=1"]


def test_a_file_of_flags_is_honoured(odd_xla, tmp_path):
    (tmp_path / "flags").write_text("--mine=1\n")
    assert odd_xla("flags", XLA_FLAGS=tmp_path / "flags").stdout.split()[:2] == ["--mine=1", OFF]


@pytest.mark.parametrize("how", [{"library": "flagless"}, {"NANWATCH_ENABLE": "0"}])
def test_the_flags_are_left_alone_where_ours_is_unknown_or_unwanted(odd_xla, how):
    assert odd_xla("flags", XLA_FLAGS="--mine=1", **how).stdout.splitlines() == ["--mine=1"] * 3


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ((128, 0, 112), None),
        ((128, 1, 0), "version 1.0"),
        ((128, 0, 12), "version 0.12"),
        ((70, 0, 112), "560 bytes"),
    ],
)
def test_a_plugin_is_wrapped_only_if_its_table_is_known(odd_xla, table, complaint):
    run = odd_xla("table", *table)
    assert (run.status, run.stdout) == (0, "its own\n" if complaint else "wrapped\n")
    assert complaint in run.stderr if complaint else run.stderr == ""


@pytest.mark.parametrize(
    ("instruction", "op", "complaint"),
    [
        ("fusion = f32[] fusion(), kind=kLoop, calls=body", "sqrt", None),
        ("fusion = tensor<f32> mhlo.fusion", "fusion", "the text of an instruction cannot be read"),
        ("fusion = (f32[], f32[]) fusion(), kind=kLoop", "sqrt", "does not take a pointer for each buffer"),
    ],
)
def test_a_program_that_cannot_be_read_is_told_of_and_checked_by_its_kernels(
    odd_xla, instruction, op, complaint
):
    run = odd_xla("program", instruction)
    assert (run.origin["op"], run.origin["cause"], run.summary["unchecked"]) == (op, "computed", 0)
    assert ("this XLA is not one that nanwatch knows" in run.stderr) == bool(complaint)
    assert (complaint or "") in run.stderr
