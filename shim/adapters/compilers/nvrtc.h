// NVRTC still has a program's PTX after it has made machine code of it.
#pragma once

#include "adapters/compilers/compiler.h"

namespace nanwatch {

void on_get_cubin(Call& call, void* program, void* cubin);

}  // namespace nanwatch
