"""Finds what the tests borrow from the machine: a device, PyTorch, and NVIDIA's large libraries."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .device import NoDeviceError

QUESTION_SECONDS = 60
ASK_TORCH = """
import json, sys, torch
assert torch.cuda.is_available()
print(json.dumps([torch.__version__, sys.path]))
"""


@dataclass
class PyTorch:
    python: str
    version: str
    module_folders: list[str]


@dataclass
class Machine:
    bundle: Path
    simulate: bool
    deadline: float  # on the clock of time.monotonic()

    def on_device(self, *command: str | Path) -> list[str]:
        """A command line that reaches the device without the library under test."""
        simulator = ["env", "NANWATCH_ENABLE=0", self.bundle / "bin/nanwatch", "run", "--simulate", "--"]
        return [str(word) for word in (*(simulator if self.simulate else ()), *command)]

    def ask(self, *command: str | Path) -> tuple[bool, str]:
        """Whether the command succeeded, and the last line that it printed."""
        seconds = min(QUESTION_SECONDS, self.deadline - time.monotonic())
        try:
            answer = subprocess.run(self.on_device(*command), capture_output=True, text=True, timeout=seconds)
        except (OSError, subprocess.TimeoutExpired) as error:
            return False, str(error)
        text = answer.stdout.strip() or answer.stderr.strip() or f"status {answer.returncode}"
        return answer.returncode == 0, text.splitlines()[-1]

    def describe_device(self) -> str:
        found, text = self.ask(sys.executable, Path(__file__).with_name("device.py"))
        if not found:
            raise NoDeviceError(text)
        return text

    def find_pytorch(self) -> PyTorch | None:
        for python in self._pythons():
            found, text = self.ask(python, "-c", ASK_TORCH)
            if found:
                return PyTorch(python, *json.loads(text))
        return None

    def _pythons(self) -> list[str]:
        chosen = os.environ.get("TEST_PYTORCH_PYTHON")
        # An ordinary PyTorch has no PTX, so the simulated GPU cannot run it.
        if chosen or self.simulate:
            return [chosen] if chosen else []
        prefixes = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
        names = [f"{prefix}/bin/python" for prefix in prefixes if prefix] + ["python3", "python"]
        return list(dict.fromkeys(filter(None, map(shutil.which, names))))

    def library_folders(self, pytorch: PyTorch | None) -> list[Path]:
        """The bundle's come last, so that PyTorch keeps the libraries that it was installed with."""
        folders: list[Path] = []
        if not self.simulate:
            for modules in pytorch.module_folders if pytorch else sys.path:
                folders += sorted(Path(modules).glob("nvidia/*/lib"))
            folders.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64"))
        folders.append(self.bundle / "lib/support")
        return [folder.absolute() for folder in folders if folder.is_dir()]

    def test_environment(self, pytorch: PyTorch | None) -> dict[str, str]:
        ours = ("TEST_SIMULATE", "TEST_PYTORCH_PYTHON")
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ours and not name.startswith(("NANWATCH_", "PYTEST_"))
        }

        def join(*entries: str | Path | None) -> str:
            return ":".join(str(entry) for entry in entries if entry)

        environment.update(
            TEST_NANWATCH=str(self.bundle / "bin/nanwatch"),
            LD_LIBRARY_PATH=join(os.environ.get("LD_LIBRARY_PATH"), *self.library_folders(pytorch)),
            PYTHONPATH=join(self.bundle / "vendor", os.environ.get("PYTHONPATH")),
            PYTHONUNBUFFERED="1",
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",  # the machine's plugins were made for another pytest
        )
        if self.simulate:
            environment["TEST_SIMULATE"] = "1"
        if pytorch:
            environment["TEST_PYTORCH_PYTHON"] = pytorch.python
        return environment
