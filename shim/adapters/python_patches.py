"""Applies an adapter's patches inside the program's interpreter. The library holds this file as text.

An adapter's script defines PATCHES, which gives a function for each of some modules' names. That function is
called with the module once it has been imported, and raises if the module is not as it assumes. The library
puts these among the script's globals:

    lacks_ptx(image)                whether these bytes are machine code whose PTX is wanted and not known
    last_load_lacks_ptx()           the same of the image that this thread has just loaded
    warn_of_unknown_version(why)

It runs in the middle of an import, so it imports no extension module.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, Callable


class PatchingLoader:
    """Stands in for a module's loader until the module is run."""

    def __init__(self, loader: Any, patch: Callable[[ModuleType], None]) -> None:
        self.loader, self.patch = loader, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.patch(module)


class PatchingFinder:
    """Leaves the finding to the other finders."""

    def __init__(self, script: dict[str, Any]) -> None:
        self.patches, self.warn = script["PATCHES"], script["warn_of_unknown_version"]
        self.is_finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # Another finder may ask all of us in turn, as this one does.
        if name not in self.patches or name in self.is_finding:
            return None
        self.is_finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self.is_finding.discard(name)
        if spec and hasattr(spec.loader, "exec_module"):
            loader: Any = PatchingLoader(spec.loader, lambda module: self.patch(name, module))
            spec.loader = loader
        return spec

    def patch(self, name: str, module: ModuleType) -> None:
        try:
            self.patches[name](module)
        except Exception as error:
            self.warn(str(error))


def install(script: dict[str, Any]) -> None:
    sys.meta_path.insert(0, PatchingFinder(script))
