// Who asked for what a thread is doing. MindSpore's Python thread only queues an operator, or starts a graph,
// and other threads launch the kernels. So the origin goes along with each task.
#pragma once

#include <optional>

#include "adapters/mindspore/source_lines.h"

namespace nanwatch::mindspore {

struct Origin {
  StackId stack = 0;       // Python's, at the call of the operator or the graph
  uint64_t graph_run = 0;  // the same for all that one run of a graph does; 0 outside any
  // Of the node or the gradient formula that is being run as single operators.
  std::optional<Source> source;
  ModuleId module = 0;          // the Cell that called a single operator
  bool is_called_back = false;  // it is Python code that a graph or a formula has called, such as a hook
};

Origin current_origin();

// Makes an origin the thread's own until it is destroyed.
class Adoption {
 public:
  Adoption() = default;
  Adoption(const Adoption&) = delete;
  Adoption& operator=(const Adoption&) = delete;
  ~Adoption();

  void adopt(const Origin& origin);
  // Null if the thread has adopted none.
  static Origin* adopted();

 private:
  Origin origin_;
  Adoption* outer_ = nullptr;
};

// A graph's actors are handed no task, so a thread with no origin of its own works for the latest run.
struct GraphCall {
  StackId stack = 0;
  uint64_t run = 0;
};
GraphCall exchange_latest_graph_call(GraphCall call);

// For an object of MindSpore's that will be run later, perhaps by another thread.
void leave_origin_with(const void* object, const Origin& origin);
std::optional<Origin> origin_left_with(const void* object, bool runs_again);

}  // namespace nanwatch::mindspore
