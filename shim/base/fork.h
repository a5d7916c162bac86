// A forked child has only the thread that forked, so a mutex that another thread held would stay locked.
#pragma once

#include <mutex>

namespace nanwatch {

// Holds the mutex during each fork() from now on, so it must never be destroyed. Those that are registered
// later are locked first: register a mutex after every one that is taken under it.
void hold_across_forks(std::mutex& mutex);

}  // namespace nanwatch
