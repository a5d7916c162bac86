// The options that ptxas, NVRTC and nvJitLink have in common.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace simgpu {

using Options = std::span<const char* const>;

inline bool has_option(Options options, std::initializer_list<std::string_view> spellings) {
  return std::ranges::any_of(options, [&](const char* option) {
    return option && std::ranges::find(spellings, option) != spellings.end();
  });
}

inline bool embeds_ptx(Options options) {
  return has_option(options, {"-lineinfo", "--generate-line-info", "-g", "-G", "--device-debug"});
}

inline std::vector<const char*> with_line_info(Options options) {
  std::vector<const char*> all(options.begin(), options.end());
  all.push_back("-lineinfo");
  return all;
}

}  // namespace simgpu
