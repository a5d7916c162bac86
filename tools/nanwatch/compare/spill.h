// A temporary file for lines that have been sorted by worker, so that a log which many workers share is
// parsed once and not once for each.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "tools/nanwatch/logs/precision.h"

namespace nanwatch::logs {

// Throws Failure if the file cannot be made, written or read.
class Spill {
 public:
  struct Block {
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };

  // Adds a line to what will be one block.
  static void pack(const PrecisionLine& line, std::string& packed);

  Block write(std::string_view packed);
  // The lines come with no rank and no device.
  std::vector<PrecisionLine> read(Block block) const;

 private:
  void open();
  void check(bool has_worked) const;

  std::string folder_;
  mutable std::fstream file_;
  uint64_t size_ = 0;
};

}  // namespace nanwatch::logs
