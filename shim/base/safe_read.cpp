#include "base/safe_read.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

namespace nanwatch {
namespace {

bool read_through_pipe(const void* address, void* buffer, size_t size) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return false;
  const auto whole = static_cast<ssize_t>(size);
  const bool is_read = write(ends[1], address, size) == whole && read(ends[0], buffer, size) == whole;
  close(ends[0]);
  close(ends[1]);
  return is_read;
}

}  // namespace

bool safe_read(uintptr_t address, void* buffer, size_t size) {
  const iovec local{buffer, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  const ssize_t copied = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
  // Containers often forbid that call.
  if (copied < 0 && errno != EFAULT) return read_through_pipe(remote.iov_base, buffer, size);
  return copied == static_cast<ssize_t>(size);
}

}  // namespace nanwatch
