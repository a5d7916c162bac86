"""What `nanwatch report` makes of the logs of many ranks."""

import gzip
import os
import pty
import re
import subprocess

import pytest
from installation import BUILT, run
from sample_logs import (
    birth,
    ending,
    failure,
    finding,
    lines,
    out_of_memory,
    received,
    report,
    site,
    summary,
    write_log,
)


def headline(folder):
    return report(folder).splitlines()[0]


def test_the_rank_that_bore_it_leads_though_its_clock_is_late(tmp_path):
    (tmp_path / "train.py").write_text("import torch\n    share = part / whole\n")
    for rank in (0, 1, 3):
        write_log(tmp_path, rank, received(time=90), summary())
    write_log(tmp_path, 2, finding(time=110, site=site(2, tmp_path / "train.py")), summary())
    text = report(tmp_path)
    assert text.startswith("First cause: a NaN born in step 5 reached the model's weights (rank 2)\n")
    assert "rank 2 bore it" in text and "ranks 0-1, 3 only received it" in text
    assert "train.py:2 in forward      share = part / whole" in text
    assert "400 of 400 launches were checked, on 4 ranks" in text


def test_the_earliest_step_leads_and_later_ranks_are_named(tmp_path):
    write_log(tmp_path, 0, finding(step=9, time=1))
    write_log(tmp_path, 1, finding(step=7, op="aten::log", time=2))
    write_log(tmp_path, 2, finding(step=4, time=3))
    text = report(tmp_path)
    assert "born in step 4" in text.splitlines()[0] and "rank 2 bore it" in text
    assert "the same on rank 0" in text
    assert re.search(r"Other findings:\n  a NaN born in step 7 .*\(rank 1\): aten::log", text)


def test_a_sender_that_was_killed_is_found_by_its_birth(tmp_path):
    habit = birth(op="aten::log", site=site(3))
    write_log(tmp_path, 0, habit, received(), summary())
    write_log(tmp_path, 1, habit, birth(step=1, op="aten::exp"), birth(op="aten::sqrt"))
    text = report(tmp_path)
    assert "rank 1 most likely bore it" in text and "rank 0 only received it" in text
    assert re.search(r"born +aten::sqrt", text)
    assert "no summary from rank 1" in text


@pytest.mark.parametrize("upload_site", [None, site(15)], ids=["gloo", "mpi"])
def test_a_trail_through_the_host_leads_to_the_senders_warning(tmp_path, upload_site):
    arrival = finding(op="aten::copy_", cause="input", site=upload_site)
    write_log(tmp_path, 0, arrival, finding(step=6, op="aten::log"), summary())
    write_log(tmp_path, 1, finding(event="warning", rule="host"), arrival, summary())
    text = report(tmp_path)
    assert text.startswith("First cause: a NaN born in step 5 reached the host (rank 1)\n")
    assert "rank 1 bore it" in text and "rank 0 only received it" in text


def test_a_bad_batch_is_blamed_on_the_rank_that_loaded_it(tmp_path):
    write_log(tmp_path, 0, received(), summary())
    write_log(tmp_path, 1, finding(op="aten::copy_", cause="input"), summary())
    assert "rank 1 had it first" in report(tmp_path)


def test_with_no_sender_nobody_is_blamed(tmp_path):
    write_log(tmp_path, 2, birth(step=1), received(), summary())
    write_log(tmp_path, 0, received(), summary())
    text = report(tmp_path)
    assert "ranks 0, 2 only received it, and no log shows who sent it" in text
    assert "no log from rank 1" in text


def test_a_failure_leads_and_not_the_stalls_and_exceptions_that_follow(tmp_path):
    launcher = failure("python_exception", "ChildFailedError", 1, step=0, message="ChildFailedError: x")
    write_log(tmp_path, 0, launcher, ending(), summary(0, 0), pid=1)
    write_log(tmp_path, 0, failure("stall", "no progress", 2))
    write_log(tmp_path, 1, failure("python_exception", "connection closed", 101), ending(), summary())
    write_log(tmp_path, 2, out_of_memory(), failure("python_exception", "OOM", 100.1, 2), ending(), summary())
    text = report(tmp_path)
    assert text.startswith("First cause: out of memory on gpu:0 (rank 2)\n")
    assert "60.0 GiB in 12 allocations, by aten::mm at /job/train.py:30\n" in text


