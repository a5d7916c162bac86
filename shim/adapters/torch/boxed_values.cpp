// The part of Abi that reads arguments of every type.
#include <bit>
#include <cstring>

#include "adapters/torch/abi.h"
#include "base/safe_read.h"

namespace nanwatch::torch {
namespace {

// The first tags of c10::IValue have had these numbers since PyTorch 1.8. Later ones move, and are counted
// from that of a boolean.
constexpr uint32_t kTensorTag = 1;
constexpr uint32_t kDoubleTag = 3;
constexpr uint32_t kComplexTag = 4;
constexpr uint32_t kIntegerTag = 5;
constexpr uint32_t kStringAfterBool = 2;

constexpr size_t kLongestString = 1 << 20;

}  // namespace

Boxed Abi::unbox(const IValue& value) const {
  // Lists, strings and complex numbers keep their contents just after the same base class.
  const uint64_t contents = value.payload + offsets_.list;
  if (value.tag == kNoneTag) return nullptr;
  if (value.tag == tensor_tag_) {
    TensorImpl* const tensor = tensor_in(value);
    return tensor ? Boxed(tensor) : Boxed(nullptr);
  }
  if (value.tag == bool_tag_) return static_cast<uint8_t>(value.payload) != 0;
  if (value.tag == list_tag_) {
    const auto ends = safe_read<std::array<const IValue*, 2>>(contents);
    return ends ? Boxed(std::span(ends->front(), ends->back())) : Boxed();
  }
  if (tensor_tag_ != kTensorTag) return {};
  if (value.tag == kDoubleTag) return std::bit_cast<double>(value.payload);
  if (value.tag == kIntegerTag) return static_cast<int64_t>(value.payload);
  if (value.tag == kComplexTag) {
    constexpr uint64_t kAlignment = 2 * sizeof(double);
    const auto parts =
        safe_read<std::array<double, 2>>((contents + kAlignment - 1) / kAlignment * kAlignment);
    return parts ? Boxed(*parts) : Boxed();
  }
  if (value.tag != bool_tag_ + kStringAfterBool) return {};
  const auto string = safe_read<std::array<uint64_t, 2>>(contents);
  if (!string || string->back() > kLongestString) return {};
  std::string text(string->back(), '\0');
  return safe_read(string->front(), text.data(), text.size()) ? Boxed(std::move(text)) : Boxed();
}

std::optional<PlainTensor> Abi::plain(TensorImpl* tensor) const {
  if (*reinterpret_cast<const void* const*>(tensor) != plain_vtable_) return std::nullopt;
  // The accessors fail noisily on a tensor that has no memory.
  const std::optional<Layout> layout = storage_of(tensor) != 0 ? layout_of(tensor) : layout_if_empty(tensor);
  if (!layout || (layout->device != kCpuDevice && layout->device != kCudaDevice)) return std::nullopt;
  PlainTensor plain{
      .sizes = layout->sizes, .strides = layout->strides, .is_on_host = layout->device == kCpuDevice};
  calls_.get_dtype(&tensor, &plain.dtype);
  plain.element_bytes = static_cast<int64_t>(calls_.element_size(plain.dtype));
  plain.address = layout->storage + layout->offset * plain.element_bytes;
  plain.is_conjugate = calls_.is_conj && calls_.is_conj(&tensor);
  plain.is_negated = calls_.is_neg && calls_.is_neg(&tensor);
  return plain;
}

std::optional<Abi::Layout> Abi::layout_if_empty(TensorImpl* tensor) const {
  if (offsets_.extent == 0) return std::nullopt;
  Extent extent;
  std::memcpy(static_cast<void*>(&extent), reinterpret_cast<const std::byte*>(tensor) + offsets_.extent,
              sizeof extent);
  const bool is_real = extent.device == kCpuDevice || extent.device == kCudaDevice;
  return extent.numel == 0 && is_real ? layout_of(tensor) : std::nullopt;
}

bool Abi::is_wrapped_number(TensorImpl* tensor) const {
  // Promotion keeps a type for such numbers apart, and any type wins over a boolean.
  constexpr int8_t kBool = 11;
  const PromotedTypes before{kBool, kBool, kBool};
  return calls_.promote && calls_.promote(&tensor, before).of_numbers != kBool;
}

}  // namespace nanwatch::torch
