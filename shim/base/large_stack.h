// A thread or a fiber of the program's may have a few KiB of stack. libdw, the demangler and the analysis of
// PTX need far more.
#pragma once

#include <functional>

namespace nanwatch {

// Runs `work` on the calling thread, but on a stack of our own. Exceptions pass through.
void on_large_stack(const std::function<void()>& work);

}  // namespace nanwatch
