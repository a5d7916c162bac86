"""The entry points of libnanwatch.so."""

from __future__ import annotations

import ctypes
import json
from typing import Any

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


def records_since(library: ctypes.CDLL | None, revision: int) -> list[dict[str, Any]]:
    """The records that have changed since that revision, in the order of their changes."""
    if library is None:
        return []
    read = library.nanwatch_v1_findings
    read.argtypes, read.restype = [ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t], ctypes.c_size_t
    buffer = ctypes.create_string_buffer(0)
    # More may have come between two calls.
    while (size := read(revision, buffer, len(buffer))) > len(buffer):
        buffer = ctypes.create_string_buffer(size)
    return [json.loads(line) for line in buffer.raw[:size].splitlines()]


def check(library: ctypes.CDLL, buffer: Buffer, name: str) -> int:
    sizes, strides = buffer.sizes or (1,), buffer.strides or (1,)  # a scalar is one element
    numbers = ctypes.c_int64 * len(sizes)
    label = str(name).encode(errors="backslashreplace")
    count: int = library.nanwatch_v1_check(
        buffer.pointer, buffer.dtype, len(sizes), numbers(*sizes), numbers(*strides), buffer.stream, label
    )
    return count
