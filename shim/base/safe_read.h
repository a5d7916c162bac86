// Reads this process's memory through the kernel, where a bad pointer is an error and not a crash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace nanwatch {

bool safe_read(uintptr_t address, void* buffer, size_t size);

template <class Word>
std::optional<Word> safe_read(uintptr_t address) {
  Word word{};
  return safe_read(address, &word, sizeof word) ? std::optional(word) : std::nullopt;
}

}  // namespace nanwatch
