"""The entry points of libnanwatch.so."""

from __future__ import annotations

import ctypes

from ._arrays import Buffer


def find() -> ctypes.CDLL | None:
    """The library, if it was preloaded. Loading it any later would miss the program's CUDA calls."""
    try:
        process = ctypes.CDLL(None)
        scan = process.nanwatch_v1_check
    except (AttributeError, OSError, TypeError):
        return None
    numbers = ctypes.POINTER(ctypes.c_int64)
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    scan.argtypes = [pointer, integer, integer, numbers, numbers, pointer, ctypes.c_char_p]
    scan.restype = ctypes.c_longlong
    return process


def check(library: ctypes.CDLL, buffer: Buffer, name: str) -> int:
    sizes, strides = buffer.sizes or (1,), buffer.strides or (1,)  # a scalar is one element
    numbers = ctypes.c_int64 * len(sizes)
    label = str(name).encode(errors="backslashreplace")
    count: int = library.nanwatch_v1_check(
        buffer.pointer, buffer.dtype, len(sizes), numbers(*sizes), numbers(*strides), buffer.stream, label
    )
    return count
