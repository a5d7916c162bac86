// A kernel's name for people.
#pragma once

#include <string>
#include <string_view>

namespace nanwatch {

// Demangled, without its parameter list, and with long template arguments cut to what tells kernels apart,
// as in elementwise_kernel<DivFunctor<float>>. Numba's tags and CuPy's suffix of types are left out.
std::string short_kernel_name(std::string_view mangled_name);

// Demangled in full, or the name itself if it is not mangled.
std::string full_kernel_name(std::string_view mangled_name);

}  // namespace nanwatch
