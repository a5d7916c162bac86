// Asks the processor to fetch an object that is about to be written. It never faults.
#pragma once

#include <cstddef>

namespace nanwatch {

template <class Object>
void prefetch(const Object* object) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < sizeof(Object); at += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(object) + at, 1);
}

}  // namespace nanwatch
