// The executable or library that an address lies in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace nanwatch::stacks {

struct Binary {
  std::string path;  // absolute, with links followed
  uintptr_t load_bias = 0;
  bool is_executable = false;
};

struct Location {
  Binary binary;
  std::string exported_symbol;  // empty unless the address is in an exported function
};

// Nothing for generated code, and for a library that has been unloaded.
std::optional<Location> locate(uintptr_t address);

}  // namespace nanwatch::stacks
