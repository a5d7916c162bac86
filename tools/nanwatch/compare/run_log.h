// One run's [PRECISION] lines, as a sequence for each rank and device. They stay on disk until they are read.
#pragma once

#include <compare>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tools/nanwatch/logs/precision.h"

namespace nanwatch::logs {

struct Worker {
  int rank = 0;
  std::string device;

  auto operator<=>(const Worker&) const = default;
};

// A line, and the file that it is from.
struct Output : PrecisionLine {
  std::string_view file;
};

// The outputs of one operator that fp16 could not hold.
struct Misfit {
  Output first;
  uint64_t count = 0;
  double largest = 0;
};

struct RunLog {
  // The files that a path stands for. Throws Failure.
  static std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

  // `file` must outlive this.
  void survey(const std::filesystem::path& file, Progress& progress);

  std::map<Worker, std::vector<std::filesystem::path>> workers;
  std::map<std::string, Misfit> too_large;  // by operator
  std::map<std::string, Misfit> too_small;
  uint64_t lines = 0;
  uint64_t finite_lines = 0;
  uint64_t damaged_lines = 0;
};

// One worker's outputs, with room to look ahead.
class OutputQueue {
 public:
  OutputQueue(const RunLog& run, Worker worker, Progress& progress);

  // Null beyond the end.
  const Output* peek(size_t ahead);
  Output pop();

 private:
  bool read_one();

  Worker worker_;
  const std::vector<std::filesystem::path>& files_;
  Progress& progress_;
  size_t files_opened_ = 0;
  int file_rank_ = 0;
  std::unique_ptr<std::istream> input_;
  std::optional<PrecisionReader> reader_;
  std::deque<Output> ahead_;
};

}  // namespace nanwatch::logs
