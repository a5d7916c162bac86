// Finds the steps, the loss and the weights in the calls of compiled programs. Thread-safe.
//
// A program that computes a gradient and applies it is a step. Its weights are the results that follow from
// the gradient and are carried on: they take the place of a donated argument, or come back as an argument.
#pragma once

#include "adapters/xla/dispatch.h"
#include "adapters/xla/pjrt_api.h"
#include "engine/engine.h"

namespace nanwatch::xla {

struct Executable;

class Execution {
 public:
  // Just before the call. It does nothing if the plugin will not describe the executable.
  Execution(Engine& engine, pjrt::Api api, const pjrt::ExecuteArgs& call);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // After the call has succeeded, by when all of its work is enqueued.
  void finish();

 private:
  void follow_arguments();
  std::vector<Array> returned_arrays() const;
  void note_donations();
  void judge_results();
  void observe(Work::Kind kind, const Executable& maker, std::span<const TensorView> tensors) const;
  void end_step() const;

  Engine& engine_;
  pjrt::Api api_;
  const pjrt::ExecuteArgs& call_;
  std::shared_ptr<Executable> executable_;
  std::shared_ptr<Dispatch> dispatch_;
};

void forget_executable(pjrt::LoadedExecutable* executable);
void forget_buffer(pjrt::Buffer* buffer);

}  // namespace nanwatch::xla
