"""Follows the one function by which CuPy gets a module, from its cache or from the compiler.

See adapters/python_patches.py.
"""

from __future__ import annotations

import contextlib
import functools
import types
from typing import Any, Callable

last_load_lacks_ptx: Callable[[], bool] = globals()["last_load_lacks_ptx"]
# Takes a module's handle and its source. Returns whether the source tells all that the PTX would.
declare: Callable[[tuple[int, str]], bool] = globals()["declare"]

# They keep the second compilation away from the user's cache and log.
ASIDE = {"cache_in_memory": True, "log_stream": None}


class UnloadedModule:
    """Unloading a real one could wait for the GPU, or spoil a capture."""

    def load(self, *_: Any) -> None:
        pass

    _set_mapping = load


def follow_compilations(compiler: Any) -> None:
    get_module, make_link = compiler._compile_with_cache_cuda, compiler.function.LinkState
    code = get_module.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    if not {"source", "backend", *ASIDE} <= set(names):
        raise TypeError("its compiler takes other arguments")

    # Only so that the library sees the PTX. The program runs the module that it was given first.
    def compile_again(given: dict[str, Any]) -> None:
        function = types.SimpleNamespace(Module=UnloadedModule, LinkState=make_link)
        twin = types.FunctionType(
            code, {**vars(compiler), "function": function}, None, get_module.__defaults__
        )
        twin.__kwdefaults__ = get_module.__kwdefaults__
        twin(**{**given, **ASIDE})

    @functools.wraps(get_module)
    def get_and_declare(*arguments: Any, **named: Any) -> Any:
        module = get_module(*arguments, **named)
        with contextlib.suppress(Exception):
            given = dict(zip(names, arguments), **named)
            is_told = declare((module.ptr, given["source"]))
            if not is_told and given.get("backend") != "nvcc" and last_load_lacks_ptx():
                compile_again(given)
        return module

    compiler._compile_with_cache_cuda = get_and_declare


PATCHES = {"cupy.cuda.compiler": follow_compilations}
