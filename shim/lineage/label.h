// Who did a piece of work, where and when. A label is a few words, and all that it points to lives for good.
#pragma once

#include <cstdint>
#include <string_view>

#include "stacks/modules.h"
#include "stacks/stacks.h"

namespace nanwatch {

// A lasting copy of the name of an operator or a kernel, of which a program has only so many. Equal names
// share an address. Thread-safe.
std::string_view intern(std::string_view name);

// So that a child never inherits the table of names locked.
void guard_names_across_forks();

// intern() for a name that the program chose. It may choose a new one on every step, so these have an
// allowance. Beyond that, a new name is empty.
std::string_view intern_range(std::string_view name);

// An operator or a backward node, inside those around it.
struct Scope {
  std::string_view name;
  const Scope* parent = nullptr;

  // `name` must be interned. Equal scopes share an address. Thread-safe.
  static const Scope* inside(const Scope* parent, std::string_view name);
};

enum class Phase : uint8_t { forward, backward, optimizer, input };

inline constexpr int kHostDevice = -1;

struct Label {
  std::string_view op;         // aten::div, cublasSgemm or cudaMemcpy; empty for a bare kernel
  std::string_view kernel;     // mangled; an operator's last
  std::string_view range;      // the innermost NVTX range, where no operator is known
  std::string_view node;       // SqrtBackward0
  std::string_view optimizer;  // Optimizer.step#SGD.step
  const Scope* scope = nullptr;
  StackId stack = 0;
  StackId forward_stack = 0;  // of the operator whose gradient this is
  ModuleId module = 0;
  uint64_t node_run = 0;  // tells one run of a backward node from the next
  uint64_t step = 0;
  int device = 0;
  int python_thread = 0;  // the id of the thread that asked for it, if that runs Python
  Phase phase = Phase::forward;
  bool is_in_checked_range = false;  // one that --check names
  bool is_in_skipped_range = false;
  bool left_out = false;        // by --check or --skip, or by a pause
  bool is_unsampled = false;    // it stands for all the work between the steps of --every
  bool after_backward = false;  // a backward pass has begun in this process
};

}  // namespace nanwatch
