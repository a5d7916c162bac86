// Runs a kernel symbolically, to find its loads and stores of global memory.
#pragma once

#include "outputs/program.h"
#include "outputs/trace.h"

namespace nanwatch::outputs {

// Throws Unanalysable.
Trace trace_program(const Program& program);

}  // namespace nanwatch::outputs
