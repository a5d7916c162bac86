// The lines that Paddle knows while it builds one of PIR's operations, but does not keep in it: those of an
// older program that it translates, and those of the bytecode that to_static replays by default.
#pragma once

#include "stacks/stacks.h"

namespace nanwatch::paddle {

// 0 if there is none, and the operation's own stack is the best that is known. Thread-safe.
SourcesId kept_line_of(const void* operation);

}  // namespace nanwatch::paddle
