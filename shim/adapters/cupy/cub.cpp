#include "adapters/cupy/cub.h"

#include "adapters/cupy/arguments.h"
#include "base/of_this_thread.h"

namespace nanwatch::cupy {
namespace {

enum BlockParameter : uint8_t { kInput, kOutput, kRowLength, kArrayLength };

// From the mangled names of DeviceReduceKernel and DeviceReduceSingleTileKernel.
constexpr std::string_view kPositionAndValue = "12KeyValuePairIi";
constexpr std::string_view kSearchedArray = "21ArgIndexInputIteratorIP";
constexpr size_t kSearchedLength = 2;

// The first parameter of a search's first pass.
struct SearchedArray {
  uint64_t data;
  int32_t start;
};

struct FirstPass {
  uint64_t partial_results = 0;
  std::optional<View> input;
};

bool mentions(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

std::optional<DType> float_type_after(std::string_view name, std::string_view part) {
  if (!mentions(name, part)) return std::nullopt;
  const std::string_view type = name.substr(name.find(part) + part.size());
  if (type.starts_with('f')) return DType::f32;
  if (type.starts_with('d')) return DType::f64;
  return type.starts_with("6__half") ? std::optional(DType::f16) : std::nullopt;
}

std::optional<View> input_of(const DeclaredKernel& kernel, const KernelLaunch& launch, uint64_t numel) {
  const std::optional<DType> dtype = kernel.operands[kInput].dtype;
  if (!dtype || numel == 0) return std::nullopt;
  return View::dense(argument_as<uint64_t>(launch, kInput), *dtype, numel);
}

void add_output(const Operand& operand, uint64_t data, uint64_t numel, WorkScope& scope) {
  if (operand.dtype)
    return scope.work().outputs.push_back({.view = View::dense(data, *operand.dtype, numel)});
  const Access integers{data, data, numel * operand.element_bytes, true, true, Access::Content::integers};
  scope.describe_kernel({&integers, 1}, KernelModel::Evidence::ptx);
}

}  // namespace

uint64_t rows_in(const DeclaredKernel& kernel, const KernelLaunch& launch) {
  uint64_t bytes = 0;
  for (const Access& access : launch.accesses) {
    if (access.argument == kOutput && access.is_write && access.exact) bytes = std::max(bytes, access.bytes);
  }
  return bytes / kernel.operands[kOutput].element_bytes;
}

void describe_cub_blocks(const DeclaredKernel& kernel, const KernelLaunch& launch, WorkScope& scope) {
  Work& work = scope.work();
  FirstPass& first = of_this_thread<FirstPass>();
  const auto output = argument_as<uint64_t>(launch, kOutput);
  if (kernel.form == DeclaredKernel::Form::cub_first_pass) {
    first = {output, input_of(kernel, launch, argument_as<uint64_t>(launch, kArrayLength))};
    return;
  }
  const bool is_second = kernel.form == DeclaredKernel::Form::cub_second_pass;
  const uint64_t rows = is_second ? 1 : rows_in(kernel, launch);
  add_output(kernel.operands[kOutput], output, rows, scope);
  work.traits = kernel.arithmetic.traits;
  work.inputs_unknown =
      is_second && std::exchange(first.partial_results, 0) != argument_as<uint64_t>(launch, kInput);
  const std::optional<View> input =
      is_second ? first.input : input_of(kernel, launch, rows * argument_as<uint64_t>(launch, kRowLength));
  if (input && !work.inputs_unknown) work.inputs.push_back({.view = *input});
}

bool is_precompiled_search(const KernelLaunch& launch) {
  if (!launch.name.starts_with("_ZN3cub") || !mentions(launch.name, "DeviceReduce") ||
      launch.parameters.size() <= kSearchedLength || !float_type_after(launch.name, kPositionAndValue))
    return false;
  const bool is_first_pass = mentions(launch.name, kSearchedArray);
  return (mentions(launch.name, "6ArgMax") || mentions(launch.name, "6ArgMin")) &&
         launch.parameters[0].bytes == (is_first_pass ? sizeof(SearchedArray) : sizeof(void*)) &&
         launch.parameters[kSearchedLength].bytes == sizeof(int32_t);
}

void describe_precompiled_search(const KernelLaunch& launch, Work& work) {
  work.site.op = mentions(launch.name, "6ArgMax") ? "cupy_argmax" : "cupy_argmin";
  const auto [data, start] = argument_as<SearchedArray>(launch, 0);
  const auto numel = argument_as<int32_t>(launch, kSearchedLength);
  const DType dtype = float_type_after(launch.name, kPositionAndValue).value_or(DType::f32);
  if (mentions(launch.name, kSearchedArray) && numel > 0 && start == 0)
    work.inputs.push_back({.view = View::dense(data, dtype, numel)});
}

}  // namespace nanwatch::cupy
