// The arguments of a kernel that CuPy has generated.
#pragma once

#include <cstring>

#include "adapters/cupy/declaration.h"
#include "adapters/strided_array.h"
#include "engine/adapter.h"

namespace nanwatch::cupy {

// Whether they are laid out as this adapter assumes. The rest of this file is for those that are.
bool has_known_layout(const DeclaredKernel& kernel, const KernelLaunch& launch);

template <class Value>
Value argument_as(const KernelLaunch& launch, size_t position) {
  Value value{};
  const Parameter& parameter = launch.parameters[position];
  std::memcpy(&value, &launch.arguments[parameter.offset], std::min<size_t>(sizeof value, parameter.bytes));
  return value;
}

StridedArray array_at(const KernelLaunch& launch, size_t position, const Operand& operand);
// Of a complex number, the real part.
double number_at(const KernelLaunch& launch, size_t position, const Operand& operand);

}  // namespace nanwatch::cupy
