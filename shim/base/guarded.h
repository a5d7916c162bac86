// An object that can be reached only while its mutex is held, so that nobody has to remember to take it.
//
//   Guarded<std::map<int, int>> counts;
//   counts.lock()->clear();              // held for this statement
//   const auto locked = counts.lock();   // held for this scope
#pragma once

#include <pthread.h>

#include <mutex>
#include <utility>

#include "base/fork.h"

namespace nanwatch {

template <class Object>
class Locked {
 public:
  Locked(Object& object, std::unique_lock<std::mutex> lock) : object_(object), lock_(std::move(lock)) {}

  // False only if it came from a try_lock() that failed.
  explicit operator bool() const { return lock_.owns_lock(); }
  Object* operator->() const { return &object_; }
  Object& operator*() const { return object_; }

 private:
  Object& object_;
  std::unique_lock<std::mutex> lock_;
};

template <class Object>
class Guarded {
 public:
  template <class... Arguments>
  explicit Guarded(Arguments&&... arguments) : object_{std::forward<Arguments>(arguments)...} {
    // Our locks are held for less time than a sleep takes, so a thread that wants one spins first.
    *mutex_.native_handle() = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  }

  Locked<Object> lock() { return {object_, std::unique_lock(mutex_)}; }
  Locked<Object> try_lock() { return {object_, std::unique_lock(mutex_, std::try_to_lock)}; }

  void hold_across_forks() { nanwatch::hold_across_forks(mutex_); }

 private:
  std::mutex mutex_;
  Object object_;
};

}  // namespace nanwatch
