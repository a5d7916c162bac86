"""Finds what the tests borrow from the machine: a device, the frameworks, and NVIDIA's large libraries."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .device import NoDeviceError
from .frameworks import MODULES, Framework, find_framework
from .options import Options

# The first import of PyTorch on a fresh machine reads gigabytes.
QUESTION_SECONDS = 150
PYTHON_PATH = ("vendor", "vendor/pygments.zip", "scripts")


def _join(*entries: str | Path | None) -> str:
    return ":".join(str(entry) for entry in entries if entry)


@dataclass
class Machine:
    bundle: Path
    options: Options
    deadline: float  # on the clock of time.monotonic()

    def inherited(self) -> dict[str, str]:
        """The caller's environment, without what would change the tests unseen."""
        ours = {"TEST_SIMULATE", *(Framework(name).variable for name in MODULES)}
        return {
            name: value
            for name, value in os.environ.items()
            if name not in ours and not name.startswith(("NANWATCH_", "PYTEST_"))
        }

    def ask(self, *command: str | Path) -> tuple[bool, str]:
        """Runs a command on the device, unwatched. Says whether it succeeded, and its last line."""
        simulator = ["env", "NANWATCH_ENABLE=0", self.bundle / "bin/nanwatch", "run", "--simulate", "--"]
        return self._answer([*(simulator if self.options.simulate else ()), *command], self.inherited())

    def _answer(self, command: list[str | Path], environment: dict[str, str]) -> tuple[bool, str]:
        seconds = max(1, min(QUESTION_SECONDS, round(self.deadline - time.monotonic())))
        try:
            done = subprocess.run(
                command, env=environment, capture_output=True, errors="replace", timeout=seconds
            )
        except OSError as error:
            return False, str(error)
        except subprocess.TimeoutExpired:
            return False, f"no answer in {seconds} s"
        text = done.stdout.strip() or done.stderr.strip() or f"status {done.returncode}"
        return done.returncode == 0, text.splitlines()[-1]

    def complaint_about_settings(self) -> str:
        if not self.options.settings:
            return ""
        command: list[str | Path] = [self.bundle / "bin/nanwatch", "run", "--", "true"]
        is_good, text = self._answer(command, {**self.inherited(), **self.options.settings})
        return "" if is_good else text

    def describe_device(self) -> str:
        found, text = self.ask(sys.executable, "-I", Path(__file__).with_name("device.py"))
        if not found:
            raise NoDeviceError(text)
        return text

    def find_frameworks(self) -> list[Framework]:
        """PyTorch comes first. The imports also fill the page cache, before any test is timed."""

        def find(name: str) -> Framework:
            if name == "PyTorch" and self.options.no_pytorch:
                return Framework(name, problem="--no-pytorch was given")
            return find_framework(name, self.options.simulate, self.ask)

        with ThreadPoolExecutor() as pool:
            return list(pool.map(find, MODULES))

    def library_folders(self, pytorch: Framework) -> list[Path]:
        """The bundle's come last, so that PyTorch keeps the libraries that it was installed with."""
        folders: list[Path] = []
        if not self.options.simulate:
            for modules in pytorch.module_folders or sys.path:
                folders += sorted(Path(modules).glob("nvidia/*/lib"))
            folders.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64"))
        folders.append(self.bundle / "lib/support")
        return [folder.absolute() for folder in folders if folder.is_dir()]

    def test_environment(self, frameworks: list[Framework], work: Path) -> dict[str, str]:
        environment = {**self.inherited(), **self.options.settings}
        environment.update(
            TEST_NANWATCH=str(self.bundle / "bin/nanwatch"),
            PATH=_join(os.environ.get("PATH"), self.bundle / "tools"),
            LD_LIBRARY_PATH=_join(os.environ.get("LD_LIBRARY_PATH"), *self.library_folders(frameworks[0])),
            PYTHONPATH=_join(*(self.bundle / path for path in PYTHON_PATH), os.environ.get("PYTHONPATH")),
            PYTHONUNBUFFERED="1",
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",  # the machine's plugins were made for another pytest
        )
        environment.update({each.variable: each.python for each in frameworks if each.python})
        # Or each worker's PyTorch would start a thread for every core.
        environment.setdefault("OMP_NUM_THREADS", "2")
        if not all(each.has_bytecode for each in frameworks):
            # Or every test would compile the framework's sources again, which takes longer than the test.
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            environment.setdefault("PYTHONPYCACHEPREFIX", str(work / "bytecode"))
        if self.options.simulate:
            environment["TEST_SIMULATE"] = "1"
        return environment
