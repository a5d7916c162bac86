// One thread's look-up from an event to its schema. Each schema is parsed once for the process.
#pragma once

#include <string_view>
#include <unordered_map>
#include <utility>

#include "adapters/torch/abi.h"
#include "adapters/torch/schema.h"
#include "base/cache.h"

namespace nanwatch::torch {

class Schemas {
 public:
  // So that a child never inherits the process's table locked. Call it once.
  static void hold_across_forks();

  // An event that is neither an operator nor autograd's may be named afresh on every step, so all of those
  // share one schema, which has no name.
  const Schema& of(const RecordFunction* record, RecordScope scope);

 private:
  const Schema& named(const RecordFunction* record, std::string_view name, RecordScope scope);

  // By name, each with its overload.
  std::unordered_multimap<std::string_view, std::pair<std::string_view, const Schema*>> known_;
  Cache<const Schema*, 256> by_address_;
};

}  // namespace nanwatch::torch
