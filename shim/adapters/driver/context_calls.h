// The end of contexts, and the calls by which a program learns that work is done.
#pragma once

#include "adapters/call.h"

namespace nanwatch {

void on_primary_retain(Call& call, CUcontext* context, CUdevice device);
void on_primary_release(Call& call, CUdevice device);
void on_primary_reset(Call& call, CUdevice device);
void on_context_destroy(Call& call, CUcontext context);
// Null unless the program has retained it.
CUcontext primary_context(CUdevice device);

// For a call that is hooked only so that the batch is flushed first: it orders other work after what a stream
// has been given, or ends the stream.
inline constexpr auto on_ordering = [](Call& call, auto...) { call.forward(); };

// Each is a synchronise or a query.
void on_context_wait(Call& call);
void on_context_wait_v2(Call& call, CUcontext context);
void on_stream_wait(Call& call, CUstream stream);
void on_event_wait(Call& call, CUevent event);

}  // namespace nanwatch
