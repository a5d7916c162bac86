// One line of the event log. A field that is missing, or of another type, keeps its default here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace nanwatch::logs {

struct Site {
  std::string file;  // empty if it is not known
  int line = 0;
  std::string function;
};

struct Tensor {
  std::string name;
  std::string dtype;
  std::vector<uint64_t> shape;  // just the number of elements, if the shape is not known
  uint64_t num_nan = 0;
  uint64_t num_inf = 0;
  uint64_t num_zero = 0;
  std::optional<double> min;
  std::optional<double> max;
};

struct Operation {
  std::string op;
  Site site;
};

struct Sample {
  uint64_t step = 0;
  double largest = 0;
};

// A `birth`, or a `finding` or `warning` with its origin.
struct NonFinite {
  struct Escape {
    std::string rule;
    Operation by;
  };

  Operation origin;
  std::string kernel;
  std::string cause;
  std::string phase;
  std::string node;
  std::string module;
  std::string likely_cause;
  Tensor output;
  std::vector<Tensor> inputs;
  std::vector<Sample> history;
  std::vector<Operation> path;
  uint64_t hops = 0;
  std::optional<Escape> escape;
};

// The device's memory at a failed allocation.
struct Memory {
  struct Holder {
    Operation by;
    uint64_t bytes = 0;
    uint64_t count = 0;
  };

  uint64_t wanted = 0;
  uint64_t free = 0;
  uint64_t total = 0;
  uint64_t held = 0;
  uint64_t cached = 0;
  std::string cause;
  std::vector<Holder> largest;
};

// Any event that has a headline: a failed call, a fault, an exception or a stall.
struct Fault {
  uint64_t id = 0;
  std::string headline;
  std::string subject;  // what failed, without the figures that differ from rank to rank
  Operation call;
  std::optional<Memory> memory;
  bool is_recovered = false;
};

struct Recovery {
  uint64_t id = 0;
};

// `first_cause`: the process's own view of why it ended.
struct Ending {
  uint64_t id = 0;
  bool is_failure = false;
};

struct Totals {
  struct Gap {
    std::string name;
    std::string why;
    uint64_t launches = 0;
  };
  struct Calls {
    std::string op;
    std::string dtype;
    uint64_t count = 0;
  };

  uint64_t launches = 0;
  uint64_t checked = 0;
  uint64_t outside_window = 0;
  std::vector<Gap> gaps;
  std::vector<Calls> operators;
};

struct Event {
  std::string name;
  uint64_t schema = 0;
  double time = 0;
  std::string host;
  uint64_t pid = 0;
  int rank = 0;
  uint64_t step = 0;  // of the birth, for a finding
  std::variant<std::monostate, NonFinite, Fault, Recovery, Ending, Totals> body;
};

inline constexpr uint64_t kKnownSchema = 1;

bool is_event_log(std::string_view file_name);

// Nothing if the line is not an event. Long texts and lists are cut, so an event's size is bounded.
std::optional<Event> parse_event(std::string_view line);

}  // namespace nanwatch::logs
