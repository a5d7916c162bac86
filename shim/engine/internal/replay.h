// Enters in the tables all that one launch of a graph does, from what was recorded at its capture.
#pragma once

#include "engine/internal/tables.h"

namespace nanwatch {

// What differs from one replay to the next.
struct Occasion {
  WorkSite graph_site;
  WorkSite now;         // from Steps::new_site()
  uint64_t launch = 0;  // the number of the last one so far

  // The next piece of work, with no versions yet.
  WorkRef repeat(const Recording::Scanned& scanned);
};

// Gives an import a version in the program's ledger, with a scan ahead of the graph if it takes one.
VersionRef resolve_import(Tables& tables, const StreamRef& stream, const Recording::Import& import,
                          ScanList& scans);
// For an input that has no scan in the graph and is not known(): it is finite if all that lies beneath is.
WorkRef plan_inference_of(Input& input, Ledger& ledger, const WorkSite& reader);
// Calls visit(recording) for those of inner graphs too.
void for_each_recording(const GraphContents& contents, const std::function<void(Recording&)>& visit);

// Call just before the launch, since results can come at once. Returns the scans that are now expected.
GraphTickets replay(Tables& tables, const GraphContents& contents, const WorkSite& site);

}  // namespace nanwatch
