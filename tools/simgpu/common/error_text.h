#pragma once

namespace simgpu {

// The words that programs print or match for the common driver and runtime errors. Null for the others.
inline const char* error_text(int status) {
  switch (status) {
    case 0:
      return "no error";
    case 1:
      return "invalid argument";
    case 2:
      return "out of memory";
    case 3:
      return "initialization error";
    case 4:
      return "driver shutting down";
    case 9:
      return "invalid configuration argument";
    case 100:
      return "no CUDA-capable device is detected";
    case 101:
      return "invalid device ordinal";
    case 201:
      return "invalid device context";
    case 209:
      return "no kernel image is available for execution on the device";
    case 400:
      return "invalid resource handle";
    case 500:
      return "named symbol not found";
    case 600:
      return "device not ready";
    case 700:
      return "an illegal memory access was encountered";
    case 710:
      return "device-side assert triggered";
    case 716:
      return "misaligned address";
    case 719:
      return "unspecified launch failure";
    case 800:
      return "operation not permitted";
    case 801:
      return "operation not supported";
    case 900:
      return "operation not permitted when stream is capturing";
    case 901:
      return "operation failed due to a previous error during capture";
    default:
      return nullptr;
  }
}

}  // namespace simgpu
