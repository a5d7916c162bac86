// The forward operators whose gradients may yet be computed, by the sequence number that autograd gives to
// both. Thread-safe. The oldest are forgotten first.
#pragma once

#include <cstdint>
#include <optional>

#include "base/cache.h"
#include "lineage/work_site.h"

namespace nanwatch::torch {

struct ForwardOperator {
  StackId stack = 0;
  ModuleId module = 0;
  uint64_t result_address = 0;
};

class ForwardOperators {
 public:
  // Several operators can share a number. The last one has made the node.
  void add(uint64_t thread, int64_t sequence_number, const ForwardOperator& forward) {
    cache_.store(key_of(thread, sequence_number), forward);
  }

  void set_result(uint64_t thread, int64_t sequence_number, uint64_t address) {
    if (const auto forward = find(thread, sequence_number))
      add(thread, sequence_number, {forward->stack, forward->module, address});
  }

  std::optional<ForwardOperator> find(uint64_t thread, int64_t sequence_number) const {
    return cache_.find(key_of(thread, sequence_number));
  }

 private:
  // Consecutive numbers take consecutive slots. Each thread counts from 0, so each starts somewhere else.
  static uint64_t key_of(uint64_t thread, int64_t sequence_number) {
    return thread * kGoldenRatio + sequence_number;
  }

  Cache<ForwardOperator, 1 << 17> cache_;
};

}  // namespace nanwatch::torch
