// Finds a submodule by reading Python's dicts.
#pragma once

#include <optional>
#include <string>

#include "stacks/python_heap.h"

namespace nanwatch::stacks {

struct Submodule {
  std::string path;
  Trail trail;
};

// The shortest path from `parent` to `child` through `_modules`. Gives up on a very large tree.
std::optional<Submodule> find_submodule(const PythonLayout& layout, Address parent, Address child);

}  // namespace nanwatch::stacks
