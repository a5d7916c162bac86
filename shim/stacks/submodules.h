// Finds a submodule by reading Python's dicts without the GIL. Another thread may be changing them, so
// the search reads through the kernel, where a stale pointer is an error and not a crash.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stacks/python_runtime.h"

namespace nanwatch::stacks {

// The words that led from a module to a submodule, in the order in which they point to each other.
class Trail {
 public:
  void add(Address address, Address value) { words_.emplace_back(address, value); }

  // For use while the first module is alive. Reads directly, but each word only after the pointer that
  // leads to it has been found unchanged.
  bool still_holds() const;

 private:
  std::vector<std::pair<Address, Address>> words_;
};

struct Submodule {
  std::string path;
  Trail trail;
};

// The shortest path from `parent` to `child` through `_modules`. Gives up on a very large tree.
std::optional<Submodule> find_submodule(const PythonLayout& layout, Address parent, Address child);

}  // namespace nanwatch::stacks
