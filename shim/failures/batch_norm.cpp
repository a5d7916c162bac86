#include "failures/batch_norm.h"

#include <fmt/format.h>

#include <algorithm>

namespace nanwatch {
namespace {

using Direction = BatchNormCall::Direction;
using Mode = BatchNormCall::Mode;
using Tensor = BatchNormCall::Tensor;

struct Broken {
  std::string rule;
  std::string advice;
};
using Breach = std::optional<Broken>;

std::string shape_of(const std::vector<int64_t>& sizes) {
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string type_of(const Tensor& tensor) {
  return tensor.dtype ? info(*tensor.dtype).short_name : "integer";
}

Breach check_presence(const BatchNormCall& call) {
  for (const Tensor& tensor : call.tensors) {
    if (tensor.sizes.empty())
      return Broken{fmt::format("the descriptor of {} is null or was never set", tensor.name),
                    "Check the status of the call that sets it."};
    if (!tensor.has_pointer && tensor.role != Tensor::Role::optional)
      return Broken{fmt::format("{} is a null pointer", tensor.name),
                    "Check that its allocation succeeded, and that the batch is not empty."};
  }
  if (call.epsilon >= 0) return std::nullopt;
  return Broken{"epsilon must not be negative", "Use a small positive epsilon, such as 1e-5."};
}

Breach check_shapes(const BatchNormCall& call) {
  const Tensor& x = call.tensors.front();
  if (x.sizes.size() != 4 && x.sizes.size() != 5)
    return Broken{fmt::format("x must have 4 or 5 dimensions, and has {}", x.sizes.size()),
                  "Add dimensions of size 1, or merge some."};
  std::vector<int64_t> channels = x.sizes;
  channels[0] = 1;
  if (call.mode != Mode::per_activation) std::fill(channels.begin() + 2, channels.end(), 1);
  for (const Tensor& tensor : call.tensors) {
    if (tensor.role == Tensor::Role::data && tensor.sizes != x.sizes)
      return Broken{fmt::format("{} must have the shape of x", tensor.name),
                    "Describe both with the same dimensions."};
    if (tensor.role != Tensor::Role::data && tensor.sizes != channels)
      return Broken{
          fmt::format("{} must have the shape {} for this x and mode", tensor.name, shape_of(channels)),
          "Check the number of channels; cudnnDeriveBNTensorDescriptor gives the right descriptor."};
  }
  return std::nullopt;
}

Breach check_types(const BatchNormCall& call) {
  const Tensor& x = call.tensors.front();
  if (!x.dtype)
    return call.direction == Direction::inference
               ? Breach()
               : Broken{"training takes no integer data", "Convert x to a floating-point type."};
  const DType wide = x.dtype == DType::f64 ? DType::f64 : DType::f32;
  for (const Tensor& tensor : call.tensors) {
    const DType wanted = tensor.role == Tensor::Role::data ? *x.dtype : wide;
    if (tensor.dtype != wanted)
      return Broken{
          fmt::format("{} must be {} beside {} data", tensor.name, info(wanted).short_name, type_of(x)),
          "Keep batch norm's parameters and statistics in fp32, or in fp64 for fp64 data."};
  }
  return std::nullopt;
}

// The limits on inference hold in cuDNN 9.10 and 9.19. Those on training are the ones that PyTorch and
// Paddle guard against, and may be gone in newer versions.
Breach check_rows(const BatchNormCall& call) {
  const bool is_spatial = call.mode != Mode::per_activation;
  const bool is_inference = call.direction == Direction::inference;
  const int64_t most = is_inference ? (is_spatial ? 65535 : 262136) : (is_spatial ? 880801 : 131070);
  const int64_t rows = call.tensors.front().sizes.front();
  if (rows <= most) return std::nullopt;
  return Broken{
      fmt::format("{} {} {} at most {} rows, and x has {}", is_spatial ? "spatial" : "per-activation",
                  is_inference ? "inference" : "training", is_inference ? "takes" : "is known to take", most,
                  rows),
      fmt::format("{}, reshape x so that its rows lie along H, or turn cuDNN off for this layer.",
                  is_inference ? fmt::format("Split the batch into parts of at most {} rows", most)
                               : "Use a smaller batch")};
}

Breach check_fusion(const BatchNormCall& call) {
  const Tensor& x = call.tensors.front();
  const bool is_channels_last = x.strides.size() > 1 && x.strides[1] == 1;
  if (!call.is_fused || (x.dtype == DType::f16 && is_channels_last && x.sizes[1] % 4 == 0 &&
                         call.mode == Mode::spatial_persistent))
    return std::nullopt;
  return Broken{
      "most likely the fused activation, which wants the persistent mode and fp16 NHWC data with a multiple "
      "of 4 channels",
      "Use CUDNN_BATCHNORM_OPS_BN, and apply the activation separately."};
}

}  // namespace

Diagnosis explain(const BatchNormCall& call) {
  constexpr std::string_view kDirections[] = {"inference", "training", "backward"};
  constexpr std::string_view kModes[] = {"per-activation", "spatial", "spatial persistent"};
  const bool has_mode = call.mode <= Mode::spatial_persistent;
  Diagnosis diagnosis;
  diagnosis.arguments.push_back(
      fmt::format("{}, {} mode, epsilon {:g}", kDirections[static_cast<int>(call.direction)],
                  has_mode ? kModes[static_cast<int>(call.mode)] : "an invalid", call.epsilon));
  bool has_channels = false;
  for (const Tensor& tensor : call.tensors) {
    // All that are per channel share one descriptor.
    if (tensor.sizes.empty() || (tensor.role != Tensor::Role::data && std::exchange(has_channels, true)))
      continue;
    diagnosis.arguments.push_back(
        fmt::format("{}: {}{}", tensor.name, type_of(tensor), shape_of(tensor.sizes)));
  }
  if (!has_mode) return {std::move(diagnosis.arguments), "the mode is not a cudnnBatchNormMode_t"};

  for (const auto check : {check_presence, check_shapes, check_types, check_rows, check_fusion}) {
    if (Breach broken = check(call))
      return {std::move(diagnosis.arguments), std::move(broken->rule), std::move(broken->advice)};
  }
  return diagnosis;
}

Diagnosis explain_refused_shape(const std::vector<int64_t>& sizes) {
  Diagnosis diagnosis{{"shape " + shape_of(sizes)}};
  double elements = 1;
  for (const int64_t size : sizes) elements *= static_cast<double>(size);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size <= 0; })) {
    diagnosis.cause = "every dimension must be at least 1";
    diagnosis.advice = "Skip the call when the batch is empty.";
  } else if (elements >= 0x1p31) {
    diagnosis.cause = "a tensor must have fewer than 2^31 elements";
    diagnosis.advice = "Split the batch.";
  }
  return diagnosis;
}

}  // namespace nanwatch
