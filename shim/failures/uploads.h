// What the program has lately sent to the GPU, and whether a call site has changed its size. Not thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stacks/stacks.h"

namespace nanwatch {

struct Upload {
  StackId stack = 0;
  uint64_t bytes = 0;
  uint64_t step = 0;
};

struct OddUpload {
  Upload upload;
  uint64_t usual_bytes = 0;
  uint64_t usual_count = 0;

  // Resolves the stack.
  std::string sentence() const;
};

class Uploads {
 public:
  void note(const Upload& upload);
  uint64_t count() const { return count_; }
  // Oldest first.
  std::vector<Upload> latest() const;
  // Nothing once its site has gone back to the usual size, or has kept to the new one.
  const std::optional<OddUpload>& odd() const { return odd_; }

 private:
  struct Habit {
    uint64_t bytes = 0;
    uint64_t count = 0;
  };

  std::array<Upload, 3> latest_{};
  uint64_t count_ = 0;
  std::unordered_map<StackId, Habit> habits_;
  std::optional<OddUpload> odd_;
};

}  // namespace nanwatch
