"""A copy of the command beside a stand-in library, so that its tests need no CUDA."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).with_name("programs")
BUILT = Path(os.environ.get("TEST_NANWATCH", ROOT / "build/bin/nanwatch")).resolve()


def run(*command, cwd=None, **variables):
    environment = {"PATH": "/usr/bin:/bin", **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=300)


class Installation:
    def __init__(self, folder, stand_in):
        self.command = folder / "bin/nanwatch"
        self.lib = folder / "lib"
        self.library = self.lib / "libnanwatch.so"
        self.command.parent.mkdir(parents=True)
        # Copied by another process: a file that this one has held open for writing may be "text busy".
        subprocess.run(["cp", BUILT, self.command], check=True)
        shutil.copytree(BUILT.parents[1] / "lib/python", self.lib / "python")
        shutil.copy(stand_in, self.library)

    def run(self, *arguments, **settings):
        return run(self.command, "run", *arguments, **settings)

    def environment(self, *options, **settings):
        """What a command that is run with these options inherits."""
        result = self.run(*options, "env", "-0", **settings)
        assert (result.returncode, result.stderr) == (0, "")
        return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)

    def set_simulator(self, text):
        (self.lib / "simgpu").mkdir()
        (self.lib / "simgpu/environment").write_text(text)
