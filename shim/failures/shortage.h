// An allocation that failed, and why.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "failures/failure_log.h"
#include "memory/allocations.h"

namespace nanwatch {

struct Shortage {
  // Of a framework's caching allocator.
  struct Cache {
    uint64_t allocated = 0;
    uint64_t reserved = 0;
    std::string_view framework;
    // What to try, in the framework's own terms.
    std::string_view against_fragmentation;
    std::string_view against_its_limit;
  };
  enum class Kind : uint8_t { too_large, full, fragmentation, other_process, limit };

  std::optional<int> device;  // nothing for pinned host memory
  uint64_t wanted = 0;
  uint64_t free = 0;
  uint64_t total = 0;  // 0 if the driver would not tell
  uint64_t held = 0;   // by this process, as far as we saw
  std::optional<Cache> cache;
  std::vector<Holding> holdings;

  Kind kind() const;
};

enum class Outcome : uint8_t {
  open,            // the program may yet retry
  likely_retried,  // it has done so before
  recovered,
};

FailureLog::Id report_shortage(FailureLog& log, const Whereabouts& where, const Shortage& shortage,
                               Outcome outcome);

}  // namespace nanwatch