def test_a_stall_points_at_the_rank_that_did_not_wait(tmp_path):
    for rank in (0, 2):
        write_log(tmp_path, rank, failure("stall", "no progress", 2))
    write_log(tmp_path, 1, summary())
    assert "rank 1 did not wait here" in report(tmp_path)


@pytest.mark.parametrize(
    "events",
    [
        [out_of_memory(), {"event": "alloc_recovered", "id": 1}],
        [out_of_memory(recovered=True)],
        [out_of_memory(), ending(status=0), summary()],
        [birth(), summary()],
        [finding(event="warning"), summary()],
        [{"event": "of_a_later_version"}, summary()],
    ],
)
def test_what_did_no_harm_is_not_a_first_cause(tmp_path, events):
    write_log(tmp_path, 0, *events)
    assert headline(tmp_path).startswith("nanwatch: no finding")


def test_an_older_log_keeps_its_doubts(tmp_path):
    also = [{"op": "aten::log", "site": site(3)}]
    write_log(
        tmp_path, 0, {**finding(cause="unknown", inputs_unknown=True, by_comparison=True), "also": also}
    )
    assert report(tmp_path).split("\n\n")[1].splitlines() == [
        "  arrived   in work that was not checked, at or before aten::div",
        "              /job/train.py:10 in forward",
        "            tensor   fp16[2, 3], 1 NaN",
        "            kernel   kernel",
        "            note     not all of its inputs could be checked, so the value may be older",
        "            note     found by comparing memory before and after;"
        " another stream writing nearby would look the same",
        "  escaped   written to a parameter by aten::add_, /job/train.py:20",
        "  also      a NaN or an Inf born in aten::log (/job/train.py:3) may have come the same way",
    ]


@pytest.mark.parametrize(
    ("rule", "op", "words"),
    [
        ("scale", "aten::_amp_update_scale_", "GradScaler skipped the step"),
        ("state", "aten::cudnn_batch_norm", "written to running statistics by aten::cudnn_batch_norm"),
        (
            "loss",
            "aten::binary_cross_entropy",
            "a NaN entered aten::binary_cross_entropy, which asserts on one",
        ),
        ("loss", "aten::ones_like", "in the tensor that backward starts from"),
        ("of_a_later_version", "aten::to", "in aten::to"),
    ],
)
def test_an_escape_from_another_version_reads_well(tmp_path, rule, op, words):
    write_log(tmp_path, 0, {**finding(), "escape": {"rule": rule, "op": op}})
    assert f"\n  escaped   {words}" in report(tmp_path)


def test_a_failure_of_a_later_version_can_lead(tmp_path):
    write_log(tmp_path, 0, failure("power_cut", "the lights went out", 1, site=site(7)), ending(), summary())
    text = report(tmp_path)
    assert text.startswith("First cause: the lights went out\n") and "/job/train.py:7 in forward" in text


def test_what_may_have_hidden_a_nan_is_told(tmp_path):
    for rank in range(2):
        write_log(tmp_path, rank, summary(unchecked_uses=1, limits_reached=["stacks", "of_a_later_version"]))
    assert report(tmp_path).split("on 2 ranks\n")[1].splitlines() == [
        "  2 losses, decisions or copies to the host could not be scanned",
        "  the table of stacks is full, so reports on new code may lack lines or callers",
    ]


def test_calls_and_gaps_are_summed_over_ranks(tmp_path):
    calls = [("aten::mm", "float16", 600), ("aten::mm", "float32", 2), ("aten::add", "float64", 3)]
    calls += [(f"aten::rare{number}", "bfloat16", 1) for number in range(10)]
    operators = [{"op": op, "dtype": dtype, "calls": count} for op, dtype, count in calls]
    gaps = [{"op": None, "kernel": "opaque", "why": "no PTX", "launches": 4}]
    for rank in range(2):
        write_log(tmp_path, rank, summary(100, 96, operators=operators, commonest_unchecked=gaps))
    rows = [line.split() for line in report(tmp_path).splitlines()]
    top = rows.index(["operator", "fp16", "bf16", "fp32", "other"])
    assert rows[top + 1 : top + 3] == [
        ["aten::mm", "1,200", "0", "4", "0"],
        ["aten::add", "0", "0", "0", "6"],
    ]
    assert ["opaque", "no", "PTX", "8"] in rows
    assert "aten::rare9" not in report(tmp_path) and "aten::rare9" in report(tmp_path, "--all")


