// Checks work on host memory, at once. Nothing tells us when such memory is freed or written by other code,
// so every input is scanned afresh, and only values that hold a NaN or an Inf are remembered.
#pragma once

#include "lineage/work.h"

namespace nanwatch {

struct Session;

// Before the work: gives its inputs their values.
void start_on_host(Session& session, Work& work);

// After it: scans its outputs and judges it. If there is a finding, this is where the program stops.
void finish_on_host(Session& session, const WorkRef& work);

}  // namespace nanwatch
