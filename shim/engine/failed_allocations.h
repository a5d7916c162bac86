// Frameworks fail to allocate and retry as a matter of course, so each thread's last failure is followed
// until a retry succeeds or the program gives up.
#pragma once

#include <memory>
#include <optional>

#include "engine/failed_calls.h"
#include "failures/shortage.h"

namespace nanwatch {

class FailedAllocations {
 public:
  FailedAllocations(Tracker& tracker, FailedCalls& calls, FailureLog& log, Adapters adapters,
                    ProcessControl& process)
      : tracker_(tracker), calls_(calls), log_(log), adapters_(adapters), process_(process) {}

  // The driver has run out of memory: on a device, or pinned memory if there is none.
  void on_out_of_memory(std::string_view function, uint64_t bytes, std::optional<int> device);
  void on_allocated(uint64_t bytes);

  // A framework's caching allocator has found a block, or has given up.
  void on_block_found(uint64_t bytes);
  void on_cache_exhausted(int device, uint64_t bytes, const Shortage::Cache& cache);

  // The program is giving up, so a failure that was waiting for a retry is reported now.
  void settle();

 private:
  struct Attempt;

  static Attempt*& open_attempt();
  static std::unique_ptr<Attempt> take_attempt();
  Shortage measure(std::optional<int> device, uint64_t bytes);
  void report(std::unique_ptr<Attempt> attempt, bool is_final);
  void on_success(uint64_t bytes);

  Tracker& tracker_;
  FailedCalls& calls_;
  FailureLog& log_;
  Adapters adapters_;
  ProcessControl& process_;
};

}  // namespace nanwatch
