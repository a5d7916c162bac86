// The Python objects that hold a program's lasting state: its models, optimizers and checkpoints, as they are
// met on the stack. They are not kept alive, so they may be read only through a PythonHeap. Thread-safe.
#pragma once

#include <cstdint>
#include <vector>

#include "stacks/python_runtime.h"

namespace nanwatch::stacks {

struct StateHolder {
  enum class Kind : uint8_t { model, optimizer, checkpoint };

  Address object = 0;
  Address type = 0;
  Kind kind = Kind::model;

  bool operator==(const StateHolder&) const = default;
};

// The object must be alive. It allocates nothing. Of very many, those that were met longest ago are dropped.
void note_state_holder(Address object, StateHolder::Kind kind);

// Those that still look alive.
std::vector<StateHolder> state_holders();

// So that a forked child never inherits the list locked. Call it once.
void hold_state_holders_across_forks();

}  // namespace nanwatch::stacks
