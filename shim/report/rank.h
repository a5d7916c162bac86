// This process's place in a distributed job.
#pragma once

#include <optional>

namespace nanwatch {

// Innermost launcher first: srun may start one torchrun a node, which then starts the ranks.
inline constexpr const char* kRankVariables[] = {
    "RANK",      "PADDLE_TRAINER_ID", "HOROVOD_RANK",        "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK", "PMI_RANK",          "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};

// The global rank that a launcher put in the environment, if one did.
std::optional<int> launcher_rank();

}  // namespace nanwatch
