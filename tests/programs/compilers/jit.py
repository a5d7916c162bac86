"""Makes a kernel that takes a logarithm by each way of compiling at run time. All is found with dlsym.

jit.py compile FOLDER [ARCHITECTURE]   writes NAME.cubin for each way that needs no driver
jit.py run FOLDER                      runs the cubins there on a negative number
jit.py both FOLDER                     both in one process, and with the driver's linker too
"""

import ctypes
import functools
import sys
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

CUBIN, PTX, LTO_IR = 1, 2, 3  # nvJitLinkInputType
DRIVER_PTX = 1  # CUjitInputType
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # CUdevice_attribute
KERNEL = """__device__ float twice(float);
extern "C" __global__ void {name}(float* x) {{ x[threadIdx.x] = {twice}(logf(x[threadIdx.x])); }}"""
TWICE = "__device__ float twice(float x) { return x + x; }"


@functools.cache
def library(prefix):
    return ctypes.CDLL(
        {"nvrtc": "libnvrtc.so.13", "nvJitLink": "libnvJitLink.so.13", "cu": "libcuda.so.1"}[prefix]
    )


def call(prefix, verb, *arguments):
    status = getattr(library(prefix), prefix + verb)(*arguments)
    assert status == 0, f"{prefix}{verb} gave {status}"


def output(prefix, verb, handle):
    size = c_size_t()
    call(prefix, verb + "Size", handle, byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    call(prefix, verb, handle, buffer)
    return buffer.raw


def counted(*options):
    return len(options), (c_char_p * len(options))(*(option.encode() for option in options))


def kernel(name, calls_twice=False):
    return KERNEL.format(name=name, twice="twice" if calls_twice else "")


def nvrtc(source, kind, *options):
    program = c_void_p()
    call("nvrtc", "CreateProgram", byref(program), source.encode(), b"kernel.cu", 0, None, None)
    call("nvrtc", "CompileProgram", program, *counted(f"-arch={architecture}", *options))
    return output("nvrtc", "Get" + kind, program)


def link(inputs, *options, may_fail=False):
    handle = c_void_p()
    call("nvJitLink", "Create", byref(handle), *counted(f"-arch={architecture}", *options))
    for kind, code in inputs:
        if isinstance(code, Path):
            call("nvJitLink", "AddFile", handle, kind, bytes(code))
        else:
            call("nvJitLink", "AddData", handle, kind, code, c_size_t(len(code)), b"input")
    if may_fail:
        return library("nvJitLink").nvJitLinkComplete(handle), output("nvJitLink", "GetErrorLog", handle)
    call("nvJitLink", "Complete", handle)
    cubin = output("nvJitLink", "GetLinkedCubin", handle)
    call("nvJitLink", "Destroy", byref(handle))
    return cubin


def link_in_the_driver(ptx):
    state, cubin, size = c_void_p(), c_void_p(), c_size_t()
    call("cu", "LinkCreate_v2", 0, None, None, byref(state))
    call("cu", "LinkAddData_v2", state, DRIVER_PTX, ptx, c_size_t(len(ptx)), b"input", 0, None, None)
    call("cu", "LinkComplete", state, byref(cubin), byref(size))
    return ctypes.string_at(cubin, size.value)


def compile_all():
    def ir(source):
        return LTO_IR, nvrtc(source, "LTOIR", "-dlto")

    (folder / "input.ptx").write_bytes(nvrtc(kernel("from_a_file"), "PTX").rstrip(b"\0"))
    cubins = {
        "by_nvrtc": nvrtc(kernel("by_nvrtc"), "CUBIN"),
        "from_ptx": link([(PTX, nvrtc(kernel("from_ptx"), "PTX"))]),
        "from_a_file": link([(PTX, folder / "input.ptx")]),
        "from_a_cubin": link([(CUBIN, nvrtc(kernel("from_a_cubin"), "CUBIN", "-dc"))]),
        "with_lto": link([ir(kernel("with_lto", calls_twice=True)), ir(TWICE)], "-lto"),
        "partly_lto": link([ir(kernel("partly_lto")), (PTX, nvrtc(TWICE, "PTX", "-dc"))], "-lto"),
    }
    for name, cubin in cubins.items():
        (folder / f"{name}.cubin").write_bytes(cubin)
    print("a link that lacks a function gives", link([ir(kernel("lacking", True))], "-lto", may_fail=True))


def start_gpu():
    context, major, minor = c_void_p(), c_int(), c_int()
    call("cu", "Init", 0)
    call("cu", "DevicePrimaryCtxRetain", byref(context), 0)
    call("cu", "CtxSetCurrent", context)
    call("cu", "DeviceGetAttribute", byref(major), CAPABILITY_MAJOR, 0)
    call("cu", "DeviceGetAttribute", byref(minor), CAPABILITY_MINOR, 0)
    return f"sm_{major.value}{minor.value}"


def run_all():
    for number, path in enumerate(sorted(folder.glob("*.cubin"))):
        module, function, data, values = c_void_p(), c_void_p(), c_uint64(), (c_float * 4)(4, 1, -1, 9)
        if number % 2:
            call("cu", "ModuleLoad", byref(module), bytes(path))
        else:
            call("cu", "ModuleLoadData", byref(module), path.read_bytes())
        call("cu", "ModuleGetFunction", byref(function), module, path.stem.encode())
        call("cu", "MemAlloc_v2", byref(data), c_size_t(16))
        call("cu", "MemcpyHtoD_v2", data, values, c_size_t(16))
        arguments = (c_void_p * 1)(ctypes.addressof(data))
        call("cu", "LaunchKernel", function, 1, 1, 1, 4, 1, 1, 0, None, arguments, None)
        call("cu", "MemcpyDtoH_v2", values, data, c_size_t(16))


action, folder = sys.argv[1], Path(sys.argv[2])
architecture = sys.argv[3] if len(sys.argv) > 3 else start_gpu()
print(architecture)
if action != "run":
    compile_all()
if action == "both":
    (folder / "by_the_driver.cubin").write_bytes(link_in_the_driver(nvrtc(kernel("by_the_driver"), "PTX")))
if action != "compile":
    run_all()
