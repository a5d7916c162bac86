// Standing in for Paddle's own functions. Any of them may throw: see base/passing_exceptions.h.
#pragma once

#include <atomic>

#include "process/running.h"

namespace nanwatch::paddle {

// Set once Paddle has been found to be as we assume. Until then every hook only forwards.
inline constinit std::atomic<bool> is_attached = false;

// Null if the hooks are only to forward.
inline Engine* attached_engine() {
  return is_attached.load(std::memory_order_acquire) && !Guard::is_inside() ? running_engine() : nullptr;
}

template <class Job>
void with_attached_engine(Job job) {
  with_engine(attached_engine(), job);
}

// Paddle's library, if it is loaded.
void* find_library();
void* find_original(const char* symbol);

template <class Signature>
class Original {
 public:
  constexpr explicit Original(const char* symbol) : symbol_(symbol) {}

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) {
    // There are thousands of callers, and asking about each would take seconds.
    if (!function_.load(std::memory_order_relaxed)) function_ = find_original(symbol_);
    return reinterpret_cast<Signature*>(function_.load())(std::forward<Arguments>(arguments)...);
  }

 private:
  const char* symbol_;
  std::atomic<void*> function_ = nullptr;
};

}  // namespace nanwatch::paddle

// Starts our definition of a symbol. Paddle's own is `real_NAME`. A member function takes its object first,
// and one that returns an object takes the place for it before that.
#define PADDLE_HOOK(Result, name, symbol, ...)                         \
  [[gnu::visibility("default")]] Result name(__VA_ARGS__) asm(symbol); \
  static constinit Original<Result(__VA_ARGS__)> real_##name(symbol);  \
  Result name(__VA_ARGS__)
