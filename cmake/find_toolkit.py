"""Prints the path of nvcc 13, after downloading what the machine lacks for a build of the wheel.

The compiler goes to FOLDER/nvidia, and the headers of NVIDIA's libraries to FOLDER/include. Those libraries'
wheels come to over 1 GB, so only their headers are read, by HTTP range requests.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import BadZipFile, ZipFile

VERSIONS = Path(__file__).resolve().parents[1] / "scripts/requirements/cuda.txt"
SYSTEM_HEADERS = Path("/usr/include")
COMPILER = [
    "nvidia-cuda-cccl",
    "nvidia-cuda-crt",
    "nvidia-cuda-nvcc",
    "nvidia-cuda-profiler-api",
    "nvidia-cuda-runtime",
    "nvidia-nvvm",
]
# Each library's wheel, and a header that shows it to be there.
LIBRARIES = {
    "nvidia-cublas": "cublas_api.h",
    "nvidia-cuda-cupti": "cupti.h",
    "nvidia-cuda-nvrtc": "nvrtc.h",
    "nvidia-cudnn-cu13": "cudnn_graph.h",
    "nvidia-nccl-cu13": "nccl.h",
    "nvidia-nvtx": "nvtx3/nvToolsExt.h",
}


def say(text: str) -> None:
    print(text, file=sys.stderr)


def candidates() -> list[Path]:
    """The places where scripts/build looks for nvcc, in its order."""
    home = os.environ.get("CUDA_HOME")
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    paths = [
        home and f"{home}/bin/nvcc",
        shutil.which("nvcc"),
        "/usr/local/cuda/bin/nvcc",
        f"{cache}/nanwatch/cuda-13.0/bin/nvcc",
    ]
    return list(dict.fromkeys(Path(path).resolve() for path in paths if path and shutil.which(path)))


def missing_libraries(nvcc: Path) -> list[str]:
    toolkit = nvcc.parents[1]
    folders = [toolkit / "include", toolkit / "extras/CUPTI/include"]
    folders += [SYSTEM_HEADERS, *SYSTEM_HEADERS.glob("*-linux-gnu")]
    return [name for name, header in LIBRARIES.items() if not any((f / header).is_file() for f in folders)]


def is_suitable(nvcc: Path) -> bool:
    if "release 13." not in subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout:
        say(f"Not using {nvcc}: it is not from CUDA 13")
        return False
    # Unlike the other libraries' headers, CUPTI's must be of the same release as cuda.h.
    if "nvidia-cuda-cupti" in missing_libraries(nvcc):
        say(f"Not using {nvcc}: its toolkit has no cupti.h")
        return False
    return True


def pip(wheels: list[str], command: str, *options: str | Path) -> str:
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", VERSIONS.read_text(), re.MULTILINE))
    quiet = ["--quiet", "--disable-pip-version-check", "--no-input"]
    requirements = [f"{wheel}=={pins[wheel]}" for wheel in wheels]
    only_these = ["--no-deps", "--only-binary=:all:", *requirements]
    arguments = [sys.executable, "-m", "pip", command, *quiet, *options, *only_these]
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


def extract_headers(wheel: ZipFile, include: Path) -> None:
    for member in wheel.infolist():
        if name := member.filename.partition("/include/")[2]:
            member.filename = name
            wheel.extract(member, include)


def read_remote_headers(wheel: str, include: Path) -> bool:
    # Imported here, since a machine that has a whole toolkit can do without it.
    from remotezip import RemoteZip, RemoteZipError

    try:
        plan = ["--dry-run", "--ignore-installed", "--use-feature=fast-deps", "--report", "-"]
        (found,) = json.loads(pip([wheel], "install", *plan))["install"]
        with RemoteZip(found["download_info"]["url"], timeout=60) as archive:
            extract_headers(archive, include)
    except (BadZipFile, OSError, RemoteZipError, subprocess.CalledProcessError):
        return False
    return True


def download_headers(wheel: str, include: Path) -> None:
    say(f"Downloading the headers of {wheel}")
    if read_remote_headers(wheel, include):
        return
    say(f"The package index does not serve parts of {wheel}, so all of it is needed")
    with tempfile.TemporaryDirectory() as folder:
        pip([wheel], "download", "--dest", folder)
        with ZipFile(next(Path(folder).glob("*.whl"))) as archive:
            extract_headers(archive, include)


def provide(candidates: list[Path], folder: Path) -> Path:
    if nvcc := next(filter(is_suitable, candidates), None):
        libraries = missing_libraries(nvcc)
    else:
        say("Downloading nvcc from NVIDIA's wheels")
        pip(COMPILER, "install", "--upgrade", "--no-user", "--target", folder)
        nvcc, libraries = folder / "nvidia/cu13/bin/nvcc", list(LIBRARIES)
    for wheel in libraries:
        download_headers(wheel, folder / "include")
    return nvcc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where downloads go")
    folder = parser.parse_args().folder
    try:
        print(provide(candidates(), folder))
    except (ImportError, subprocess.CalledProcessError) as error:
        say(getattr(error, "stderr", str(error)))
        sys.exit(
            "nanwatch could not download what is missing of CUDA. Set CUDA_HOME to a CUDA 13 toolkit that "
            "has the headers of CUPTI, cuDNN and NCCL, or PIP_INDEX_URL to an index that has NVIDIA's wheels."
        )


if __name__ == "__main__":
    main()
