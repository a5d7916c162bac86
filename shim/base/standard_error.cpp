#include "base/standard_error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <optional>
#include <thread>

#include "base/keep_errno.h"
#include "base/write_all.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kReaderPatience = 2s;
// A runner keeps its copy of the original among the low descriptors.
constexpr int kDescriptorsSearched = 256;

std::optional<struct stat> status_of(int descriptor) {
  const KeepErrno keep_errno;
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? std::optional(status) : std::nullopt;
}

// As the library was loaded. No copy of the descriptor is kept: it would hold a daemon's pipe open.
const std::optional<struct stat> original = status_of(STDERR_FILENO);
std::atomic<ino_t> taken_by = 0;
std::atomic<bool> is_unread = false;
std::atomic<bool> may_fill = false;

bool is_original(const std::optional<struct stat>& status) {
  return status && original && status->st_dev == original->st_dev && status->st_ino == original->st_ino;
}

std::optional<int> destination() {
  const std::optional<struct stat> current = status_of(STDERR_FILENO);
  if (is_original(current)) return STDERR_FILENO;
  // dup2(), by which a program redirects its errors on purpose, clears the flag.
  if (!original || !current || current->st_ino == taken_by || (fcntl(STDERR_FILENO, F_GETFD) & FD_CLOEXEC))
    return std::nullopt;

  // A file with no name is a capture, such as pytest's, which is shown only if its test fails in good order.
  const bool is_captured = S_ISREG(current->st_mode) && current->st_nlink == 0;
  for (int copy = STDERR_FILENO + 1; is_captured && copy < kDescriptorsSearched; ++copy) {
    if (is_original(status_of(copy)) && (fcntl(copy, F_GETFL) & O_ACCMODE) != O_RDONLY) return copy;
  }
  return STDERR_FILENO;
}

// How many bytes can be written now without blocking.
size_t room_in(int descriptor) {
  pollfd request{.fd = descriptor, .events = POLLOUT};
  if (poll(&request, 1, 0) <= 0) return 0;
  const std::optional<struct stat> status = status_of(descriptor);
  if (request.revents != POLLOUT || !status || S_ISREG(status->st_mode)) return SIZE_MAX;

  // A socket polls as writable only while at least a third of its buffer is free.
  int buffer = 0;
  socklen_t length = sizeof buffer;
  if (getsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &buffer, &length) == 0)
    return std::max(buffer / 4, PIPE_BUF);

  const int capacity = fcntl(descriptor, F_GETPIPE_SZ);
  int unread = 0;
  if (capacity < 0 || ioctl(descriptor, FIONREAD, &unread) != 0) return PIPE_BUF;
  // Half of a pipe is left to the program, whose own writes would otherwise block because of ours.
  return std::max(capacity / 2 - unread, may_fill || unread == 0 ? PIPE_BUF : 0);
}

// The room, once it is at least `bytes`, or 0. A reader that has kept us waiting is not waited for again
// until it has made room.
size_t wait_for_room(int descriptor, size_t bytes) {
  for (const Clock::time_point start = Clock::now();; std::this_thread::sleep_for(1ms)) {
    const size_t room = room_in(descriptor);
    const bool is_enough = room >= bytes;
    if (!is_enough && !is_unread && Clock::now() - start < kReaderPatience) continue;
    is_unread = !is_enough;
    return is_enough ? room : 0;
  }
}

}  // namespace

void write_to_standard_error(std::string_view text) {
  const std::optional<int> descriptor = destination();
  // In as few writes as there is room for, so that the reports of several ranks do not mix.
  while (descriptor && !text.empty()) {
    const size_t room = wait_for_room(*descriptor, std::min<size_t>(text.size(), PIPE_BUF));
    const std::string_view part = text.substr(0, room);
    if (part.empty() || write_all(*descriptor, part).error != 0) return;
    text.remove_prefix(part.size());
  }
}

void note_standard_error_taken() {
  if (const std::optional<struct stat> status = status_of(STDERR_FILENO)) taken_by = status->st_ino;
}

void allow_filling_standard_error() {
  may_fill = true;
}

}  // namespace nanwatch
