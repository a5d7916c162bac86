// A job is a tree of processes, of which few may use the GPU: a launcher such as torchrun does not, nor do
// the workers that load data or compile. So the topmost process with a framework speaks for all those below
// it.
//
// It holds a socket in the abstract namespace, named after itself. That leaves nothing behind, needs no
// thread, and reaches descendants whatever was done to their environment and their descriptors.
#pragma once

namespace nanwatch {

// Returns false if an ancestor does so already.
bool speak_for_descendants();

// Says that this process has work to watch. Does nothing the second time.
void tell_ancestors_of_work();

// Whether one has said so to this process.
bool has_working_descendant();

}  // namespace nanwatch
