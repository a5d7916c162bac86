// Enters in the tables all that one launch of a graph does, from what was recorded at its capture.
#pragma once

#include "engine/internal/tables.h"

namespace nanwatch {

// Call just before the launch, since results can come at once. Returns the scans that are now expected.
GraphTickets replay(Tables& tables, const GraphContents& contents, const WorkSite& site);

}  // namespace nanwatch
