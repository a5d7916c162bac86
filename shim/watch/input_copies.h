// Copies an operator's inputs to the host, in case it turns out to be the guilty one.
#pragma once

#include "lineage/work.h"
#include "watch/queue.h"

namespace nanwatch {

// Before the work is enqueued: copies the inputs that it will overwrite.
void copy_doomed_inputs(Session& session, const Queue& queue, Work& work);

// After its scans are: waits for them, and copies the rest if it bore a NaN or an Inf.
void copy_inputs_if_guilty(Session& session, const Queue& queue, Work& work);

}  // namespace nanwatch
