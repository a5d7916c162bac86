"""driver_probes.py load IMAGE [KERNEL] | device | both_cuptis: the probes that need only ctypes."""

import ctypes
import sys
import time
from pathlib import Path

MAJOR, MINOR = 75, 76  # CUdevice_attribute values for the compute capability


def check(status):
    if status != 0:
        sys.exit(f"a driver call failed with {status}")


def open_driver():
    driver = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    check(driver.cuInit(0))
    check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    check(driver.cuCtxSetCurrent(context))
    return driver


def device():
    driver = open_driver()
    major, minor, version = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    check(driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR, 0))
    check(driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR, 0))
    check(driver.cuDriverGetVersion(ctypes.byref(version)))
    print(f"capability={major.value}{minor.value}\ndriver={version.value}")


def load(path, kernel="nanwatch_scan_small"):
    driver = open_driver()
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    start = time.perf_counter()
    status = driver.cuModuleLoadData(ctypes.byref(module), Path(path).read_bytes())
    status = status or driver.cuModuleGetFunction(ctypes.byref(function), module, kernel.encode())
    print(f"status={status}\nseconds={time.perf_counter() - start}")


def both_cuptis():
    try:
        libraries = {major: ctypes.CDLL(f"libcupti.so.{major}") for major in (13, 12)}
    except OSError as error:
        print(f"skip={error}")
        return
    driver = open_driver()
    callback = ctypes.CFUNCTYPE(None)(lambda: None)
    for major, library in libraries.items():
        print(f"cupti{major}={library.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), callback, None)}")
    check(driver.cuCtxSynchronize())


if __name__ == "__main__":
    {"load": load, "device": device, "both_cuptis": both_cuptis}[sys.argv[1]](*sys.argv[2:])
