// One call of a program from Python. With several devices, threads of XLA's own enqueue it meanwhile.
#pragma once

#include <memory>
#include <vector>

#include "adapters/xla/program.h"
#include "engine/stream_ref.h"

namespace nanwatch::xla {

struct Dispatch {
  // What the threads that enqueued it have found.
  struct Runs {
    const Program* program = nullptr;
    size_t finished = 0;
    std::vector<StreamRef> streams;  // one for each device on which a kernel was checked
  };

  std::string_view name;
  StackId stack = 0;
  StackId forward_stack = 0;  // in an eager backward pass
  int python_thread = 0;
  pthread_t thread = pthread_self();
  Guarded<Runs> runs;
};

// Between these two, find_dispatch() can find it.
void begin_dispatch(std::shared_ptr<Dispatch> dispatch);
void end_dispatch(const std::shared_ptr<Dispatch>& dispatch);

// The call that the calling thread is about to run a program for. Null if there is none, as under TensorFlow.
std::shared_ptr<Dispatch> find_dispatch(const Program& program);

}  // namespace nanwatch::xla
