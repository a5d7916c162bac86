"""The part of a stop that runs inside the program's interpreter. The library holds this file as text.

It is not in sys.modules, and imports only the standard library.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import sys
import threading
import time
from types import FrameType
from typing import Any, Callable, NoReturn

STOP_STATUS = 65
# More stops than this at one place mean that a loop swallows them, and the process is ended by force.
# A test runner also catches a stop, but goes on to other code.
MOST_STOPS_AT_ONE_PLACE = 2
LONGEST_SAVE_SECONDS = 30

# The library puts these among the globals before it runs this file.
before_exit: Callable[[int], None] = globals()["before_exit"]
is_another_thread_saving: Callable[[], bool] = globals()["is_another_thread_saving"]
is_forked: Callable[[], bool] = globals()["is_forked"]

stops_by_place: dict[tuple[tuple[str, int], ...], int] = {}


class Stop(SystemExit):
    """Ends the program as sys.exit(65) does."""

    __module__ = "nanwatch"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.code = STOP_STATUS

    def __reduce__(self) -> tuple[Any, ...]:
        # A process pool sends it to the parent, which has no such class.
        return SystemExit, (STOP_STATUS,)


def is_ours(error: BaseException | None) -> bool:
    return hasattr(error, "_from_nanwatch")


def is_cleaning_up() -> bool:
    """Whether this thread is handling a stop, or Python is shutting down on it."""
    error = sys.exc_info()[1]
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, Stop):
            return True
        seen.add(id(error))
        error = error.__context__
    return threading.current_thread() is threading.main_thread() and getattr(
        threading, "_SHUTTING_DOWN", False
    )


def place_of(frame: FrameType | None) -> tuple[tuple[str, int], ...]:
    place = []
    while frame is not None:
        place.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return tuple(place)


def await_other_threads_files() -> None:
    deadline = time.monotonic() + LONGEST_SAVE_SECONDS
    while is_another_thread_saving() and time.monotonic() < deadline:
        time.sleep(0.01)


def finding_in(record: str) -> Any:
    """What nanwatch.findings() would give for it."""
    import json

    return json.loads(record) if record else None


# For the exception that another thread than the main one gets, which is made with no Python code.
finding_property = property(lambda error: finding_in(error._record))


def error_to_raise(message: str, is_final: bool, record: str) -> BaseException | None:
    """The exception for the code that this call interrupts, or None if that code should be left to run."""
    frame = sys._getframe().f_back
    while frame is not None and frame.f_globals is globals():
        frame = frame.f_back
    if frame is None or is_cleaning_up():
        return None
    if is_final:
        if not stops_by_place:
            atexit.register(await_other_threads_files)
        place = place_of(frame)
        stops_by_place[place] = stops_by_place.get(place, 0) + 1
        if stops_by_place[place] > MOST_STOPS_AT_ONE_PLACE:
            leave()
    error = Stop(message) if is_final else FloatingPointError(message)
    error.__dict__.update(_from_nanwatch=True, finding=finding_in(record))
    watch_destructors()
    return error


def raise_in(frame: FrameType, error: BaseException) -> None:
    """Raises at the frame's next line, or in place of the next exception that reaches it."""

    def trace(*_: object) -> NoReturn:
        raise error

    frame.f_trace = trace
    # Python turns tracing off again as soon as the function above has raised.
    sys.settrace(lambda *_: None)


def replace_coming_error(message: str, is_final: bool, record: str) -> bool:
    """For a native call that is being made to fail: the program gets the stop, and not that failure."""
    error = error_to_raise(message, is_final, record)
    if error is not None:
        raise_in(sys._getframe(1), error)
    return error is not None


class DestructorWatch:
    """Raises our exception again if Python drops it, as it does in __del__ or a weakref callback."""

    def __init__(self) -> None:
        self.earlier_hook = sys.unraisablehook

    def __call__(self, unraisable: Any) -> None:
        frame = sys._getframe().f_back
        if is_ours(unraisable.exc_value) and frame is not None:
            raise_in(frame, unraisable.exc_value)
        else:
            self.earlier_hook(unraisable)


def watch_destructors() -> None:
    if not isinstance(sys.unraisablehook, DestructorWatch):
        sys.unraisablehook = DestructorWatch()


def flush_open_files() -> None:
    for found in gc.get_objects():
        if issubclass(type(found), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with contextlib.suppress(Exception):
                found.flush()


def leave() -> NoReturn:
    """Ends a program that will not unwind, with as much of a normal exit as can be had without that."""
    try:
        flush_open_files()
        if not is_forked():
            atexit._run_exitfuncs()
        elif "multiprocessing.util" in sys.modules:
            # The parent's exit handlers are not this process's to run.
            sys.modules["multiprocessing.util"]._exit_function()
        flush_open_files()
    finally:
        os._exit(STOP_STATUS)


def watch_immediate_exit() -> None:
    """multiprocessing ends its forked workers with os._exit, which runs no exit handler."""
    real_exit = os._exit

    def _exit(status: int) -> NoReturn:
        before_exit(status)
        real_exit(status)

    _exit.__module__ = "os"
    _exit.__qualname__ = "_exit"
    os._exit = _exit
