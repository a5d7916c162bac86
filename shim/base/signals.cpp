#include "base/signals.h"

#include <unwind.h>

namespace nanwatch {

bool start_thread(void* (*body)(void*), void* argument) {
  const SignalsBlocked inherited;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, body, argument) != 0) return false;
  pthread_detach(thread);
  return true;
}

// The unwinder marks the one frame that was interrupted, and did not make a call.
bool is_in_signal_handler() {
  int was_interrupted = 0;
  const auto visit = [](_Unwind_Context* frame, void* flag) {
    _Unwind_GetIPInfo(frame, static_cast<int*>(flag));
    return *static_cast<int*>(flag) != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &was_interrupted);
  return was_interrupted != 0;
}

}  // namespace nanwatch
