// Seeded damage to inputs.
#pragma once

#include <algorithm>
#include <random>
#include <string>

namespace nanwatch::ptx {

// Within the first `reach` bytes.
inline std::string with_bytes_changed(std::string bytes, int count, size_t reach, std::mt19937& random) {
  for (int i = 0; i < count; ++i)
    bytes[random() % std::min(reach, bytes.size())] = static_cast<char>(random());
  return bytes;
}

// Overwrites words with others of the text that start alike, so that much of it still parses.
inline std::string with_words_swapped(std::string text, int count, std::mt19937& random) {
  const auto length_at = [&](size_t at) { return text.find_first_of(" \t\n,;.[]{}()", at + 1) - at; };
  for (int i = 0; i < count; ++i) {
    const char first = "%%%.$"[random() % 5];
    const size_t to = text.find(first, random() % text.size());
    const size_t from = text.find(first, random() % text.size());
    if (std::max(to, from) < text.size()) text.replace(to, length_at(to), text.substr(from, length_at(from)));
  }
  return text;
}

}  // namespace nanwatch::ptx
