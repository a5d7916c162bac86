#include "process/ancestors.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>

namespace nanwatch {
namespace {

struct Process {
  pid_t id = 0;
  pid_t parent = 0;
  unsigned long long start_time = 0;  // tells it from others with the same id, as in another container
};

std::optional<Process> process(pid_t id) {
  const int file = open(fmt::format("/proc/{}/stat", id).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  char text[1024] = {};
  const bool was_read = read(file, text, sizeof text - 1) > 0;
  close(file);
  // See proc_pid_stat(5). The second field is a name in brackets, which may hold anything.
  const char* const rest = was_read ? std::strrchr(text, ')') : nullptr;
  Process found{id};
  if (!rest ||
      std::sscanf(rest,  // NOLINT(bugprone-unchecked-string-to-number-conversion)
                  ") %*s %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu",
                  &found.parent, &found.start_time) != 2)
    return std::nullopt;
  return found;
}

struct Address {
  sockaddr_un name{AF_UNIX};
  socklen_t length = sizeof name;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&name); }
};

Address address_of(const Process& owner) {
  Address address;
  const char* const end =
      fmt::format_to(address.name.sun_path + 1, "nanwatch-{}-{}", owner.id, owner.start_time);
  address.length = end - reinterpret_cast<const char*>(&address.name);
  return address;
}

// Never one of the standard streams, even if the program has closed them.
int open_socket() {
  const int lowest = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (lowest < 0 || lowest > STDERR_FILENO) return lowest;
  const int moved = fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(lowest);
  return moved;
}

// A socket that is connected to the ancestor that speaks for us, or -1.
int connect_to_speaker() {
  const int line = open_socket();
  if (line < 0) return -1;
  for (auto ancestor = process(getppid()); ancestor; ancestor = process(ancestor->parent)) {
    Address address = address_of(*ancestor);
    if (connect(line, address.get(), address.length) == 0) return line;
  }
  close(line);
  return -1;
}

constinit int listener = -1;
constinit Address own_address;

}  // namespace

bool speak_for_descendants() {
  if (const int line = connect_to_speaker(); line >= 0) {
    close(line);
    return false;
  }
  const std::optional<Process> self = process(getpid());
  if (!self) return true;
  own_address = address_of(*self);
  listener = open_socket();
  if (listener >= 0 && bind(listener, own_address.get(), own_address.length) != 0) {
    close(listener);
    listener = -1;
  }
  return true;
}

void tell_ancestors_of_work() {
  static constinit std::atomic<bool> has_told = false;
  if (has_told.load(std::memory_order_relaxed) || has_told.exchange(true)) return;
  const int line = connect_to_speaker();
  if (line < 0) return;
  // If the queue is full, others have told it.
  send(line, "w", 1, MSG_NOSIGNAL);
  close(line);
}

bool has_working_descendant() {
  // The program may have closed our descriptor, and been given its number for something else.
  Address bound;
  if (getsockname(listener, bound.get(), &bound.length) != 0 || bound.length != own_address.length ||
      std::memcmp(&bound.name, &own_address.name, bound.length) != 0)
    return false;
  char word = 0;
  return recv(listener, &word, 1, MSG_PEEK) == 1;
}

}  // namespace nanwatch
