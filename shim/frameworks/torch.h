// Attaches to PyTorch once it has been imported and CUDA has started, whichever comes last. A process that
// never uses CUDA keeps its full speed.
#pragma once

namespace nanwatch {

// Python looks this symbol up when torch's libraries have been loaded and have registered their operators.
inline constexpr const char* kTorchModuleEntry = "PyInit__C";

void on_torch_imported() noexcept;
void on_cuda_started();

}  // namespace nanwatch
