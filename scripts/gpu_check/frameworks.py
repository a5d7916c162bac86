"""Finds a Python for each framework. As a program: imports the one that is named, and describes it."""

from __future__ import annotations

import importlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

MODULES = {"PyTorch": "torch", "JAX": "jax", "CuPy": "cupy"}


@dataclass
class Framework:
    name: str
    python: str = ""  # empty if none was found
    problem: str = ""
    version: str = ""
    module_folders: list[str] = field(default_factory=list)
    has_bytecode: bool = True

    @property
    def variable(self) -> str:
        """Names its Python to the tests."""
        return f"TEST_{self.name.upper()}_PYTHON"

    def __str__(self) -> str:
        return (
            f"{self.name} {self.version} ({self.python})"
            if self.python
            else f"No {self.name}: {self.problem}"
        )


def find_framework(name: str, simulate: bool, ask: Callable[..., tuple[bool, str]]) -> Framework:
    missing = Framework(name)
    chosen = os.environ.get(missing.variable)
    # As pip installs them, none of the three can run on the simulated GPU.
    if simulate and not chosen:
        missing.problem = f"{missing.variable} is not set"
        return missing
    for python in [shutil.which(chosen) or chosen] if chosen else _pythons():
        found, text = ask(python, __file__, MODULES[name])
        if found:
            try:
                return Framework(name, os.path.abspath(python), **json.loads(text))
            except (TypeError, ValueError):
                text = f"it answered {text!r}"
        missing.problem = missing.problem or f"{python}: {text[:200]}"
    return missing


def _pythons() -> list[str]:
    prefixes = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    names = [sys.executable, *(f"{prefix}/bin/python" for prefix in prefixes if prefix), "python3", "python"]
    # The Pythons of one folder are taken to be the same, since a failed question can take minutes.
    by_folder = {os.path.dirname(path): path for path in map(shutil.which, names) if path}
    return list(by_folder.values())


if __name__ == "__main__":
    del sys.path[0]  # this folder's modules would hide the framework's own
    os.environ.setdefault("TPU_SKIP_MDS_QUERY", "1")  # or JAX may ask the network whether it is on a TPU
    module = importlib.import_module(sys.argv[1])
    if sys.argv[1] == "torch" and not module.cuda.is_available():
        sys.exit(f"torch {module.__version__} sees no GPU")
    has_bytecode = os.path.exists(module.__cached__)
    print(
        json.dumps({"version": module.__version__, "module_folders": sys.path, "has_bytecode": has_bytecode})
    )
