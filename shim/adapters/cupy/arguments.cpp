#include "adapters/cupy/arguments.h"

#include "memory/widen.h"

namespace nanwatch::cupy {
namespace {

// CArray, of cupy/carray.cuh. The sizes and then the strides follow.
struct ArrayHeader {
  uint64_t data;
  int64_t numel;
};

}  // namespace

bool has_known_layout(const DeclaredKernel& kernel, const KernelLaunch& launch) {
  if (launch.parameters.size() != kernel.operands.size()) return false;
  for (size_t position = 0; position < kernel.operands.size(); ++position) {
    const Operand& operand = kernel.operands[position];
    const Parameter& parameter = launch.parameters[position];
    if (operand.kind == Operand::Kind::number && parameter.bytes != operand.element_bytes) return false;
    if (operand.kind != Operand::Kind::array) continue;
    if (parameter.bytes != sizeof(ArrayHeader) + 2 * sizeof(int64_t) * operand.rank ||
        parameter.offset % alignof(ArrayHeader) != 0 ||
        !array_at(launch, position, operand).is_consistent(argument_as<ArrayHeader>(launch, position).numel))
      return false;
  }
  return true;
}

StridedArray array_at(const KernelLaunch& launch, size_t position, const Operand& operand) {
  const std::byte* const start = &launch.arguments[launch.parameters[position].offset];
  const auto* const sizes = reinterpret_cast<const int64_t*>(start + sizeof(ArrayHeader));
  return {argument_as<ArrayHeader>(launch, position).data,
          operand.dtype,
          operand.element_bytes,
          {sizes, operand.rank},
          {sizes + operand.rank, operand.rank}};
}

double number_at(const KernelLaunch& launch, size_t position, const Operand& operand) {
  const auto bits = argument_as<uint64_t>(launch, position);
  if (!operand.dtype) {
    const uint32_t unused = 64 - 8 * operand.element_bytes;
    return operand.is_unsigned ? static_cast<double>(bits)
                               : static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
  }
  if (operand.dtype == DType::f16) return widen_half(bits);
  if (operand.dtype == DType::bf16) return widen_bfloat(bits);
  const bool is_double = operand.dtype == DType::f64 || operand.dtype == DType::c128;
  return is_double ? argument_as<double>(launch, position) : argument_as<float>(launch, position);
}

}  // namespace nanwatch::cupy
