// What a capture is given beyond the scans of its work, so that --every can apply to its replays.
#pragma once

#include "engine/internal/tables.h"

namespace nanwatch {

// Adds gated scans of the outputs that still stand: those from this stream, or from all once they have
// joined.
void look_back_in_graph(Tables& tables, const StreamRef& stream, bool have_streams_joined, ScanList& scans);
// A graph with no loss and no weights to update has its point of escape in what it leaves for others to read.
// The latest come first.
std::vector<Input> results_of(const Recording& recording);

}  // namespace nanwatch
