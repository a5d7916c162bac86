// One run of an operator: what it is, who asked for it, and its part in training.
#pragma once

#include "adapters/mindspore/operator_facts.h"
#include "adapters/mindspore/origin.h"
#include "adapters/mindspore/tensors.h"

namespace nanwatch::mindspore {

struct Operation {
  const OperatorFacts* facts = nullptr;
  Origin origin;
  Source source;  // blank for a forward operator in PyNative mode
  Tensors tensors;
  bool is_on_cpu = false;
  Phase phase = Phase::forward;

  // Worked out by follow_training().
  bool reads_gradients = false;  // or what was made from them
  bool updates_weights = false;
  bool makes_the_loss = false;  // it did in the last step

  // The stack that leads to its own line.
  StackId stack() const { return source.built_at != 0 ? source.built_at : origin.stack; }

  // The same for every run of this operator on this line.
  uint64_t key() const {
    Fingerprint key;
    key.add(reinterpret_cast<uintptr_t>(facts));
    key.add(stack());
    return key.value();
  }

  // Whether it is part of a forward pass, and not of what is done to gradients afterwards.
  bool is_forward() const { return phase == Phase::forward && !reads_gradients && !origin.is_called_back; }

  // Whether its first input is overwritten, and comes back as an output.
  bool is_in_place() const {
    return !tensors.inputs.empty() && !tensors.outputs.empty() && tensors.inputs.front().floats &&
           tensors.inputs.front().bytes == tensors.outputs.front().bytes;
  }
};

}  // namespace nanwatch::mindspore
