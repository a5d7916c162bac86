"""Usage: compile_and_load.py nvrtc|nvjitlink|ptxas|driver [-lineinfo]

Compiles a kernel to machine code and runs it. Prints its result, and whether the cubin shows its PTX.
"""

import subprocess
import sys
import tempfile
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer, pointer, string_at
from pathlib import Path

SOURCE = b'extern "C" __global__ void answer(int* out) { *out = 42; }'
driver, nvrtc = CDLL("libcuda.so.1"), CDLL("libnvrtc.so.13")


def check(status):
    assert status == 0, status


def as_options(words):
    return len(words), (c_char_p * len(words))(*(word.encode() for word in words))


def result_of(library, function, handle):
    size = c_size_t()
    check(library[function + "Size"](handle, byref(size)))
    buffer = create_string_buffer(size.value)
    check(library[function](handle, buffer))
    return buffer.raw


def from_source(kind, *options):
    program = c_void_p()
    check(nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"answer.cu", 0, None, None))
    check(nvrtc.nvrtcCompileProgram(program, *as_options(options)))
    return result_of(nvrtc, f"nvrtcGet{kind}", program)


def by_nvrtc(options):
    return from_source("CUBIN", *options)


def by_nvjitlink(options):
    linker, link, ptx = CDLL("libnvJitLink.so.13"), c_void_p(), from_source("PTX")
    check(linker.nvJitLinkCreate(byref(link), *as_options(options)))
    check(linker.nvJitLinkAddData(link, 2, ptx, c_size_t(len(ptx)), b"answer"))
    check(linker.nvJitLinkComplete(link))
    return result_of(linker, "nvJitLinkGetLinkedCubin", link)


def by_ptxas(options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_bytes(from_source("PTX").rstrip(b"\0"))
        subprocess.run(["ptxas", "in.ptx", "-o", "out.cubin", *options], cwd=folder, check=True)
        return Path(folder, "out.cubin").read_bytes()


def by_driver(options):
    link, cubin, size, ptx = c_void_p(), c_void_p(), c_size_t(), from_source("PTX")
    line_info, value = c_int(13), c_void_p(options.count("-lineinfo"))
    check(driver.cuLinkCreate_v2(1, byref(line_info), byref(value), byref(link)))
    check(driver.cuLinkAddData_v2(link, 1, ptx, c_size_t(len(ptx)), b"answer", 0, None, None))
    check(driver.cuLinkComplete(link, byref(cubin), byref(size)))
    return string_at(cubin, size.value)


context, module, kernel, out, major = c_void_p(), c_void_p(), c_void_p(), c_void_p(), c_int()
check(driver.cuInit(0))
check(driver.cuDevicePrimaryCtxRetain(byref(context), 0))
check(driver.cuCtxSetCurrent(context))
check(driver.cuDeviceGetAttribute(byref(major), 75, 0))
image = globals()[f"by_{sys.argv[1]}"]([f"-arch=sm_{major.value}0", *sys.argv[2:]])
check(driver.cuModuleLoadData(byref(module), image))
check(driver.cuModuleGetFunction(byref(kernel), module, b"answer"))
check(driver.cuMemAllocHost_v2(byref(out), 4))
check(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, pointer(pointer(out)), None))
check(driver.cuCtxSynchronize())
print(major.value, image[1:4].decode(), c_int.from_address(out.value).value, b".nv_debug_ptx_txt" in image)
