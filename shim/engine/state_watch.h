// Looks for NaN and Inf that stand in the program's models and optimizers, and names the tensors there.
//
// Listing those tensors takes many system calls, so it is done only while a suspect value is about, and for
// no more than a small share of the run's time. Damage to state lasts, so a later look still finds it.
// Thread-safe.
#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include "engine/adapter.h"
#include "report/judgement.h"

namespace nanwatch {

class Tracker;
struct Tables;

class StateWatch {
 public:
  enum class Moment : uint8_t {
    wait,         // which may come in the middle of an update, as one for the size of a mask does
    file_change,  // the state may be about to be saved
    ending,       // of the program or of a test: the look is taken whatever it costs
  };

  StateWatch(Tracker& tracker, Adapters adapters) : tracker_(tracker), adapters_(adapters) {}

  bool is_due(const Tables& tables) const;
  // Hands what it finds to the judge.
  void look(Moment moment);

  // Fills in the names of the tensors that the findings concern.
  void name_tensors(std::span<Judgement* const> judgements);

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<StateTensor> list_tensors(bool with_checkpoints);

  Tracker& tracker_;
  Adapters adapters_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<Clock::rep> time_spent_ = 0;
  std::atomic<uint64_t> looked_at_ = 0;         // how much work had been enqueued at the latest look
  std::atomic<uint64_t> settled_sighting_ = 0;  // the judge's, at the latest look at an ending
};

}  // namespace nanwatch
