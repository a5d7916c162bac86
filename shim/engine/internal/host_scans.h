// The scans of work on the CPU, which are made at once. Nothing tells us when host memory is freed or written
// by other code, so every input is scanned afresh, and only versions with a NaN or an Inf are remembered.
#pragma once

#include "engine/internal/tracker.h"

namespace nanwatch {

// Before the work: gives its inputs their versions.
void scan_host_inputs(Tracker& tracker, Work& work);

// After it: scans its outputs, and has it judged.
void scan_host_outputs(Tracker& tracker, const WorkRef& work);

}  // namespace nanwatch
