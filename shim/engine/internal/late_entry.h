// Judges the nodes of a replay whose results are all in.
#pragma once

#include "engine/internal/replay.h"
#include "engine/internal/replay_outcome.h"

namespace nanwatch {

struct LateEntry {
  Residue residue = Residue::none;  // the gravest in anything that was read or written
  bool has_unchecked_inputs = false;
};

// `ledger` holds what the graph read. A scan that ran and has published nothing was finite.
LateEntry enter_late(Judge& judge, Ledger& ledger, std::span<const Recording::Entry> entries,
                     Occasion occasion, uint64_t first_sequence, std::span<const ScanResult> published,
                     bool is_sampled);

}  // namespace nanwatch
