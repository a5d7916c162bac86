// Reads scan results, and reports what the judge makes of them.
#pragma once

#include <cuda.h>

#include <chrono>

#include "watch/call.h"
#include "watch/queue.h"

namespace nanwatch {

// Starts the background reader and arranges for the closing summary. Does nothing the second time.
void start_reading_results();

// These three need the session's mutex. The first returns whether there were any.
bool collect_results(Session& session, bool thorough);
bool awaits_results(const Session& session);
void judge_visible_values(Session& session, bool is_exiting);

// Both return whether a finding wants the program stopped. The second takes in the latest results first.
bool publish_verdicts(Session& session);
bool judge_finished_work(Session& session);

// Call where the program has just learnt that work is done. If there is a finding, this is where it stops.
void on_work_done(Session& session);
void on_work_done(Call& call);

// Makes a call that waits for a stream, or with none for a context. A null context is the thread's own.
void watch_wait(Call& call, CUcontext context, CUstream stream);

// What a stream, or with no handle a context, had been given at `time` on the timeline has finished.
uint64_t time_now(Session& session);
void note_finished(Session& session, const Timeline::Stream& stream, uint64_t time);

// Waits for the stream, and then calls on_work_done().
void wait_for_stream(Session& session, const Queue& queue);

// Waits, without calling CUDA, for the scans that the filter picks, for as long as results keep coming.
// Returns false if none came for `patience`.
bool await_scans(Session& session, const PendingScans::Filter& filter, std::chrono::milliseconds patience);

}  // namespace nanwatch
