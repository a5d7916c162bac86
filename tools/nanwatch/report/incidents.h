// Events of one kind, with those that many ranks logged at the same site folded into one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "report/event.h"
#include "tools/nanwatch/report/ranks.h"

namespace nanwatch::logs {

// The birth that a `birth`, a `finding` or a `warning` tells of. Null for other events.
const BirthEvent* birth_in(const Event& event);

// The operator or the call that failed, and its line.
LoggedOperation operation_of(const FailureEvent& failure);

// A birth, a finding or a failure.
struct Incident {
  Event first;
  Ranks ranks;
  Ranks earliest_ranks;  // those that had it in the same step as the first

  const BirthEvent* birth() const { return birth_in(first); }
  const FailureEvent* failure() const { return std::get_if<FailureEvent>(&first.body); }
  // For a finding, that of its birth.
  uint64_t step() const;
};

// How a rank came by a non-finite value, in the order in which that deserves blame.
enum class Source : uint8_t {
  own,
  outside,  // the program copied it from the host, or nothing saw it being written
  peer,
};

Source source_of(const BirthEvent& birth);

class Incidents {
 public:
  void add(Event event);
  // Earliest first. Under a flood of different sites, the latest have been dropped.
  std::vector<const Incident*> in_order() const;
  bool has_dropped_some() const { return cutoff_.has_value(); }

 private:
  using Order = std::tuple<uint64_t, Source, double, int>;  // see order_of()

  std::unordered_map<std::string, Incident> by_site_;
  std::optional<Order> cutoff_;  // once sites have been dropped, that of the latest one kept
};

}  // namespace nanwatch::logs
