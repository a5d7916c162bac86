// Finds a submodule by reading Python's dicts without the GIL. Another thread may be changing them, so
// the search uses safe_read(), for which a stale pointer is an error and not a crash.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stacks/python_runtime.h"

namespace nanwatch::stacks {

// The pointers that were followed from a module to a submodule, in order. While none has changed, the
// path that was found is still right.
class Trail {
 public:
  void add(Address address, Address value) { words_.emplace_back(address, value); }

  // The module that the trail starts at must be alive. Reads directly, but each word only after the pointer
  // that leads to it has been found unchanged.
  bool is_unchanged() const;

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
