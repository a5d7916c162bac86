// The start of CUDA, the end of contexts, and the calls by which a program learns that work is done.
#pragma once

#include "watch/call.h"
#include "watch/results.h"

namespace nanwatch {

void on_init(Call& call, unsigned flags);
void on_primary_retain(Call& call, CUcontext* context, CUdevice device);
void on_primary_release(Call& call, CUdevice device);
void on_primary_reset(Call& call, CUdevice device);
void on_context_destroy(Call& call, CUcontext context);

// A synchronise or a query.
template <class... Handle>
void on_wait(Call& call, Handle...) {
  if (!call.is_only_observed && call.result() != CUDA_ERROR_NOT_READY)
    on_work_done(call.session, call.result());
}

}  // namespace nanwatch
