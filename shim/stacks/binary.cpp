#include "stacks/binary.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace nanwatch::stacks {
namespace {

// The kernel's name for a mapping is right even if the program has changed its directory since.
std::string mapped_file_at(uintptr_t address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* dash = nullptr;
    const uintptr_t start = std::strtoull(line.c_str(), &dash, 16);
    if (*dash != '-' || address < start || address >= std::strtoull(dash + 1, nullptr, 16)) continue;
    const size_t slash = line.find('/');
    return slash == std::string::npos ? std::string() : line.substr(slash);
  }
  return {};
}

std::string path_of(const link_map& library, uintptr_t address) {
  std::string_view name = library.l_name;
  if (name.empty() || name.starts_with('/')) {
    std::error_code error;
    const auto path = std::filesystem::canonical(name.empty() ? "/proc/self/exe" : name, error);
    if (!error) return path;
  }
  return mapped_file_at(address);
}

}  // namespace

std::optional<Location> locate(uintptr_t address) {
  Dl_info info{};
  void* extra = nullptr;
  if (!dladdr1(reinterpret_cast<void*>(address), &info, &extra, RTLD_DL_LINKMAP) || !extra) {
    return std::nullopt;
  }
  const auto& library = *static_cast<const link_map*>(extra);
  return Location{{path_of(library, address), library.l_addr, library.l_name[0] == '\0'},
                  info.dli_sname ? info.dli_sname : ""};
}

}  // namespace nanwatch::stacks
