// The events about a failure other than a NaN: a refused call, a fault, an exception or a stall. See event.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "report/logged_operation.h"

namespace nanwatch {

// The frames that are shown, innermost first.
struct LoggedStacks {
  std::vector<Frame> python;
  std::vector<Frame> native;
};

// The call in which the program met a failure.
struct LoggedCall {
  std::string function;
  std::string inside;  // the operator or the NVTX range that it was made in
  std::string node;    // in a backward pass, the gradient formula that was running
  std::optional<Frame> site;
  bool is_forward_line = false;  // see location.h
  std::string module;
  LoggedStacks stacks;
  std::string note;  // a sentence on what else may bear on it
};

struct LoggedLaunch : LoggedOperation {
  std::string kernel;
};

// The launches on one stream that were not known to have finished.
struct LoggedStream {
  std::string name;
  uint64_t count = 0;
  std::vector<LoggedLaunch> launches;  // the earliest few
  bool has_unknown = false;            // there were earlier ones, which were not kept
};

// Each kind of failure has its name in the log as kName.

struct AllocFailure {
  static constexpr std::string_view kName = "alloc_failure";

  // The live allocations from one line.
  struct Holder : LoggedOperation {
    uint64_t bytes = 0;
    uint64_t count = 0;
  };

  LoggedCall call;
  std::string op;
  std::string memory;  // "device" or "pinned"
  int64_t device = -1;
  uint64_t bytes = 0;  // that were wanted
  uint64_t free_bytes = 0;
  uint64_t total_bytes = 0;
  uint64_t held_bytes = 0;    // by this process
  uint64_t cached_bytes = 0;  // of those, the ones that a framework's pool was not using
  std::string cause;          // a fixed word, for programs
  std::string explanation;    // the same for people
  std::vector<Holder> largest;
};

struct LibraryFailure {
  static constexpr std::string_view kName = "library_failure";

  LoggedCall call;
  std::string status;
  int64_t code = 0;
  std::vector<std::string> arguments;  // a line each
  std::string cause;
  std::optional<uint64_t> free_bytes;  // nothing if the thread had no context
  std::optional<uint64_t> total_bytes;
};

// A launch, a copy or a memset that CUDA rejected.
struct CallFailure {
  static constexpr std::string_view kName = "call_failure";

  LoggedCall call;
  std::string error;
  int64_t code = 0;
  std::string kernel;
  std::vector<std::string> arguments;  // a line each
  std::string cause;
};

struct DeviceFault {
  static constexpr std::string_view kName = "device_fault";

  std::string error;
  std::optional<std::string> op;  // of the earliest suspect
  std::optional<std::string> kernel;
  bool is_certain = false;               // only that launch was in flight
  LoggedStacks stacks;                   // of that launch, if so
  std::vector<LoggedStream> candidates;  // the first few streams
  uint64_t num_streams = 0;
  bool has_unknown_launches = false;  // on streams that were not followed
  LoggedCall surfaced;                // the later call that returned the error
};

struct CppException {
  static constexpr std::string_view kName = "exception";

  LoggedCall call;
  std::string type;
  std::string message;
  std::optional<Frame> main_thread;  // Python's, if the throw was on a thread that runs no Python
  LoggedStacks main_thread_stacks;
};

struct PythonException {
  static constexpr std::string_view kName = "python_exception";

  std::string message;
  bool is_on_main_thread = false;
};

struct StallFailure {
  static constexpr std::string_view kName = "stall";
  static constexpr size_t kThreadsShown = 8;

  struct Upload {
    uint64_t bytes = 0;
    uint64_t step = 0;
    std::optional<Frame> site;
  };
  struct Thread {
    std::string name;
    Frame site;
    Frame innermost;
    LoggedStacks stacks;  // only of those that are shown
  };

  std::string kind;  // a fixed word, for programs
  uint64_t seconds = 0;
  std::optional<LoggedLaunch> last_launch;
  std::vector<LoggedStream> unfinished;  // the first few streams
  uint64_t num_streams = 0;
  std::vector<Upload> uploads;  // the latest few
  std::string note;             // a sentence on what else may bear on it
  std::vector<Thread> threads;  // Python's
  uint64_t num_threads = 0;
};

// One that a later version logged.
struct UnknownFailure {
  std::string name;
};

struct FailureEvent {
  using Details = std::variant<UnknownFailure, AllocFailure, LibraryFailure, CallFailure, DeviceFault,
                               CppException, PythonException, StallFailure>;

  std::string headline;
  std::optional<Frame> site;
  uint64_t step = 0;
  Details details;
  std::string advice;
  uint64_t id = 0;            // counts from 1 in each process
  bool is_recovered = false;  // a retry mended it
};

}  // namespace nanwatch
