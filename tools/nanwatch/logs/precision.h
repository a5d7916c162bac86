// The [PRECISION] lines of Paddle's tensor checker, which nanwatch writes too.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tools/nanwatch/logs/line_reader.h"

namespace nanwatch::logs {

struct PrecisionLine {
  uint64_t number = 0;      // in its file
  std::optional<int> rank;  // from a launcher's prefix
  std::string device;
  std::string op;
  std::string tensor;
  std::string dtype;
  uint64_t numel = 0;
  uint64_t num_nan = 0;
  uint64_t num_inf = 0;
  uint64_t num_zero = 0;
  double max = 0;
  double min = 0;
  double mean = 0;

  bool is_finite() const { return num_nan == 0 && num_inf == 0; }
  // The larger magnitude of max and min, leaving out one that is not finite.
  double largest() const;
};

// From a folder named rank.3, or a file named workerlog.3.
std::optional<int> rank_in_path(const std::filesystem::path& file);

// Passes over whatever else the program printed.
class PrecisionReader {
 public:
  explicit PrecisionReader(std::istream& input, Progress* progress = nullptr) : lines_(input, progress) {}

  std::optional<PrecisionLine> next();
  // Lines that have the tag and are cut short, or mixed with another.
  uint64_t damaged() const { return damaged_; }

 private:
  LineReader lines_;
  uint64_t damaged_ = 0;
};

}  // namespace nanwatch::logs
