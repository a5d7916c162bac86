// Gives a gradient the line of its forward operator. A gradient function is told that operator's type and
// some of its tensors, and nothing else, so that is what operators are remembered by.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "stacks/modules.h"
#include "stacks/stacks.h"

namespace nanwatch::tensorflow {

// The address of an eager tensor's handle, or symbolic_tensor(). 0 for one that is missing.
using TensorId = uint64_t;

// `graph` is the address of the Python object.
TensorId symbolic_tensor(const void* graph, std::string_view node, int index);

struct ForwardOperator {
  std::string_view type;
  std::array<TensorId, 2> inputs{};
  TensorId output = 0;
};

struct ForwardPlace {
  StackId stack = 0;  // 0 if it is not known
  ModuleId layer = 0;
};

void remember_forward(const ForwardOperator& forward, ForwardPlace place);
ForwardPlace place_of(const ForwardOperator& forward);

}  // namespace nanwatch::tensorflow