def test_two_runs_in_one_folder_are_pointed_out(tmp_path):
    write_log(tmp_path, 0, summary(), pid=1)
    write_log(tmp_path, 0, summary(), pid=2)
    assert "several processes launched work as rank 0" in report(tmp_path)


def test_a_log_may_be_cut_anywhere(tmp_path):
    write_log(tmp_path, 0, received(), summary())
    log = write_log(tmp_path, 1, birth(), finding(), summary())
    whole = log.read_bytes()
    for length in range(whole.index(b"\n") + 2, len(whole) - 1, 23):
        log.write_bytes(whole[:length])
        text = report(tmp_path)
        assert text.splitlines()[0].endswith("(rank 1)") and "no summary from rank 1" in text
        assert ("1 line was cut short" in text) == (b"\n" not in whole[length - 1 : length + 1])


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")]
)
def test_a_log_that_was_saved_again_reads_the_same(tmp_path, encoding, newline):
    log = write_log(tmp_path, 0, finding(), *[birth(op="é" * 400)] * 100, summary())
    expected = report(tmp_path)
    log.write_bytes(log.read_text().replace("\n", newline).encode(encoding))
    assert report(tmp_path) == expected


def test_odd_lines_and_names_do_no_harm(tmp_path):
    wrong_types = {"event": "birth", "step": "x", "site": 3, "inputs": [1], "history": {}, "shape": [-1]}
    log = write_log(tmp_path, 0, wrong_types, finding(op="\x1b[2Jwiped"), summary())
    log.write_bytes(b"\0\xff\n[]\n" + b"[" * 3_000_000 + b"\n" + log.read_bytes())
    text = report(tmp_path, "--all")
    assert "\x1b" not in text and r"\x1b[2Jwiped" in text
    assert "3 lines were cut short or damaged" in text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "--output-dir"),
        (b"", "no whole event"),
        (b'{"schema": 2, "event": "summary"}\n', "schema 2"),
        (gzip.compress(b"{}", mtime=0), "gunzip"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "nanwatch.a.1.jsonl").write_bytes(content)
    result = run(BUILT, "report", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"), [([], "Usage: nanwatch report"), (["nowhere"], "No such file")]
)
def test_a_folder_is_needed(arguments, cause):
    result = run(BUILT, "report", *arguments)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("megabytes", [40, pytest.param(1000, marks=pytest.mark.long)])
def test_a_thousand_ranks_are_read_in_bounded_memory(tmp_path, megabytes, record_property):
    history = [{"step": step, "largest": 1.5**step} for step in range(32)]
    for rank in range(1000):
        # No two sites are the same, so that nothing folds.
        noise = lines(rank, [birth(step=1, op=f"aten::op{rank}_@", history=history)])
        flood = "".join(noise.replace("@", str(n)) for n in range(megabytes * 1000 // len(noise) + 1))
        log = write_log(tmp_path, rank, finding() if rank == 777 else received(), summary())
        log.write_text(flood + log.read_text())

    terminal, their_end = pty.openpty()
    started = os.times()
    with subprocess.Popen([BUILT, "report", tmp_path], stdout=subprocess.PIPE, stderr=their_end) as process:
        os.close(their_end)
        shown, peak_kib = b"", 0
        # The peak that wait4 gives includes this interpreter's, from before the exec.
        while b"\x1b[K" not in shown:
            shown += os.read(terminal, 4096)
            with open(f"/proc/{process.pid}/status") as status:
                peak_kib = max([peak_kib, *map(int, re.findall(r"VmHWM:\s+(\d+)", status.read()))])
        text = process.stdout.read().decode()
    os.close(terminal)
    seconds = sum(os.times()[2:4]) - sum(started[2:4])  # of children: user and system
    record_property("figure", f"{megabytes} MB in {seconds:.1f} s of CPU time and {peak_kib} KiB")
    for log in tmp_path.iterdir():
        log.unlink()

    assert "rank 777 bore it" in text and "ranks 0-776, 778-999 only received it" in text
    assert "too many different sites" in text
    assert re.search(rb"reading \[#*\.*\] +\d+% of", shown)
    assert 0 < peak_kib < 16 * 1024
