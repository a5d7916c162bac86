// Attaches to PyTorch once it has been imported and CUDA has started, whichever comes last. A process that
// never uses CUDA keeps its full speed, unless it is to have its CPU tensors checked.
#pragma once

#include <cstdint>

namespace nanwatch {

struct Session;

// Python looks this symbol up when torch's libraries have been loaded and have registered their operators.
inline constexpr const char* kTorchModuleEntry = "PyInit__C";

void on_torch_imported() noexcept;
void on_cuda_started();

// The caching allocator has handed a block out, or taken it back if `bytes` is negative.
void on_torch_block(Session& session, uint64_t address, int64_t bytes, int device);

}  // namespace nanwatch
