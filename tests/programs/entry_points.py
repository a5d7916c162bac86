"""Asks a driver for every function that it exports, in every version, with and without our wrapper.

Usage, under nanwatch: entry_points.py DRIVER LIBRARY
It prints JSON: for each distinct answer, the driver's exports at that address and the hook that replaced it.
The driver answers without cuInit, so this needs no device.
"""

import ctypes
import json
import re
import subprocess
import sys
from collections import defaultdict

Resolver = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint64, ctypes.c_void_p
)


def symbols(path, *options):
    """The address and name of each function in a loaded file."""
    with open("/proc/self/maps") as maps:
        base = next(int(line.split("-")[0], 16) for line in maps if line.rstrip().endswith(path))
    listing = subprocess.check_output(["nm", "--defined-only", *options, path], text=True)
    rows = (line.split(" ", 2) for line in listing.splitlines())
    return [(base + int(offset, 16), name.split("@")[0]) for offset, kind, name in rows if kind in "TtWw"]


def ask(resolver, name, version, flags):
    function, outcome = ctypes.c_void_p(), ctypes.c_int(-1)
    status = resolver(name.encode(), ctypes.byref(function), version, flags, ctypes.byref(outcome))
    return function.value, (status, outcome.value)


driver_path, library_path = sys.argv[1:]
driver = ctypes.CDLL(driver_path)
newest = ctypes.c_int()
driver.cuDriverGetVersion(ctypes.byref(newest))

exports = {name: address for address, name in symbols(driver_path, "--dynamic") if name.startswith("cu")}
exports_at = defaultdict(list)
for name, address in exports.items():
    exports_at[address].append(name)
hook_at = {
    address: match[1]
    for address, name in symbols(library_path, "--demangle")
    if (match := re.search(r"Wrappers<nanwatch::hook_(\w+),.*::wrapper<\d>", name))
}

bare = Resolver(exports["cuGetProcAddress_v2"])
watched = ctypes.cast(driver.cuGetProcAddress_v2, Resolver)
answers = {}
questions = 0
for name in sorted({re.sub(r"(_v\d)?(_pt(sz|ds))?$", "", export) for export in exports}):
    for version in (v for v in range(11000, newest.value + 1, 10) if v % 1000 < 100):
        for flags in (0, 1, 2):
            real, real_outcome = ask(bare, name, version, flags)
            given, outcome = ask(watched, name, version, flags)
            questions += 1
            assert outcome == real_outcome and (given == real or given in hook_at), (name, version, flags)
            if real:
                answer = {"name": name, "exports": exports_at[real], "hook": hook_at.get(given)}
                answers.setdefault((name, real, given), answer)["last_version"] = version

json.dump(
    {
        "version": newest.value,
        "questions": questions,
        "hooks": sorted(set(hook_at.values())),
        "answers": list(answers.values()),
    },
    sys.stdout,
)
