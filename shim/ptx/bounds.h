// Input beyond these limits is refused with an Error, so that memory and stack use stay bounded.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nanwatch::ptx {

inline constexpr uint64_t kMaxImageBytes = uint64_t{4} << 30;
inline constexpr uint64_t kMaxUnpackedBytes = uint64_t{512} << 20;  // of all that one image yields
inline constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 40;
inline constexpr uint64_t kMaxParameterBytes = uint64_t{1} << 20;  // of one function
inline constexpr uint32_t kMaxRegisterRange = 1U << 24;
inline constexpr size_t kMaxInitializerValues = size_t{1} << 23;  // in one module or function
inline constexpr size_t kMaxInstructions = size_t{1} << 22;       // in one function
inline constexpr int kMaxNesting = 64;                            // of blocks, operands and array dimensions

}  // namespace nanwatch::ptx
