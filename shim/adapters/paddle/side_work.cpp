// Work that Paddle does between operators, by calling kernels directly. Unseen, it would break a NaN's trail.
#include "adapters/paddle/operator_run.h"

namespace nanwatch::paddle {
namespace {

constexpr Traits kElementForElement{.is_fully_described = true, .is_pointwise = true};
constexpr Operator kGather{"paddle::contiguous", {.arithmetic = {{.is_fully_described = true}}}};
constexpr Operator kScatter{"paddle::strided_copy", {.arithmetic = {{.is_fully_described = true}}}};
constexpr Operator kConvert{"paddle::cast", {.arithmetic = {kElementForElement}}};
constexpr Operator kAccumulate{"paddle::accumulate_grad", {.arithmetic = {kElementForElement}}};
constexpr Operator kFill{"paddle::set_constant", {.writes_constants = true, .ignores_first = true}};

// With no device, an operator runs where its inputs are.
template <class Call>
void run_copy(const Operator& op, const TensorBase* from, const TensorBase* to, Call call) {
  const auto describe = [&](Arguments& arguments) {
    arguments.inputs = {{{}, inspect(from)}};
    arguments.outputs = {{{}, to}};
  };
  run_operator(op, describe, call);
}

// `result` holds no tensor until the call has made one.
template <class Call>
void run_copy_to_new(const Operator& op, const TensorBase* from, TensorBase* result, Call call) {
  const auto describe = [&](Arguments& arguments) { arguments.inputs = {{{}, inspect(from)}}; };
  run_operator(op, describe, [&] {
    call();
    with_attached_engine([&](Engine&) {
      OperatorRun* const run = OperatorRun::current();
      if (run && run->is_of(op)) run->arguments().outputs = {{{}, result}};
    });
  });
}

}  // namespace

PADDLE_HOOK(void*, make_contiguous, "_ZN6paddle12experimental16Trans2ContiguousERKN3phi11DenseTensorE",
            TensorBase* result, const TensorBase* tensor) {
  run_copy_to_new(kGather, tensor, result, [&] { real_make_contiguous(result, tensor); });
  return result;
}

PADDLE_HOOK(void*, convert, "_ZN6paddle12experimental13TransDataTypeERKN3phi11DenseTensorENS1_8DataTypeE",
            TensorBase* result, const TensorBase* tensor, DataType dtype) {
  run_copy_to_new(kConvert, tensor, result, [&] { real_convert(result, tensor, dtype); });
  return result;
}

// An operator that works in place on a view writes a contiguous tensor, which these two copy back.
PADDLE_HOOK(void, copy_back,
            "_ZN6paddle12experimental11TransStrideEPN3phi13DeviceContextEPNS1_11DenseTensorES5_",
            DeviceContext* device, TensorBase* from, TensorBase* to) {
  if (!to) return real_copy_back(device, from, to);
  run_copy(kScatter, from, to, [&] { real_copy_back(device, from, to); });
}

PADDLE_HOOK(void, copy_back_for_older_operator,
            "_ZN6paddle12experimental17TransStrideLegacyEPN3phi13DeviceContextEPNS1_11DenseTensorES5_",
            DeviceContext* device, TensorBase* from, TensorBase* to) {
  if (!to) return real_copy_back_for_older_operator(device, from, to);
  run_copy(kScatter, from, to, [&] { real_copy_back_for_older_operator(device, from, to); });
}

PADDLE_HOOK(void, accumulate, "_ZN6paddle10imperative9TensorAddINS_6TensorEEEvRKT_PS3_",
            const EagerTensor* addend, EagerTensor* sum) {
  const auto describe = [&](Arguments& arguments) {
    arguments.inputs = {{{0}, inspect(sum)}, {{1}, inspect(addend)}};
    arguments.outputs = {{{}, Abi::get().impl_of(sum)}};
  };
  run_operator(kAccumulate, describe, [&] { real_accumulate(addend, sum); });
}

// This is how gradients are cleared.
PADDLE_HOOK(void, fill, "_ZN3phi5funcs12set_constantERKNS_13DeviceContextEPNS_11DenseTensorEf",
            const DeviceContext* device, TensorBase* tensor, float value) {
  run_copy(kFill, tensor, tensor, [&] { real_fill(device, tensor, value); });
}

}  // namespace nanwatch::paddle
