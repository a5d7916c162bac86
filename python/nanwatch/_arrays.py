"""Reads address, type and layout from a framework's array, without importing any framework."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

# In the order of nanwatch_dtype in nanwatch.h.
DTYPES = (
    "float64",
    "float32",
    "float16",
    "bfloat16",
    "float8_e4m3fn",
    "float8_e5m2",
    "float8_e4m3fnuz",
    "float8_e5m2fnuz",
    "complex128",
    "complex64",
    "complex32",
)
_TYPE_STRINGS = {
    "<f8": "float64",
    "<f4": "float32",
    "<f2": "float16",
    "<c16": "complex128",
    "<c8": "complex64",
}


class Buffer(NamedTuple):
    pointer: int
    dtype: int | None  # None for integers and booleans, which hold no NaN
    sizes: tuple[int, ...]
    strides: tuple[int, ...]  # in elements, and never negative
    stream: int


def describe(array: Any) -> Buffer | None:
    """None for an array that cannot be scanned."""
    if _is_tensor(array):
        return _describe_tensor(array)
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is not None:
        return _describe_interface(interface)
    if hasattr(array, "__array__"):
        return None  # an array in host memory
    raise TypeError(
        f"nanwatch.check() needs a PyTorch tensor or an object with __cuda_array_interface__, "
        f"not {type(array).__name__}"
    )


def device_of(array: Any) -> contextlib.AbstractContextManager[object]:
    """Makes a tensor's GPU the current one, since a default stream means that of the current GPU."""
    if not _is_tensor(array):
        return contextlib.nullcontext()
    guard: contextlib.AbstractContextManager[object] = sys.modules["torch"].cuda.device(array.device)
    return guard


def _is_tensor(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


# A tensor's own __cuda_array_interface__ will not do: it refuses bfloat16, and tensors that need a gradient.
def _describe_tensor(tensor: Any) -> Buffer | None:
    torch = sys.modules["torch"]
    if not tensor.is_cuda or tensor.layout != torch.strided or tensor.is_nested:
        return None
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in DTYPES and (tensor.is_floating_point() or tensor.is_complex()):
        return None
    try:
        pointer = tensor.data_ptr()
    except RuntimeError:  # it has no storage, as under vmap
        return None
    if pointer == 0 and tensor.numel() > 0:  # a wrapper, such as DTensor
        return None
    dtype = DTYPES.index(name) if name in DTYPES else None
    stream = torch.cuda.current_stream(tensor.device).cuda_stream
    return Buffer(pointer, dtype, tuple(tensor.shape), tuple(tensor.stride()), stream)


def _describe_interface(interface: Mapping[str, Any]) -> Buffer | None:
    type_string: str = interface["typestr"]
    pointer: int = interface["data"][0]
    sizes = tuple(interface["shape"])
    stream = interface.get("stream") or 0  # 1 and 2 are also CUDA's handles for the two default streams
    if type_string[1] in "biu":
        return Buffer(pointer, None, sizes, (), stream)
    if type_string not in _TYPE_STRINGS:
        return None

    width = int(type_string[2:])
    byte_strides = interface.get("strides") or [width * math.prod(sizes[i + 1 :]) for i in range(len(sizes))]
    if any(stride % width for stride in byte_strides):
        return None
    # A reversed axis holds the same elements as a forward one that starts at its other end.
    pointer += sum(stride * (sizes[i] - 1) for i, stride in enumerate(byte_strides) if stride < 0)
    strides = tuple(abs(stride) // width for stride in byte_strides)
    return Buffer(pointer, DTYPES.index(_TYPE_STRINGS[type_string]), sizes, strides, stream)
