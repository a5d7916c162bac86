"""Runs operators from PyTorch's own database on inputs with NaN, Inf and zeros planted in them.

Usage: torch_sweep.py RESULTS [SEED COUNT]. Each line of RESULTS holds one operator's name, a digest of its
results, and the true counts of each result that it wrote. On stderr, `@@ NAME` stands between operators, so
that the lines of CHECK_ALL can be told apart.
"""

import hashlib
import json
import random
import sys
import zlib

import nanwatch
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

PLANTED = [float("nan"), float("inf"), 0.0, -float("inf"), -1.0]
SAMPLES = 3
# They call libraries that the simulated GPU lacks, compile code, or assert on the device at a NaN.
LEFT_OUT = (
    "linalg.", "fft.", "sparse.", "jiterator", "cholesky", "lu", "svd", "pca_", "qr", "geqrf", "ormqr",
    "pinverse", "triangular_solve", "logdet", "stft", "istft", "to_sparse", "multinomial", "bernoulli",
    "normal", "histc", "nn.functional.binary_cross_entropy", "nn.functional.ctc_loss",
    "nn.functional.grid_sample", "grid_sampler", "nn.functional.fractional_max_pool",
    "nn.functional.max_unpool", "torch.", "matrix_exp",
)  # fmt: skip
UNINITIALISED = ("empty", "new_empty", "resize_")


def floats_in(tree):
    tensors = [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
    return [
        t
        for t in tensors
        if t.is_cuda and t.layout == torch.strided and (t.is_floating_point() or t.is_complex()) and t.numel()
    ]


def storages(tree):
    return {tensor.untyped_storage().data_ptr() for tensor in floats_in(tree)}


def plant(tensor):
    values = tensor.cpu().flatten().clone()
    count = min(len(PLANTED), len(values))
    values[torch.randperm(len(values))[:count]] = torch.tensor(PLANTED[:count], dtype=values.dtype)
    tensor.copy_(values.view(tensor.shape))


def without_broadcasts(tensor):
    return tensor[tuple(0 if stride == 0 else slice(None) for stride in tensor.stride())]


def run(name, op, sample):
    for tensor in floats_in(sample.input):
        if 0 not in tensor.stride():
            plant(tensor)
    print("@@", name, file=sys.stderr, flush=True)
    result = op(sample.input, *sample.args, **sample.kwargs)
    torch.cuda.synchronize()
    print("@@", file=sys.stderr, flush=True)

    digest = hashlib.sha256()
    for leaf in tree_leaves(result):
        digest.update(repr(leaf.tolist() if isinstance(leaf, torch.Tensor) else leaf).encode())
    given = storages([sample.input, sample.args, sample.kwargs])
    written = [
        without_broadcasts(t) for t in floats_in(result) if t.untyped_storage().data_ptr() not in given
    ]
    for tensor in written:
        if (
            nanwatch.active()
            and nanwatch.check(tensor) != tensor.cpu().isnan().sum() + tensor.cpu().isinf().sum()
        ):
            sys.exit(f"a check of {name} gave a wrong count")
    written = [tensor.cpu() for tensor in written]
    counts = [[t.numel(), int(t.isnan().sum()), int(t.isinf().sum())] for t in written]
    return {"digest": digest.hexdigest(), "counts": counts}


def sweep(op, results):
    name = op.name + "." * bool(op.variant_test_name) + op.variant_test_name
    dtypes = [
        d
        for d in (torch.float32, torch.float16, torch.bfloat16, torch.float64)
        if op.supports_dtype(d, "cuda")
    ]
    if not dtypes or name.startswith(LEFT_OUT + UNINITIALISED):
        print(json.dumps({"op": name, "left_out": "not tried"}), file=results, flush=True)
        return
    try:
        torch.manual_seed(0)
        samples = list(op.sample_inputs("cuda", dtypes[zlib.crc32(name.encode()) % len(dtypes)]))
        chosen = random.Random(name).sample(samples, min(SAMPLES, len(samples)))
        runs = [run(f"{name} {number}", op, sample) for number, sample in enumerate(chosen)]
        print(json.dumps({"op": name, "runs": runs}), file=results, flush=True)
    except Exception as error:
        print(
            json.dumps({"op": name, "left_out": str(error).partition("\n")[0][:100]}),
            file=results,
            flush=True,
        )
        # A fault leaves the context dead.
        torch.cuda.synchronize()


operators = list(op_db)
if len(sys.argv) > 2:
    operators = random.Random(int(sys.argv[2])).sample(operators, int(sys.argv[3]))
with open(sys.argv[1], "w") as file:
    for operator in operators:
        sweep(operator, file)
