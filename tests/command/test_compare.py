"""How `nanwatch compare` reads two runs and lines them up."""

import re

import pytest
from installation import BUILT, run


def line(op, top=1.0, dtype="fp32", device="gpu:0", numel=100, nan=0, inf=0, zero=0, tensor="out0"):
    error, counts = ("[ERROR] ", f"num_nan={nan}, num_inf={inf}, ") if nan or inf else ("", "")
    top = float("inf") if inf else top
    return (
        f"[PRECISION] {error}in [device={device}, op={op}, tensor={tensor}, dtype={dtype}], numel={numel}, "
        f"{counts}num_zero={zero}, max={top:e}, min=0.000000e+00, mean={'-nan' if nan else f'{top / 2:e}'}\n"
    )


FULL = [line("aten::mm", 12), line("aten::exp", 162755), line("aten::sum", 2e5, numel=1)]
HALF = [
    line("aten::mm", 12.01, "fp16"),
    line("aten::exp", 0, "fp16", inf=3),
    line("aten::sum", numel=1, inf=1),
]


@pytest.fixture
def compare(tmp_path):
    def compare_runs(a, b, *options, status=0):
        for name, content in (("a", a), ("b", b)):
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else "".join(content).encode()
            )
        result = run(BUILT, "compare", "a", "b", *options, cwd=tmp_path)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return compare_runs


def test_it_names_the_first_operator_and_what_would_not_fit(compare):
    text = compare(FULL, HALF)
    assert text.startswith("The runs part at aten::exp: A is finite, and B has 3 Inf\n")
    assert re.search(r"A +aten::exp +fp32 +overflows +a:2 +162755 +1\n", text)
    assert "after 1 output that agreed" in text and "3 lined up, of which 2 differ" in text
    compare(FULL, HALF, "--exit-code", status=1)
    assert compare(FULL, FULL, "--exit-code").startswith("The runs agree")


def test_a_drift_and_the_nan_that_follows_are_both_shown(compare):
    text = compare([line("mm", 10), line("log")], [line("mm", 11), line("log", nan=2)])
    assert "part at mm: max is 10 in A and 11 in B" in text
    assert "first differ in NaN or Inf at log: A is finite, and B has 2 NaN" in text


def test_the_tolerance_follows_the_coarsest_dtype_so_far(compare):
    a = [line("mm"), line("sum", 100)]
    assert "part at sum" in compare(a, [line("mm"), line("sum", 102)])
    assert "runs agree" in compare(a, [line("mm", dtype="bf16"), line("sum", 102)])
    assert "runs agree" in compare(a, [line("mm"), line("sum", 102)], "--tolerance", "0.1")
    assert "runs agree" in compare(a, [line("mm"), line("sum", 102400)], "--loss-scale", "1024")


def test_underflow_is_seen(compare):
    text = compare([line("mul", 1e-9)], [line("mul", 0, "fp16", zero=100)])
    assert "of 100 values, 0 are zero in A and 100 in B" in text
    assert re.search(r"A +mul +fp32 +all zero", text)


def test_casts_and_extra_operators_are_passed_over(compare):
    extra = [line("aten::copy_", 7, "fp16"), line("aten::fill_", inf=5)] + [line("aten::abs")] * 300
    text = compare([line("aten::copy_", 3), *FULL], [*extra, *FULL])
    assert text.startswith("The runs agree") and "0 only in A, 301 only in B" in text


def test_a_bias_may_be_added_inside_an_operator_or_after_it(compare):
    inside, after = (
        [line("aten::convolution", 3)],
        [line("aten::cudnn_convolution", 2), line("aten::add_", 3)],
    )
    assert "runs agree" in compare(inside, after) and "runs agree" in compare(after, inside)
    assert "runs part" in compare([line("aten::convolution", 4)], after)


def test_a_gradient_that_is_all_rounding_error_is_excused(compare):
    def backward(bias):
        return [line("aten::convolution_backward"), line("aten::convolution_backward", bias, tensor="out1")]

    assert "runs agree" in compare(backward(1e-8), backward(1e-5))
    assert "runs part" in compare(backward(1e-8), backward(0.1))


def test_a_cast_that_overflows_is_where_they_part(compare):
    text = compare([line("aten::mm")], [line("aten::copy_", dtype="fp16", inf=1), line("aten::mm", nan=4)])
    assert text.startswith("The runs part at aten::copy_: it is not finite")


def test_names_are_matched_across_frameworks_and_devices(compare):
    names = [
        ("multiply", "aten::mul"),
        ("matmul", "aten::mm"),
        ("aten::native_batch_norm", "aten::cudnn_batch_norm"),
    ]
    text = compare([line(a, device="cpu", tensor="") for a, _ in names], [line(b) for _, b in names])
    assert "3 lined up, of which 0 differ; 0 only in A, 0 only in B" in text


