// Gathers the facts about a call that has failed, before it returns to the program, and reports it.
// `function` is always the name that the user called.
#pragma once

#include <cuda.h>

#include <functional>
#include <optional>

#include "engine/process_control.h"
#include "engine/sites.h"
#include "failures/exceptions.h"
#include "failures/refusals.h"

namespace nanwatch {

class Tracker;

// After these the context runs nothing more.
bool is_fatal(CUresult status);

// Keeps the exception or the runtime error that follows a failure from being reported as a second one.
void note_failure_on_this_thread();

class FailedCalls {
 public:
  FailedCalls(Tracker& tracker, Sites& sites, FailureLog& log, ProcessControl& process)
      : tracker_(tracker), sites_(sites), log_(log), process_(process) {}

  // Once for a context, however many calls return its error. It is the thread's own context.
  void report_device_fault(std::string_view function, CUresult status);
  // Asks the thread's context whether it has faulted, for an error that surfaced at a call that we do not
  // see.
  void probe_for_fault(std::string_view function);
  // Does so for each context with launches that are not known to have finished, which it gives some time.
  void probe_busy_contexts(std::chrono::milliseconds patience);

  // For a launch, a copy or a memset. Does nothing if it succeeded or met a fault.
  void report_if_rejected(std::string_view function, CUresult status, std::string_view kernel,
                          const std::function<Diagnosis()>& diagnose);
  // For an error that the runtime gave without asking the driver. `kernel` may be null.
  void report_runtime_refusal(std::string_view function, const char* kernel, int error);
  // For a call of cuBLAS, cuDNN or NCCL.
  void report_library_failure(std::string_view function, const Refusal& refusal);

  void report_throw(Thrown thrown);
  void report_python_error(const PythonError& error);
  // The process is aborting, so it will have no closing lines.
  void print_held_report();

  Whereabouts whereabouts(std::string_view function);
  // Nothing if the thread has no context that works.
  std::optional<DeviceMemoryLeft> memory_left() const;

 private:
  std::string name_of_error(CUresult status) const;
  void await_legacy_stream(std::chrono::milliseconds patience) const;

  Tracker& tracker_;
  Sites& sites_;
  FailureLog& log_;
  ProcessControl& process_;
};

}  // namespace nanwatch
