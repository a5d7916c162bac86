"""Under pip, a build uses the machine's CUDA toolkit, and downloads only what that lacks."""

import io
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile, ZipInfo

import find_toolkit
import pytest
from find_toolkit import COMPILER, LIBRARIES, VERSIONS, provide

PINS = dict(line.split("==") for line in VERSIONS.read_text().splitlines() if "==" in line)
LIBRARY_BYTES = 3_000_000


def nvcc_script(release):
    return f"#!/bin/sh\necho 'Cuda compilation tools, release {release}'\n"


def wheel_of(name):
    info = f"{name.replace('-', '_')}-{PINS[name]}.dist-info"
    content = io.BytesIO()
    with ZipFile(content, "w") as wheel:
        if name in LIBRARIES:
            wheel.writestr(f"nvidia/part/include/{LIBRARIES[name]}", f"// from {name}")
            wheel.writestr("nvidia/part/lib/library.so", bytes(LIBRARY_BYTES))
        if name == "nvidia-cuda-nvcc":
            program = ZipInfo("nvidia/cu13/bin/nvcc")
            program.external_attr = 0o100755 << 16
            wheel.writestr(program, nvcc_script("13.0"))
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {PINS[name]}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return content.getvalue()


class Index(BaseHTTPRequestHandler):
    """A package index that has stand-ins for NVIDIA's wheels, and counts the bytes sent of each."""

    def do_HEAD(self):
        name, _, file = self.path.strip("/").partition("/")
        link = f"{name.replace('-', '_')}-{PINS[name]}-py3-none-any.whl"
        body = wheel_of(name) if file else f'<!DOCTYPE html><a href="{link}">{link}</a>'.encode()
        headers = {"Content-Type": "application/zip" if file else "text/html"}
        if self.server.serves_ranges:
            headers["Accept-Ranges"] = "bytes"
            if wanted := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")):
                whole = range(len(body))
                part = whole[int(wanted[1]) : int(wanted[2]) + 1] if wanted[1] else whole[-int(wanted[2]) :]
                headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{len(body)}"
                body = body[part.start : part.stop]
        self.send_response(206 if "Content-Range" in headers else 200)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        return name, body

    def do_GET(self):
        name, body = self.do_HEAD()
        self.server.sent[name] = self.server.sent.get(name, 0) + len(body)
        self.wfile.write(body)


@pytest.fixture
def index(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.sent, server.serves_ranges = {}, True
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(find_toolkit, "SYSTEM_HEADERS", tmp_path / "system")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def toolkit(folder, release="13.1", without=None):
    for name in LIBRARIES.keys() - {without}:
        header = folder / "include" / LIBRARIES[name]
        header.parent.mkdir(parents=True, exist_ok=True)
        header.touch()
    nvcc = folder / "bin/nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text(nvcc_script(release))
    nvcc.chmod(0o755)
    return nvcc


def test_the_first_suitable_toolkit_is_used_and_nothing_is_downloaded(tmp_path, index):
    old, good = toolkit(tmp_path / "old", release="12.9"), toolkit(tmp_path / "good")
    partial = toolkit(tmp_path / "partial", without="nvidia-cuda-cupti")
    assert provide([old, partial, good, toolkit(tmp_path / "later")], tmp_path / "got") == good
    assert index.sent == {}


def test_cuda_home_comes_before_the_path(tmp_path, monkeypatch):
    home, on_path = toolkit(tmp_path / "home"), toolkit(tmp_path / "path")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(on_path.parent))
    assert find_toolkit.candidates()[:2] == [home, on_path]


def test_with_no_toolkit_the_compiler_and_only_the_headers_are_downloaded(tmp_path, index):
    assert os.access(provide([], tmp_path), os.X_OK)
    assert index.sent.keys() == {*COMPILER, *LIBRARIES}
    assert max(index.sent.values()) < LIBRARY_BYTES / 10
    for name, header in LIBRARIES.items():
        assert (tmp_path / "include" / header).read_text() == f"// from {name}"


@pytest.mark.parametrize("serves_ranges", [True, False])
def test_a_toolkit_gets_just_the_headers_that_it_lacks(tmp_path, index, serves_ranges):
    index.serves_ranges = serves_ranges
    nvcc = toolkit(tmp_path / "toolkit", without="nvidia-nccl-cu13")
    assert provide([nvcc], tmp_path / "got") == nvcc
    assert index.sent.keys() == {"nvidia-nccl-cu13"}
    assert [file.name for file in (tmp_path / "got").rglob("*.*")] == ["nccl.h"]


def test_a_failed_download_says_what_to_do(tmp_path, index, monkeypatch, capsys):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setattr(find_toolkit, "candidates", list)
    monkeypatch.setattr("sys.argv", ["find_toolkit.py", str(tmp_path)])
    with pytest.raises(SystemExit, match="Set CUDA_HOME"):
        find_toolkit.main()
    assert "No matching distribution found for nvidia-" in capsys.readouterr().err
