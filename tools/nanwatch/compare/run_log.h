// One run's [PRECISION] lines, as a sequence for each rank and device. They stay on disk until they are read.
#pragma once

#include <compare>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tools/nanwatch/compare/spill.h"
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

// Some of a worker's lines from one file. Those before the first line of a second worker are read from the
// file again, and the rest from the spill.
struct Stretch {
  const std::filesystem::path* file = nullptr;
  uint64_t lines_in_file = 0;
  Spill::Block spilled;
};

struct RunLog {
  // The files that a path stands for. Throws Failure.
  static std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

  // `file` must outlive this.
  void survey(const std::filesystem::path& file, Progress& progress);

  std::map<Worker, std::vector<Stretch>> workers;
  Spill spill;
  std::map<std::string, Misfit> too_large;  // by operator
  std::map<std::string, Misfit> too_small;
  uint64_t lines = 0;
  uint64_t finite_lines = 0;
  uint64_t damaged_lines = 0;
};

// One worker's outputs, with room to look ahead.
class OutputQueue {
 public:
  OutputQueue(const RunLog& run, const Worker& worker, Progress& progress);

  // Null beyond the end.
  const Output* peek(size_t ahead);
  Output pop();

 private:
  bool read_more();

  const Spill& spill_;
  const std::vector<Stretch>& stretches_;
  Progress& progress_;
  size_t stretches_begun_ = 0;
  uint64_t lines_left_in_file_ = 0;
  std::unique_ptr<std::istream> input_;
  std::optional<PrecisionReader> reader_;
  std::deque<Output> ahead_;
};

}  // namespace nanwatch::logs
