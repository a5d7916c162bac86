// The torch.nn.Module whose forward is running.
#pragma once

#include <cstdint>
#include <string>

namespace nanwatch {

// Equal paths have equal ids. 0 is no module.
using ModuleId = uint32_t;

// The innermost running module of the calling thread. Takes no GIL and runs no Python code; once warm it
// allocates nothing and makes no system call. The model that it belongs to is noted as a holder of state.
ModuleId current_module();

// The path from the model, such as "layers.17.attn". The model is the outermost running module, or one that
// holds it and has a method running, such as `generate`. A module that has no such path, like the model
// itself, goes by its class name. Works on any thread, and after Python has shut down.
std::string module_path(ModuleId id);

// So that a forked child never inherits the table of modules locked. Call it once.
void hold_modules_across_forks();

}  // namespace nanwatch
