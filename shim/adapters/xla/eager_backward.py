"""Tells the library whose gradient JAX is computing, when it runs a backward pass one operator at a time.

The stack is then the same for all of them, but JAX puts each forward traceback in force as it goes. See
adapters/python_patches.py.
"""

from __future__ import annotations

import contextlib
import types
from typing import Any, Callable

# Takes a line for each frame, outermost first, or none once that gradient is done.
differentiate: Callable[[str], None] = globals()["differentiate"]


def follow_backward_pass(ad: Any) -> None:
    sources = ad.source_info_util
    user_context, user_frames = sources.user_context, sources.user_frames

    class Context:
        def __init__(self, traceback: Any, **named: Any) -> None:
            self.traceback, self.real = traceback, user_context(traceback, **named)

        def __enter__(self) -> Any:
            with contextlib.suppress(Exception):
                frames = reversed(list(user_frames(self.traceback)))
                differentiate(
                    "".join(f"{at.file_name}:{at.start_line}[{at.function_name}]\n" for at in frames)
                )
            return self.real.__enter__()

        def __exit__(self, *error: Any) -> Any:
            differentiate("")
            return self.real.__exit__(*error)

    # Only this module's view of the other changes.
    ad.source_info_util = types.ModuleType(sources.__name__)
    vars(ad.source_info_util).update(vars(sources), user_context=Context)


PATCHES = {"jax._src.interpreters.ad": follow_backward_pass}
