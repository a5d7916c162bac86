// The library's own operator new. Small objects come from per-thread lists, so that a warm launch never
// enters the program's malloc.
#pragma once

namespace nanwatch {

// Until this is called, everything comes from malloc. Call it before any other fork handler of ours is
// registered: its lock is taken under all the others.
void start_heap();

}  // namespace nanwatch
