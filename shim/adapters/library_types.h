// What cuBLAS and cuDNN share: their types, and the factors that they are given by address.
#pragma once

#include <cudnn.h>
#include <library_types.h>

#include <cstdint>
#include <optional>

#include "kernels/dtype.h"

namespace nanwatch {

// Nothing for integers, and for formats that have neither NaN nor Inf.
inline std::optional<DType> dtype_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_64F:
      return DType::f64;
    case CUDA_R_32F:
      return DType::f32;
    case CUDA_R_16F:
      return DType::f16;
    case CUDA_R_16BF:
      return DType::bf16;
    case CUDA_R_8F_E4M3:
      return DType::e4m3;
    case CUDA_R_8F_E5M2:
      return DType::e5m2;
    case CUDA_C_64F:
      return DType::c128;
    case CUDA_C_32F:
      return DType::c64;
    case CUDA_C_16F:
      return DType::c32;
    default:
      return std::nullopt;
  }
}

inline std::optional<DType> dtype_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_DOUBLE:
      return DType::f64;
    case CUDNN_DATA_FLOAT:
      return DType::f32;
    case CUDNN_DATA_HALF:
      return DType::f16;
    case CUDNN_DATA_BFLOAT16:
      return DType::bf16;
    case CUDNN_DATA_FP8_E4M3:
      return DType::e4m3;
    case CUDNN_DATA_FP8_E5M2:
      return DType::e5m2;
    default:
      return std::nullopt;
  }
}

// Of a number in host memory, with either sign.
inline bool is_zero(const void* number, DType dtype) {
  const uint32_t bytes = info(dtype).bytes;
  const uint32_t part_bytes = dtype >= DType::c128 ? bytes / 2 : bytes;
  for (uint32_t at = 0; at < bytes; ++at) {
    const bool has_sign = (at + 1) % part_bytes == 0;
    if (static_cast<const uint8_t*>(number)[at] & (has_sign ? 0x7F : 0xFF)) return false;
  }
  return true;
}

}  // namespace nanwatch
