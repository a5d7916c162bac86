// State behind a lock, which starts afresh in a forked child.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace nanwatch {

// A child never touches its parent's state: a thread that did not survive the fork may have held the lock,
// halfway through a change.
template <typename State>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    Slot* slot = slot_.load();
    if (slot != nullptr && slot->owner == getpid()) delete slot;
  }

  template <typename Action>
  void with_lock(const Action& action) {
    Slot& slot = own_slot();
    const std::lock_guard lock(slot.mutex);
    action(slot.state);
  }

 private:
  struct Slot {
    pid_t owner = getpid();
    std::mutex mutex;
    State state;
  };

  Slot& own_slot() {
    Slot* current = slot_.load();
    if (current != nullptr && current->owner == getpid()) return *current;
    auto fresh = std::make_unique<Slot>();
    return slot_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
  }

  std::atomic<Slot*> slot_ = nullptr;
};

}  // namespace nanwatch
