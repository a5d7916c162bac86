"""Links a kernel again when Numba's cache gives machine code whose PTX is not known.

The cache has the kernel's IR too. The result is thrown away: the library has seen the PTX by then. See
adapters/python_patches.py.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable

lacks_ptx: Callable[[bytes], bool] = globals()["lacks_ptx"]


def link_again(library: Any, capability: Any) -> None:
    twin = object.__new__(type(library))
    # It shares none of the tables that linking fills.
    vars(twin).update({name: dict(v) if isinstance(v, dict) else v for name, v in vars(library).items()})
    twin._cubin_cache.clear()
    twin.get_cubin(capability)


def follow_cache(codegen: Any) -> None:
    rebuild = codegen.CUDACodeLibrary._rebuild.__func__
    if "cubin_cache" not in rebuild.__code__.co_varnames:
        raise TypeError("its cache holds no machine code where that is looked for")

    @functools.wraps(rebuild)
    def rebuild_and_link(*arguments: Any, **named: Any) -> Any:
        library = rebuild(*arguments, **named)
        with contextlib.suppress(Exception):
            for capability, cubin in library._cubin_cache.items():
                if lacks_ptx(bytes(getattr(cubin, "code", cubin))):
                    link_again(library, capability)
        return library

    codegen.CUDACodeLibrary._rebuild = classmethod(rebuild_and_link)


PATCHES = {"numba.cuda.codegen": follow_cache}
