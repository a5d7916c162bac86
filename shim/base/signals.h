// Living with the program's signals, which are for its own threads and handlers.
#pragma once

#include <pthread.h>

#include <csignal>

namespace nanwatch {

// Blocks every signal for a scope, so that a thread which is started there takes none.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_;
};

// Starts a detached thread that takes no signals. False if it could not be started.
bool start_thread(void* (*body)(void*), void* argument = nullptr);

// Whether a signal handler is running on this thread. It may have interrupted malloc, or the driver.
bool is_in_signal_handler();

}  // namespace nanwatch
