// How a simulated API call fails. The exception never leaves the library that threw it.
#pragma once

#include <cstdio>
#include <string_view>

namespace simgpu {

// The driver and the runtime give their shared errors the same numbers.
constexpr int kNotSupported = 801;

struct Failure {
  int status;
};

[[noreturn]] inline void fail(int status) {
  throw Failure{status};
}

inline void require(bool condition, int status) {
  if (!condition) fail(status);
}

// Passes on the status of a call to the layer below.
inline void check(int status) {
  require(status == 0, status);
}

inline void complain(std::string_view message) {
  std::fprintf(stderr, "simgpu: %.*s\n", static_cast<int>(message.size()), message.data());
}

[[noreturn]] inline void fail(int status, std::string_view message) {
  complain(message);
  fail(status);
}

[[gnu::noinline]] inline int refuse(const char* feature, int status) {
  std::fprintf(stderr, "simgpu: %s is not simulated\n", feature);
  return status;
}

template <typename Status, typename Body>
Status status_of(const Body& body) {
  try {
    body();
    return Status{};
  } catch (const Failure& failure) {
    return static_cast<Status>(failure.status);
  }
}

// For results that the caller may decline by passing null.
template <typename T, typename Value>
void set_optional(T* result, Value value) {
  if (result) *result = value;
}

}  // namespace simgpu
