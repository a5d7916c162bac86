"""Plays XLA with tests/xla/odd_xla.c. Usage: odd_xla.py LIBRARY SCENARIO [ARGUMENT...]"""

import ctypes
import os
import subprocess
import sys

xla = ctypes.CDLL(sys.argv[1])
xla.read_flags.restype = ctypes.c_char_p
xla.register_text.restype = xla.GetPjrtApi.restype = ctypes.c_void_p

ROOT_OF_MINUS_ONE = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry fusion(.param .u64 out) {
  .reg .u64 %address;
  .reg .f32 %value;
  ld.param.u64 %address, [out];
  sqrt.rn.f32 %value, 0fBF800000;
  st.global.f32 [%address], %value;
  ret;
}
"""
BODY = """
body {
  minus_one = f32[] constant(-1)
  ROOT root = f32[] sqrt(minus_one), metadata={op_name="jit(f)/sqrt"}
}"""


def flags():
    print(xla.read_flags().decode())
    print(os.environ.get("XLA_FLAGS"))
    print(subprocess.check_output(["printenv", "XLA_FLAGS"], text=True), end="")


def table(words, major, minor):
    own = (ctypes.c_size_t * 128).in_dll(xla, "table")
    own[0], own[4] = int(words) * 8, int(major) | int(minor) << 32
    print("its own" if xla.GetPjrtApi() == ctypes.addressof(own) else "wrapped")


def program(instruction):
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, out = (ctypes.c_void_p() for _ in range(4))
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert (
        cuda.cuCtxSetCurrent(context) == cuda.cuModuleLoadData(ctypes.byref(module), ROOT_OF_MINUS_ONE) == 0
    )
    assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"fusion") == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(out), 4) == cuda.cuMemsetD8_v2(out, 0, 4) == 0

    texts = ["XlaModule:#hlo_module=jit_f,program_id=1#", "Thunk:#hlo_op=fusion#", instruction, BODY]
    handles = [ctypes.c_void_p(xla.register_text(text.encode())) for text in texts]
    for title in handles[:2]:
        xla.push(title)
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(out))
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    xla.pop()
    xla.pop()
    cuda.cuMemcpyDtoH_v2(ctypes.byref(ctypes.c_float()), out, 4)


globals()[sys.argv[2]](*sys.argv[3:])
