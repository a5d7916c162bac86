// For --save-inputs: copies an operator's inputs to the host, in case it turns out to be the guilty one.
#pragma once

#include "engine/internal/tracker.h"

namespace nanwatch {

// Before the work is enqueued.
void copy_overwritten_inputs(Tracker& tracker, const StreamRef& stream, Work& work);

// After its scans are enqueued: waits for them, and copies the other inputs if a NaN or an Inf was born.
void copy_inputs_if_guilty(Tracker& tracker, const StreamRef& stream, Work& work);

}  // namespace nanwatch
