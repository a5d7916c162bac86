// The class of a framework's polymorphic object, read by the Itanium ABI alone.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace nanwatch {

// Mangled, as in N3phi10GPUContextE. The object must be alive.
inline std::string_view class_of(const void* object) {
  const auto* const* const vtable = *static_cast<const char* const* const* const*>(object);
  return vtable[-1][1];
}

// The offset of a member that points to an object whose class's name starts so. The address of a vtable would
// not do, since a framework's libraries each have a copy of some. Slow.
std::optional<size_t> find_member(const void* object, size_t bytes, std::string_view wanted);

}  // namespace nanwatch