@pytest.mark.parametrize(
    ("encoding", "form"),
    [
        ("utf-8-sig", "{}\r\n"),
        ("utf-16", "{}\r\n"),
        ("utf-8", "{}\r"),
        ("latin-1", "époque 3, max=9\n\n{}  \n"),
        ("utf-8", "[rank0]: \x1b[32m{}\x1b[0m\n"),
        ("utf-8", "12:30:01 I1225 check.cc:42] {}\n"),
        ("utf-8", ' 40%|##  |\r{{"log": "{}\\n"}}\n'),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(compare, encoding, form):
    saved = "".join(form.format(text.rstrip()) for text in HALF).encode(encoding)
    without_places = [re.sub(r"b:\d+ +", "", compare(FULL, b)) for b in (saved, HALF)]
    assert without_places[0] == without_places[1]


@pytest.mark.parametrize("prefix", ["[rank{}]: ", "[default{}]:", "[1,{}]<stdout>:", "[{}] ", " {}: "])
def test_ranks_that_share_a_file_are_told_apart(compare, prefix):
    def mixed(*runs):
        return [prefix.format(rank) + text for step in zip(*runs) for rank, text in enumerate(step)]

    text = compare(mixed(FULL, FULL), mixed(FULL, HALF))
    assert (
        "part at aten::exp" in text and "on rank 1 gpu:0" in text and "6 lined up, of which 2 differ" in text
    )


def test_many_ranks_in_one_file_keep_their_order_and_their_line_numbers(compare):
    """A is interleaved and B is sorted by rank, and each rank fills several blocks of the temporary file."""
    ranks, steps = range(5), range(400)

    def output(rank, step, drift=0):
        return f"[rank{rank}]: " + line("aten::mul", 1 + step + drift, numel=1 + step)

    a = [output(rank, step) for step in steps for rank in ranks]
    b = [output(rank, step, 50 * ((rank, step) == (3, 321))) for rank in ranks for step in steps]
    text = compare(a, b)
    assert "2,000 lined up, of which 1 differ" in text and "on rank 3 gpu:0" in text
    assert f"a:{321 * 5 + 3 + 1} " in text and f"b:{3 * 400 + 321 + 1} " in text


def test_only_a_shared_file_needs_a_temporary_folder(tmp_path):
    (tmp_path / "alone").write_text("".join(FULL))
    (tmp_path / "shared").write_text("".join(f"[rank{rank}]: {FULL[0]}" for rank in range(2)))
    assert run(BUILT, "compare", "alone", "alone", cwd=tmp_path, TMPDIR="missing").returncode == 0
    result = run(BUILT, "compare", "shared", "shared", cwd=tmp_path, TMPDIR="missing")
    assert result.returncode == 2 and "temporary file in missing: No such file" in result.stderr


def test_folders_are_paired_by_rank_and_a_cpu_with_a_gpu(tmp_path):
    on_cpu = [text.replace("gpu:0", "cpu") for text in FULL]
    files = {"a/rank.0/worker_cpu": on_cpu, "a/rank.1/worker_cpu": on_cpu, "b/rank.1/worker_cpu": on_cpu[:1]}
    for name, content in {**files, "b/rank.0/worker_gpu.0": FULL, "b/rank.1/worker_gpu.0": HALF}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(content))
    text = run(BUILT, "compare", "a", "b", cwd=tmp_path).stdout
    assert "b/rank.1/worker_gpu.0:2" in text and "only B has rank 1 cpu" in text


def test_a_line_that_is_cut_short_is_never_misread(compare):
    whole = "".join(FULL)
    for lost in range(2, 60):
        text = compare(FULL, whole[:-lost])
        assert text.startswith("The runs agree") and "B has 1 line cut short" in text
    assert "3 lined up" in compare(FULL, whole[:-1])


@pytest.mark.parametrize(
    ("b", "options", "cause"),
    [
        (["epoch 1\n"], [], "no whole [PRECISION] line in b"),
        ([line("aten::mm", numel=7)], [], "no output in common"),
        (FULL, ["--tolerance", "-1"], "--tolerance"),
        (FULL, ["--tolerance", "tight"], "tight"),
        (FULL, ["--loss-scale", "0"], "--loss-scale"),
        (FULL, ["c"], "Usage: nanwatch compare"),
    ],
)
def test_bad_input_is_named(compare, b, options, cause):
    assert cause in compare(FULL, b, *options, status=2)
