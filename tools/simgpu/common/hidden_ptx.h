// The simulated driver runs PTX, where a real one is often given machine code alone. So the compilers are
// made to embed their PTX, and its section is renamed. nanwatch then sees PTX only where it would on
// hardware.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace simgpu {

inline constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";
inline constexpr std::string_view kHiddenPtxSection = ".simgpu_ptx_lines";
static_assert(kPtxSection.size() == kHiddenPtxSection.size());

// Returns whether there was such a section.
inline bool rename_section(std::span<char> cubin, std::string_view from, std::string_view to) {
  const std::string_view bytes(cubin.data(), cubin.size());
  const size_t first = bytes.find(from);
  for (size_t at = first; at != std::string_view::npos; at = bytes.find(from, at + from.size()))
    std::ranges::copy(to, cubin.begin() + static_cast<ptrdiff_t>(at));
  return first != std::string_view::npos;
}

inline bool hide_ptx(std::span<char> cubin) {
  return rename_section(cubin, kPtxSection, kHiddenPtxSection);
}

inline bool reveal_ptx(std::span<char> cubin) {
  return rename_section(cubin, kHiddenPtxSection, kPtxSection);
}

}  // namespace simgpu
