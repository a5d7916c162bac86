#include "adapters/class_names.h"

#include <string>

#include "base/safe_read.h"

namespace nanwatch {

std::optional<size_t> find_member(const void* object, size_t bytes, std::string_view wanted) {
  constexpr size_t kWord = sizeof(uintptr_t);
  const auto follow = [](uintptr_t address) { return safe_read<uintptr_t>(address).value_or(0); };
  std::string name(wanted.size(), '\0');
  for (size_t offset = 0; offset < bytes; offset += kWord) {
    const uintptr_t vtable = follow(follow(reinterpret_cast<uintptr_t>(object) + offset));
    if (safe_read(follow(follow(vtable - kWord) + kWord), name.data(), name.size()) && name == wanted)
      return offset;
  }
  return std::nullopt;
}

}  // namespace nanwatch
