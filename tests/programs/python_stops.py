"""Python programs, with no framework, that a stop must cost nothing.

Usage: python_stops.py SCENARIO LIBRARY [ARGUMENT], in a folder of its own.
"""

import atexit
import concurrent.futures
import contextlib
import ctypes
import multiprocessing
import os
import shutil
import sys
import threading
import time
from pathlib import Path

gpu = ctypes.CDLL(sys.argv[2])
gpu.fetch.restype = ctypes.c_float
argument = sys.argv[3] if len(sys.argv) > 3 else ""
LONGER_THAN_ANY_TEST = 4000  # the harness waits 3600 seconds in the long form


def root(value):
    gpu.start_root(value)  # @root
    return gpu.fetch()


def escape_unnoticed():
    root(4)
    gpu.start_root(-1)
    gpu.start_fetch()


def unwinds():
    atexit.register(print, "atexit")
    log = open("log", "w")  # noqa: SIM115
    log.write("buffered")
    try:
        with contextlib.ExitStack() as stack:
            stack.callback(print, "with")
            root(-1)
            print("went on")
    except Exception:
        print("taken for an error")
    finally:
        print("finally", root(4))


def has_a_worker():
    multiprocessing.get_context("fork").Process(
        target=time.sleep, args=[LONGER_THAN_ANY_TEST], daemon=True
    ).start()
    root(-1)


def swallows():
    atexit.register(print, "atexit")
    while True:
        with contextlib.suppress(BaseException):
            root(-1)
            print("went on")


def swallows_and_leaves():
    with contextlib.suppress(BaseException):
        root(-1)
    {"return": lambda _: None, "exit": sys.exit, "_exit": os._exit}[argument](0)


class Cleaner:
    def __del__(self):
        gpu.synchronize()
        for _ in range(3):
            pass


def hears_in_a_destructor():
    escape_unnoticed()
    try:
        Cleaner()
        print("went on")
    except FloatingPointError:
        print("caught")


def hears_in_a_monitor():
    def monitor():
        with contextlib.suppress(Exception):
            gpu.synchronize()
            for _ in range(3):
                pass

    escape_unnoticed()
    try:
        thread = threading.Thread(target=monitor)
        thread.start()
        thread.join()
        root(4)
        print("went on")
    except FloatingPointError:
        print("caught")


def fails_in_a_thread():
    def work():
        try:
            root(-1)
            print("went on")
        finally:
            print("thread's finally")

    try:
        threading.Thread(target=work).start()
        threading.Event().wait(LONGER_THAN_ANY_TEST)
    finally:
        print("main's finally")


def fails_in_a_process():
    worker = multiprocessing.get_context(argument).Process(target=escape_unnoticed)
    worker.start()
    worker.join()
    print("worker", worker.exitcode)


def fails_in_a_pool():
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        print(pool.submit(root, -1).result())


def replaces_a_checkpoint():
    Path("old").mkdir()
    for name in ("checkpoint", "newer", "old/checkpoint"):
        Path(name).write_text("newer" if name == "newer" else "good")
    escape_unnoticed()
    with contextlib.suppress(OSError):
        {
            "truncate": lambda: Path("checkpoint").write_text("bad"),
            "rename": lambda: os.replace("newer", "checkpoint"),
            "unlink": lambda: os.unlink("checkpoint"),
            "rmtree": lambda: shutil.rmtree("old"),
        }[argument]()
    print("went on")


def hears_while_saving():
    """The value was born before the file was opened, and escapes as it is being saved."""
    gpu.start_root(-1)
    with open("checkpoint", "w") as file:
        file.write("begun, ")
        file.flush()
        gpu.fetch()
        file.write("ended")
    root(4)
    print("went on")


def keeps_a_log_open():
    with open("log", "w") as log:
        for value in (4, -1, 9):
            print(root(value), file=log, flush=True)


def saves_as_it_unwinds():
    Path("checkpoint").write_text("good")
    try:
        root(-1)
    finally:
        Path("checkpoint").write_text("bad")


def saves_in_the_background():
    opened = threading.Event()

    def save():
        with open("checkpoint", "w") as file:
            opened.set()
            for _ in range(20):
                time.sleep(0.02)
                print("part", file=file, flush=True)

    root(4)
    threading.Thread(target=save, daemon=argument == "daemon").start()
    opened.wait()
    root(-1)


def never_waits():
    escape_unnoticed()
    atexit.register(print, "atexit")
    try:
        {"lock": threading.Event().wait, "sleep": time.sleep}[argument](LONGER_THAN_ANY_TEST)
    finally:
        print("finally")


def catches():
    for value in (-1, 4, -1, 9):
        try:
            print(root(value))
        except FloatingPointError:
            print("caught")


def fails():
    root(-1)
    print("went on")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
