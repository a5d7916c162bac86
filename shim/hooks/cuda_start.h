// cuInit, after which CUPTI, Python and the frameworks are attached to.
#pragma once

#include "adapters/call.h"

namespace nanwatch {

void on_init(Call& call, unsigned flags);

}  // namespace nanwatch
