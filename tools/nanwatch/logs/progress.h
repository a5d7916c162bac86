// A progress bar on stderr, if that is a terminal and the work takes long enough to be noticed.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <span>

namespace nanwatch::logs {

uint64_t total_bytes(std::span<const std::filesystem::path> files);

class Progress {
 public:
  explicit Progress(uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  // Wipes the bar.
  ~Progress();

  void advance(uint64_t bytes);

 private:
  uint64_t total_;
  uint64_t done_ = 0;
  std::chrono::steady_clock::time_point last_drawn_ = std::chrono::steady_clock::now();
  bool is_terminal_;
  bool is_shown_ = false;
};

}  // namespace nanwatch::logs
