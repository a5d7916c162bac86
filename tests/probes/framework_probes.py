"""framework_probes.py PROBE [ARGUMENT ...]: the probes that need PyTorch, Triton or JAX."""

import ctypes
import importlib
import sys
import tempfile
from pathlib import Path


def skip(reason):
    print(f"skip={reason}")
    sys.exit()


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        skip(error)


def matmul(size=32, dtype="float32"):
    torch = need("torch")
    x = torch.ones(size, size, dtype=getattr(torch, dtype)).cuda()
    return torch.addmm(x[0], x, x) + x @ x  # with a bias it goes to cuBLASLt, without to cuBLAS


def convolution():
    torch = need("torch")
    return torch.nn.Conv2d(8, 8, 3).cuda()(torch.ones(2, 8, 16, 16).cuda())


def all_reduce(devices):
    torch = need("torch")
    tensors = [torch.ones(1024).to(f"cuda:{device}") for device in range(devices)]
    need("torch.cuda.nccl").all_reduce(tensors)
    return tensors


def every_library():
    matmul()
    convolution()
    all_reduce(1)
    need("triton_work").double(need("torch").ones(64).cuda())
    need("torch").cuda.synchronize()


def kernels_in_profile(work):
    torch = need("torch")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
        torch.cuda.synchronize()
    names = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print(f"kernels={sum(not name.startswith(('Memcpy', 'Memset', 'nanwatch_')) for name in names)}")


def profile_every_library():
    kernels_in_profile(every_library)


def torch_profiler():
    matmul()  # so that nanwatch has CUPTI before the profiler asks
    kernels_in_profile(matmul)


def jax_profiler():
    jax = need("jax")
    if jax.default_backend() != "gpu":
        skip("JAX has no GPU backend")
    x = jax.numpy.ones((32, 32))
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            (x @ x).block_until_ready()
        traces = [path.read_bytes() for path in Path(folder).rglob("*.xplane.pb")]
    print(f"kernels={sum(trace.count(b'kernel_details') for trace in traces)}")


def two_devices():
    if need("torch").cuda.device_count() < 2:
        skip("there is only one GPU")
    print(f"sum={all_reduce(2)[1][0].item()}")


def handles(library):
    need("torch").cuda.init()
    observer = ctypes.CDLL(library)
    observer.observe()
    matmul()
    observer.describe_kernels()


def tensor_maps():
    torch = need("torch")
    if torch.cuda.get_device_capability()[0] < 9:
        skip("tensor maps need compute capability 9.0")
    squared = need("triton_work").square(torch.full((64, 64), 100, dtype=torch.float16).cuda())
    print(f"infinities={squared.cpu().isinf().sum()}")


PROBES = [
    every_library,
    profile_every_library,
    torch_profiler,
    jax_profiler,
    two_devices,
    handles,
    tensor_maps,
]

if __name__ == "__main__":
    {probe.__name__: probe for probe in PROBES}[sys.argv[1]](*sys.argv[2:])
