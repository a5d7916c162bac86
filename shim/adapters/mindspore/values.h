// What is known of each tensor from the operators that wrote and read it: whether it is a gradient, or a
// weight.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "adapters/mindspore/operation.h"

namespace nanwatch::mindspore {

class Values {
 public:
  // Whether one of its inputs is a gradient, or was made from one.
  bool are_gradients_read_by(const Operation& operation) const;
  // A weight is what an optimizer writes, or what the forward pass has read and a gradient is then written
  // into.
  bool are_weights_written_by(const Operation& operation) const;

  // Returns the length of the longest chain of forward operators that ends in this one.
  int follow(const Operation& operation);

  void forget_chains() { ++pass_; }
  void forget_gradients() { ++gradients_; }

 private:
  struct Value {
    uint64_t bytes = 0;
    uint64_t pass = 0;  // in which `depth` holds
    int depth = 0;
    uint64_t gradients = 0;  // those that it was made from, if any
    bool is_read_by_forward = false;
  };

  const Value* find(const Tensor& tensor) const;
  int follow_reads(const Operation& operation);

  std::unordered_map<uint64_t, Value> by_address_;
  std::unordered_set<uint64_t> forward_operators_;  // by key
  uint64_t pass_ = 1;
  uint64_t gradients_ = 1;
};

}  // namespace nanwatch::mindspore
