// One object of a type for each thread. Unlike a thread_local one, it can be asked for at any time: programs
// still launch kernels after a thread's C++ destructors have run.
#pragma once

#include <pthread.h>

namespace nanwatch {

// Null until of_this_thread() has made it.
template <class Object>
Object*& of_this_thread_if_made() {
  [[gnu::tls_model("initial-exec")]] static thread_local Object* mine = nullptr;
  return mine;
}

template <class Object>
Object& of_this_thread() {
  Object*& mine = of_this_thread_if_made<Object>();
  if (mine) return *mine;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* ended) {
      of_this_thread_if_made<Object>() = nullptr;
      delete static_cast<Object*>(ended);
    });
    return made;
  }();
  mine = new Object{};
  pthread_setspecific(key, mine);
  return *mine;
}

}  // namespace nanwatch
