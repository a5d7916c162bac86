#include "report/rank.h"

#include <climits>
#include <cstdlib>

#include "config/values.h"

namespace nanwatch {
namespace {

// Innermost launcher first: srun may start one torchrun a node, which then starts the ranks.
constexpr const char* kRankVariables[] = {
    "RANK",      "PADDLE_TRAINER_ID", "HOROVOD_RANK",        "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK", "PMI_RANK",          "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};

}  // namespace

std::optional<int> launcher_rank() {
  for (const char* variable : kRankVariables) {
    const char* text = std::getenv(variable);
    const auto rank = text == nullptr ? std::nullopt : parse_count(text);
    if (rank && *rank <= INT_MAX) return static_cast<int>(*rank);
  }
  return std::nullopt;
}

}  // namespace nanwatch
