// Makes the engine of this process on first use. It is never destroyed.
#pragma once

#include "process/running.h"

namespace nanwatch {

// The adapters that this library was built with. The build writes it from the list in shim/CMakeLists.txt.
Adapters built_in_adapters();
// The symbols that they wrap in dlsym, up to a null pointer.
extern const char* const kAdaptersLookups[];

// Null if nanwatch is disabled or has switched itself off.
Engine* start_engine();

// Lets a stop unwind Python, and has Python's uncaught errors reported. Does nothing without Python.
void listen_to_python();

}  // namespace nanwatch
