// The one gap of a KernelModel that an adapter can close, by knowing the types of the kernel's arrays.
#pragma once

namespace nanwatch {

inline constexpr const char* kStoresUnknownType = "it stores values whose type cannot be told";

}  // namespace nanwatch
