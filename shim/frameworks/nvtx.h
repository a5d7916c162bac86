// NVTX ranges, which are how XLA, Paddle and others name their operators.
#pragma once

// Only its types are wanted.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

namespace nanwatch {

// Fills in the callbacks of one copy of NVTX. False if it is too old.
bool attach_to_nvtx(NvtxGetExportTableFunc_t export_table);

}  // namespace nanwatch
