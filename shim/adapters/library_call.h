// What the handlers of cuBLAS, cuDNN and NCCL share. A call's arguments say what its kernels read and write,
// so the call is one piece of work.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "adapters/call.h"

namespace nanwatch {

struct Diagnosis;

// Memory as a library's arguments describe it.
struct LibraryTensor {
  const void* data = nullptr;
  std::optional<DType> dtype;  // nothing for integers
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // in elements

  bool holds_floats() const { return data && dtype; }
};

// False if a framework's operator answers for the call, or there is no driver.
bool needs_describing(const Call& call);

// A scope that has yet to start. Nothing if work on that stream is not being checked.
std::optional<WorkScope> begin_library_work(const Call& call, CUstream stream);

// Each does nothing for a tensor that holds no floats.
void add_input(WorkScope& scope, const LibraryTensor& tensor, std::string_view name);
void add_output(WorkScope& scope, const LibraryTensor& tensor, Output::State state = Output::State::none);
// For an output that the call may leave partly unwritten.
void add_partial_output(WorkScope& scope, const LibraryTensor& tensor);

// Starts the scopes, makes the call, which enqueues the work of them all, and ends them.
void forward_library_call(Call& call, std::span<WorkScope> scopes);

// For a call that has been made, and has failed.
void report_library_failure(Call& call, Diagnosis diagnosis);

// Answers for the kernels that such a call launches.
Adapter& library_call_adapter();

}  // namespace nanwatch
