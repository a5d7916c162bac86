// Picks the loss: the end of the longest chain of forward operators, among the last few before a backward
// pass.
#pragma once

#include <optional>

#include "adapters/mindspore/operation.h"

namespace nanwatch::mindspore {

struct Loss {
  TensorView tensor;
  bool is_on_cpu = false;
  bool is_checked = false;

  // `stack` is that of the call that takes its gradient.
  void judge(Engine& engine, StackId stack) const;
};

class LossFinder {
 public:
  // `depth` is the length of the longest chain of forward operators that ends in this one.
  void follow(const Operation& operation, int depth, bool is_checked);
  // Gives it at most once for each forward pass.
  std::optional<Loss> take();
  void begin_pass();

  // Whether the same operator on the same line made the last loss.
  bool is_made_by(const Operation& operation) const { return operation.key() == last_maker_; }

 private:
  struct Candidate {
    Loss loss;
    uint64_t maker = 0;
    uint64_t time = 0;
    int depth = 0;
    bool is_read = false;
  };

  std::optional<Candidate> best_;
  bool is_taken_ = false;
  uint64_t last_maker_ = 0;
  uint64_t last_run_ = 0;
  uint64_t time_ = 0;  // in forward operators, with a whole graph as one
};

}  // namespace nanwatch::mindspore
