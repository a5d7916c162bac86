// A forked child has only the thread that forked, so a mutex that another thread held would stay locked.
#pragma once

#include <pthread.h>

#include <mutex>

namespace nanwatch {

// Holds the mutex during each fork(). Those that are registered later are locked first, so register a mutex
// after every one that is taken under it.
template <std::mutex& (*mutex)()>
void hold_across_forks() {
  const auto unlock = [] { mutex().unlock(); };
  pthread_atfork([] { mutex().lock(); }, unlock, unlock);
}

}  // namespace nanwatch
