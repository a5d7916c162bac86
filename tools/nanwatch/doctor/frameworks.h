#pragma once

#include <cstdint>

#include "tools/nanwatch/doctor/examination.h"

namespace nanwatch {

enum class Gpu : uint8_t { none, simulated, real };

// Plants a NaN in each framework that this Python has. One that is built for CUDA must see a GPU that works.
void check_frameworks(Examination& examination, const std::string& python, Gpu gpu);

}  // namespace nanwatch
