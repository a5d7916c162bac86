#include "base/write_all.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace nanwatch {
namespace {

constexpr int kReaderPatienceMs = 2000;

// Holds back the signals that a failed write raises. Their handlers are the program's, and stay as they are.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &held, &previous_mask_);
    sigpending(&already_pending_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

  void discard(int signal) const {
    if (sigismember(&already_pending_, signal) == 1) return;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    const timespec no_wait{};
    sigtimedwait(&one, nullptr, &no_wait);
  }

 private:
  sigset_t previous_mask_;
  sigset_t already_pending_;
};

// For a pipe that the program has made non-blocking.
bool wait_until_writable(int descriptor) {
  pollfd request{.fd = descriptor, .events = POLLOUT};
  return poll(&request, 1, kReaderPatienceMs) != 0;
}

}  // namespace

Written write_all(int descriptor, std::string_view text) {
  const HeldSignals signals;
  Written written;
  while (written.bytes < text.size() && written.error == 0) {
    const ssize_t count = write(descriptor, text.data() + written.bytes, text.size() - written.bytes);
    const int error = count < 0 ? errno : EIO;
    if (count > 0) {
      written.bytes += count;
    } else if (error != EINTR && (error != EAGAIN || !wait_until_writable(descriptor))) {
      written.error = error;
    }
  }
  if (written.error == EPIPE) signals.discard(SIGPIPE);
  if (written.error == EFBIG) signals.discard(SIGXFSZ);
  return written;
}

}  // namespace nanwatch
