// The functions that launch MindSpore's kernels and run its tasks are virtual, and not exported. So an object
// is given a copy of its class's vtable, in which one of ours stands in. No memory of a library's is changed.
#pragma once

#include <initializer_list>
#include <string_view>

#include "adapters/class_names.h"

namespace nanwatch::mindspore {

struct Replacement {
  int slot;  // the two destructors are 0 and 1
  void* function;
};

// Does nothing if the object has them already. Each class must always be given the same ones.
void replace_methods(void* object, std::initializer_list<Replacement> replacements);

// For an object whose methods have been replaced.
void* original_method(const void* object, int slot);

}  // namespace nanwatch::mindspore
