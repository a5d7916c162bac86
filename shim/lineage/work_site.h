// Who asked for a piece of work, where and when. It is cheap to copy, and all that it points to lives for
// good.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/interner.h"
#include "stacks/modules.h"
#include "stacks/stacks.h"

namespace nanwatch {

// An operator or a backward node, inside those around it.
struct Scope {
  std::string_view name;
  const Scope* parent = nullptr;
  bool is_built_in = false;  // one of the framework's own operators, inside which no code of the user's runs

  // `name` must be interned. Equal scopes share an address. Thread-safe.
  static const Scope* inside(const Scope* parent, std::string_view name, bool is_built_in = false);
  // So that a child never inherits the table of scopes locked. Call it once.
  static void hold_across_forks();
};

enum class Phase : uint8_t { forward, backward, optimizer, input };

enum class Checkpoint : uint8_t { none, loading, saving };

inline constexpr int kHostDevice = -1;

// Every name is interned or a literal.
struct WorkSite {
  std::string_view op;         // the operator or the call, such as cublasSgemm; empty for a bare kernel
  std::string_view kernel;     // mangled; of an operator that launches several, the last
  std::string_view range;      // the innermost NVTX range, which stands in where no operator is known
  std::string_view node;       // in a backward pass, the gradient formula that is running
  std::string_view optimizer;  // the name of the optimizer's step, while one is running
  const Scope* scope = nullptr;
  StackId stack = 0;
  StackId forward_stack = 0;  // of the operator whose gradient this is
  SourcesId sources = 0;      // of compiled work: the stacks that built it, the likeliest to make a NaN first
  ModuleId module = 0;
  uint64_t node_run = 0;  // the same for all work of one run of a gradient formula; 0 outside any
  uint64_t step = 0;
  uint64_t launch = 0;  // its last one's number in the process, from 1; 0 if it made none
  int device = 0;
  int python_thread = 0;  // the id of the thread that asked for it, if that runs Python
  uint32_t program = 0;   // tells apart compiled programs that share their lines
  Phase phase = Phase::forward;
  Checkpoint checkpoint = Checkpoint::none;  // whether it is a copy from or to one
  bool is_in_checked_range = false;          // one that --check names
  bool is_in_skipped_range = false;
  bool left_out = false;        // by --check or --skip, or by a pause
  bool is_unsampled = false;    // it ran between the steps of --every, or stands for all that did
  bool after_backward = false;  // a backward pass has begun in this process
};

// The operator that the user called, if the one that did the work is buried inside it.
std::string outermost_operator(const WorkSite& site);
// All that the user may call its kernel: mangled, in full and shortened.
std::vector<std::string> kernel_names_of(const WorkSite& site);
// Those, and the names of its operator, its backward node and the operators around it.
std::vector<std::string> names_of(const WorkSite& site);

}  // namespace nanwatch
