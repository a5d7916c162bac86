// A set of ranks, kept as runs, since most ranks of a large job do the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nanwatch::logs {

class Ranks {
 public:
  void add(int rank) { add(rank, rank); }
  void add(const Ranks& other);
  bool contains(int rank) const;
  Ranks without(const Ranks& other) const;
  // Those below the highest that are not in the set.
  Ranks gaps() const;
  bool empty() const { return runs_.empty(); }
  uint64_t size() const;

  // "rank 3", or "ranks 0-2, 4"
  std::string text() const;

 private:
  struct Run {
    int64_t first = 0;
    int64_t last = 0;
  };

  void add(int64_t first, int64_t last);

  std::vector<Run> runs_;  // in order, and no two touch
};

}  // namespace nanwatch::logs
