#include "base/fork.h"

#include <pthread.h>

#include <atomic>

namespace nanwatch {
namespace {

// A list that only grows, newest first. It has no lock, since a thread may register while another forks.
struct Registration {
  std::mutex* mutex;
  const Registration* older;
};

constinit std::atomic<const Registration*> newest = nullptr;
// Where the list began when this thread set out to fork.
[[gnu::tls_model("initial-exec")]] constinit thread_local const Registration* held = nullptr;

void lock_all() {
  held = newest;
  for (const Registration* entry = held; entry; entry = entry->older) entry->mutex->lock();
}

void unlock_all() {
  for (const Registration* entry = held; entry; entry = entry->older) entry->mutex->unlock();
}

}  // namespace

void hold_across_forks(std::mutex& mutex) {
  auto* const entry = new Registration{&mutex, newest};
  while (!newest.compare_exchange_weak(entry->older, entry)) continue;
  if (!entry->older) pthread_atfork(lock_all, unlock_all, unlock_all);
}

}  // namespace nanwatch
