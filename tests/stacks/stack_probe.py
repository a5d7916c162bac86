"""Imported by the programs under test: libstacks_probe.so through ctypes."""

import ctypes
import os
import sys
from typing import NamedTuple


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    is_user: bool


def declare(library: ctypes.CDLL) -> ctypes.CDLL:
    for name in [
        "python_frames",
        "native_frames",
        "site",
        "compiled_sources",
        "problem",
        "module",
        "contents",
        "cached_line",
    ]:
        getattr(library, f"probe_{name}").restype = ctypes.c_char_p
    library.probe_innermost_is.restype = ctypes.c_bool
    library.probe_raise.restype = ctypes.c_bool
    return library


without_gil = declare(ctypes.CDLL(os.environ["STACKS_PROBE"]))
with_gil = declare(ctypes.PyDLL(os.environ["STACKS_PROBE"]))
capture = without_gil.probe_capture
module = without_gil.probe_module


def parse(text: bytes) -> list[Frame]:
    rows = (line.split("\t") for line in text.decode(errors="surrogateescape").splitlines())
    return [Frame(file, int(line), function, is_user == "1") for file, line, function, is_user in rows]


def site(stack: int) -> Frame:
    return parse(without_gil.probe_site(stack))[0]


def check_walk() -> None:
    """Compares the callers' frames with Python's own view of them."""
    expected = []
    frame = sys._getframe().f_back
    while frame:
        expected.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
        frame = frame.f_back
    for library in (without_gil, with_gil):
        found = parse(library.probe_python_frames(library.probe_capture_python()))
        assert [frame[:3] for frame in found[1:]] == expected, (found, expected)
