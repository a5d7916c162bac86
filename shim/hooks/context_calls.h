// The start of CUDA, the end of contexts, and the calls by which a program learns that work is done.
#pragma once

#include "watch/call.h"

namespace nanwatch {

void on_init(Call& call, unsigned flags);
void on_primary_retain(Call& call, CUcontext* context, CUdevice device);
void on_primary_release(Call& call, CUdevice device);
void on_primary_reset(Call& call, CUdevice device);
void on_context_destroy(Call& call, CUcontext context);

// Null unless the program has retained it.
CUcontext primary_context(Session& session, CUdevice device);

// A call that orders other work after what a stream has been given, or that ends the stream.
void keep_order(Call& call);
inline constexpr auto on_ordering = [](Call& call, auto...) { keep_order(call); };

// Each is a synchronise or a query.
void on_context_wait(Call& call);
void on_context_wait_v2(Call& call, CUcontext context);
void on_stream_wait(Call& call, CUstream stream);
void on_event_wait(Call& call, CUevent event);

}  // namespace nanwatch
