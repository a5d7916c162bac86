// One object of a type for each thread. Unlike a thread_local one, it can be asked for at any time: programs
// still launch kernels after a thread's C++ destructors have run.
#pragma once

#include <pthread.h>

namespace nanwatch {

template <class Object>
Object& of_this_thread() {
  [[gnu::tls_model("initial-exec")]] static thread_local Object* mine = nullptr;
  if (mine) return *mine;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* ended) {
      mine = nullptr;
      delete static_cast<Object*>(ended);
    });
    return made;
  }();
  mine = new Object{};
  pthread_setspecific(key, mine);
  return *mine;
}

}  // namespace nanwatch
