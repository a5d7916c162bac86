"""Optional calls from a watched program to nanwatch. Outside `nanwatch run` they do nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from . import _arrays, _library
from ._findings import Record, Subscription

__all__ = [
    "Record",
    "Subscription",
    "active",
    "check",
    "findings",
    "on_finding",
    "pause",
    "paused",
    "resume",
    "step",
]

_COULD_NOT_LOOK = -1
_LIBRARY = _library.find()


def active() -> bool:
    """Whether the library is loaded and enabled."""
    return _LIBRARY is not None and bool(_LIBRARY.nanwatch_v1_active())


def step() -> None:
    """End a step, for `--steps` and for the step numbers in reports."""
    if _LIBRARY is not None:
        _LIBRARY.nanwatch_v1_step()


def pause() -> None:
    """Stop checking until the matching `resume()`. Pairs nest."""
    if _LIBRARY is not None:
        _LIBRARY.nanwatch_v1_pause()


def resume() -> None:
    """End the latest `pause()`."""
    if _LIBRARY is not None:
        _LIBRARY.nanwatch_v1_resume()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Leave a `with` block, or a decorated function, unchecked."""
    pause()
    try:
        yield
    finally:
        resume()


def check(array: object, name: str = "") -> int:
    """Scan a PyTorch tensor or an object with `__cuda_array_interface__`, and wait for the result.

    Returns how many elements are NaN or Inf, or -1 if it could not look: nanwatch is not active, or the
    array is not a strided one in GPU memory. Raises TypeError for what is not an array at all.
    """
    if _LIBRARY is None or not active():
        return _COULD_NOT_LOOK
    buffer = _arrays.describe(array)
    if buffer is None:
        return _COULD_NOT_LOOK
    if buffer.dtype is None or 0 in buffer.sizes:
        return 0
    with _arrays.device_of(array):
        return _library.check(_LIBRARY, buffer, name)


def findings(wait: bool = True) -> list[Record]:
    """A record for each site with a finding or a warning so far, the one that changed last at the end.

    With `wait`, the work that has been enqueued is judged first.
    """
    if _LIBRARY is not None and wait:
        _LIBRARY.nanwatch_v1_wait(False)
    return _library.records_since(_LIBRARY, 0)


def on_finding(callback: Callable[[Record], object]) -> Subscription:
    """Have `callback` called with each record that is new, or whose count has risen.

    The calls come from another thread, until the result is closed or the program ends.
    """
    return Subscription(_LIBRARY if active() else None, callback)
