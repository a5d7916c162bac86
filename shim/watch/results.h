// Reads scan results, reports what the judge makes of them, and stops the program.
#pragma once

#include <cuda.h>

#include <chrono>

#include "watch/queue.h"

namespace nanwatch {

// Starts the background reader and arranges for the closing summary. Does nothing the second time.
void start_reading_results();

// Call where the program has just learnt that work is done, with what that call returned.
// If there is a finding, this is where the program stops.
void on_work_done(Session& session, CUresult status);

// Waits for the stream, and then does the same.
void wait_for_stream(Session& session, const Queue& queue);

// Waits, without calling CUDA, for the scans that the filter picks, for as long as results keep coming.
// Returns false if none came for `patience`.
bool await_scans(Session& session, const PendingScans::Filter& filter, std::chrono::milliseconds patience);

}  // namespace nanwatch
