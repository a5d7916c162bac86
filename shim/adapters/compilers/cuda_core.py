"""Compiles a program again when cuda.core's cache gives machine code whose PTX is not known.

The result is thrown away: the library has seen the PTX by then. See adapters/python_patches.py.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any, Callable

lacks_ptx: Callable[[bytes], bool] = globals()["lacks_ptx"]

CACHES = "cuda.core.utils._program_cache"
MOST_RECIPES = 256

# What the latest keys were made from. A cache itself is given only the key.
recipes: dict[bytes, dict[str, Any]] = {}


def remember_recipes(keys: Any) -> None:
    make_key = keys.make_program_cache_key

    @functools.wraps(make_key)
    def make_and_remember(*arguments: Any, **recipe: Any) -> Any:
        key = make_key(*arguments, **recipe)
        recipes[key] = recipe
        for old in list(recipes)[:-MOST_RECIPES]:
            recipes.pop(old, None)
        return key

    keys.make_program_cache_key = make_and_remember


def compile_again_after(look_up: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(look_up)
    def look_up_and_compile(self: Any, key: Any, *arguments: Any, **named: Any) -> Any:
        found = look_up(self, key, *arguments, **named)
        with contextlib.suppress(Exception):
            recipe = recipes.pop(key)
            if lacks_ptx(found):
                program = sys.modules["cuda.core"].Program(
                    recipe["code"], recipe["code_type"], recipe["options"]
                )
                program.compile(recipe["target_type"], recipe.get("name_expressions", ()))
        return found

    return look_up_and_compile


def follow_caches(caches: Any) -> None:
    # The first serves the program's own kinds of cache too.
    caches.ProgramCacheResource.get = compile_again_after(caches.ProgramCacheResource.get)
    caches.FileStreamProgramCache.__getitem__ = compile_again_after(caches.FileStreamProgramCache.__getitem__)


PATCHES = {f"{CACHES}._keys": remember_recipes, CACHES: follow_caches}
