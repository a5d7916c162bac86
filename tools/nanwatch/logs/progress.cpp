#include "tools/nanwatch/logs/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "report/words.h"

namespace nanwatch::logs {
namespace {

constexpr std::chrono::milliseconds kInterval{100};
constexpr size_t kWidth = 30;

}  // namespace

uint64_t total_bytes(std::span<const std::filesystem::path> files) {
  uint64_t total = 0;
  for (const std::filesystem::path& file : files) {
    std::error_code error;
    const uint64_t bytes = std::filesystem::file_size(file, error);
    if (!error) total += bytes;
  }
  return total;
}

Progress::Progress(uint64_t total_bytes) : total_(total_bytes), is_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
}

void Progress::advance(uint64_t bytes) {
  // The log of a running job grows.
  done_ = std::min(total_, done_ + bytes);
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || total_ == 0 || now - last_drawn_ < kInterval) return;
  last_drawn_ = now;
  is_shown_ = true;
  std::string bar(kWidth * done_ / total_, '#');
  bar.resize(kWidth, '.');
  std::fprintf(stderr, "\rreading [%s] %3d%% of %s", bar.c_str(), static_cast<int>(100 * done_ / total_),
               rounded_bytes(total_).c_str());
}

}  // namespace nanwatch::logs
