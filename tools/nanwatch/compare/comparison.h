// Two runs side by side: which workers belong together, and what is said of them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tools/nanwatch/compare/alignment.h"

namespace nanwatch::logs {

struct WorkerPair {
  Worker a;
  Worker b;
  Alignment alignment;
};

// By rank, and then by device. A run on the CPU pairs with one on a GPU.
std::vector<WorkerPair> pair_workers(const RunLog& a, const RunLog& b);

// `pairs` have been aligned.
std::string describe_comparison(const RunLog& a, const RunLog& b, std::vector<WorkerPair> pairs);

}  // namespace nanwatch::logs
