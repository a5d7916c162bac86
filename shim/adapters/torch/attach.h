// Has PyTorch call us for each operator, through its RecordFunction callbacks.
#pragma once

namespace nanwatch::torch {

bool has_library_loaded();

// Does nothing the second time, or if PyTorch is not loaded. Warns if this version cannot be read.
void attach();
// While anyone listens, PyTorch boxes the arguments of every operator.
void listen_to_operators(bool listens);

}  // namespace nanwatch::torch
