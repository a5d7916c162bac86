// The floating-point formats that can be scanned. Shared by the host and the scan kernel.
#pragma once

#include <cstdint>

namespace nanwatch {

// The complex types are named by their total width, as in PyTorch: c64 is two f32.
enum class DType : uint8_t { f64, f32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, c128, c64, c32 };

struct DTypeInfo {
  const char* name;        // as NumPy and PyTorch spell it
  const char* short_name;  // as Paddle's log lines spell it
  uint32_t bytes;
  double largest;  // finite value, of one component
};

inline constexpr DTypeInfo kDTypes[] = {
    {"float64", "fp64", 8, 1.7976931348623157e308},
    {"float32", "fp32", 4, 3.4028234663852886e38},
    {"float16", "fp16", 2, 65504},
    {"bfloat16", "bf16", 2, 3.3895313892515355e38},
    {"float8_e4m3fn", "fp8_e4m3", 1, 448},
    {"float8_e5m2", "fp8_e5m2", 1, 57344},
    {"float8_e4m3fnuz", "fp8_e4m3fnuz", 1, 240},
    {"float8_e5m2fnuz", "fp8_e5m2fnuz", 1, 57344},
    {"complex128", "complex128", 16, 1.7976931348623157e308},
    {"complex64", "complex64", 8, 3.4028234663852886e38},
    {"complex32", "complex32", 4, 65504},
};

constexpr const DTypeInfo& info(DType dtype) {
  return kDTypes[static_cast<int>(dtype)];
}

}  // namespace nanwatch
