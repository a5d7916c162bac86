// Finds the forward line of a gradient's operator where MindSpore has not kept it, as it does not in PyNative
// mode until 2.0. The operator is named for the forward one, and reads the tensors that were saved from that.
#pragma once

#include <unordered_map>
#include <vector>

#include "adapters/mindspore/operation.h"

namespace nanwatch::mindspore {

class GradientLines {
 public:
  void note_forward(const Operation& operation);
  // Returns 0 unless the evidence leaves exactly one line.
  StackId forward_stack_of(const Operation& operation);
  // Forgets the last forward pass.
  void clear();

 private:
  // A forward operator's interned name, and its stack.
  struct Use {
    std::string_view name;
    StackId stack = 0;

    bool operator==(const Use&) const = default;
  };
  struct Partial {
    Use formula;
    uint64_t order = 0;
  };

  std::vector<StackId> stacks_that_used_its_inputs(const Operation& operation) const;
  StackId stack_of_its_newest_input(const Operation& operation) const;

  // By a tensor's address, since it was last written.
  std::unordered_map<uint64_t, std::vector<Use>> uses_;
  // What a formula has made for its next operators, by address.
  std::unordered_map<uint64_t, Partial> partials_;
  // Of PyNative mode's operators, by name. 0 if there are several.
  std::unordered_map<std::string_view, StackId> only_stacks_;
  uint64_t partials_made_ = 0;
};

}  // namespace nanwatch::mindspore
