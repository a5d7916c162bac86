"""The findings and warnings of this process, as records and through a callback."""

from __future__ import annotations

import atexit
import ctypes
import threading
import traceback
from typing import TYPE_CHECKING, Any, Callable

from . import _library

# pytest imports this package in whatever Python it runs on, and 3.8 cannot subscript `dict`.
if TYPE_CHECKING:
    Record = dict[str, Any]
else:
    Record = dict

_POLL_SECONDS = 0.1


class Subscription:
    """Calls back with each record that is new or whose count has risen, until it is closed.

    The calls come from a thread of its own: in the middle of the program's, a callback could meet a lock that
    the program holds.
    """

    def __init__(self, library: ctypes.CDLL | None, callback: Callable[[Record], object]) -> None:
        self._library, self._callback = library, callback
        self._revision = 0
        self._is_closed = threading.Event()
        self._delivering = threading.RLock()
        if library is not None:
            threading.Thread(target=self._poll, name="nanwatch findings", daemon=True).start()
            atexit.register(self.close)

    def close(self) -> None:
        """Wait for the work so far, deliver what is left, and end the calls."""
        if self._library is None or self._is_closed.is_set():
            return
        self._is_closed.set()
        atexit.unregister(self.close)
        try:
            self._library.nanwatch_v1_wait(False)
        finally:
            self.deliver()

    def deliver(self) -> None:
        """Make the calls that are due now, on this thread."""
        with self._delivering:
            for record in _library.records_since(self._library, self._revision):
                if record["revision"] <= self._revision:
                    continue  # the callback has asked for a delivery itself
                self._revision = record["revision"]
                try:
                    self._callback(record)
                except Exception:
                    # A broken logger must cost neither the job nor the records after this one.
                    traceback.print_exc()

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _poll(self) -> None:
        while not self._is_closed.wait(_POLL_SECONDS):
            self.deliver()
