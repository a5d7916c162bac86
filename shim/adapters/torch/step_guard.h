// The native half of step_guard.py.
#pragma once

namespace nanwatch::torch {

// Call it as PyTorch is being imported. It does nothing without --raise.
void guard_optimizer_steps() noexcept;

}  // namespace nanwatch::torch
