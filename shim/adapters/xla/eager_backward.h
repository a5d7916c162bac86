// The forward line of a gradient that JAX computes outside any jit.
#pragma once

#include "stacks/stacks.h"

namespace nanwatch::xla {

// From Adapter::on_python_import().
void patch_jax_if_due() noexcept;

// Of the operator whose gradient the calling thread is computing. 0 if there is none.
StackId eager_forward_stack();

}  // namespace nanwatch::xla
