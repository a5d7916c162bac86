// cuDNN does not give a plan's tensors or a pack's pointers back, so they are noted as they are set, and
// handed on from tensor to operation to graph to engine to plan.
#include <algorithm>
#include <memory>
#include <unordered_map>

#include "adapters/cudnn/cudnn.h"
#include "adapters/library_types.h"
#include "base/guarded.h"

namespace nanwatch {
namespace {

enum class TensorUse : uint8_t {
  read,
  written,
  statistic,
  saved,    // a mean or a deviation: written in training, read in inference
  ignored,  // scratch, and attention's statistics, which are -Inf for a masked row
};

struct Tensor {
  int64_t id = 0;
  LibraryTensor operand;
  bool is_in_memory = true;     // neither virtual nor passed by value
  bool is_plain = true;         // neither ragged, reordered nor vectorised
  bool is_unscannable = false;  // its format has a NaN, but no scan
  TensorUse use = TensorUse::read;
};
using Tensors = std::vector<Tensor>;

struct Descriptor {
  std::optional<Tensor> tensor;
  std::shared_ptr<const Tensors> used;
  bool is_inference = false;
  bool blends = false;  // its result is added to what was there
  std::vector<int64_t> ids;
  std::vector<const void*> pointers;
  bool overrides_shapes = false;
};

using Descriptors = std::unordered_map<const void*, Descriptor>;

Locked<Descriptors> lock_descriptors() {
  static auto* const all = new Guarded<Descriptors>;
  return all->lock();
}

TensorUse use_of(cudnnBackendAttributeName_t name) {
  switch (name) {
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW:
    case CUDNN_ATTR_OPERATION_POINTWISE_YDESC:
    case CUDNN_ATTR_OPERATION_POINTWISE_DXDESC:
    case CUDNN_ATTR_OPERATION_GENSTATS_SUMDESC:
    case CUDNN_ATTR_OPERATION_GENSTATS_SQSUMDESC:
    case CUDNN_ATTR_OPERATION_BN_FINALIZE_SAVED_MEAN_DESC:
    case CUDNN_ATTR_OPERATION_BN_FINALIZE_SAVED_INV_STD_DESC:
    case CUDNN_ATTR_OPERATION_BN_FINALIZE_EQ_SCALE_DESC:
    case CUDNN_ATTR_OPERATION_BN_FINALIZE_EQ_BIAS_DESC:
    case CUDNN_ATTR_OPERATION_MATMUL_CDESC:
    case CUDNN_ATTR_OPERATION_REDUCTION_YDESC:
    case CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DBN_SCALE_DESC:
    case CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DBN_BIAS_DESC:
    case CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_DY_SCALE_DESC:
    case CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_X_SCALE_DESC:
    case CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_BIAS:
    case CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC:
    case CUDNN_ATTR_OPERATION_RESAMPLE_FWD_IDXDESC:
    case CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC:
    case CUDNN_ATTR_OPERATION_CONCAT_OUTPUT_DESC:
    case CUDNN_ATTR_OPERATION_SIGNAL_YDESC:
    case CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_YDESC:
    case CUDNN_ATTR_OPERATION_NORM_FWD_YDESC:
    case CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC:
    case CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC:
    case CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC:
    case CUDNN_ATTR_OPERATION_RESHAPE_YDESC:
    case CUDNN_ATTR_OPERATION_RNG_YDESC:
    case CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_YDESC:
    case CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_YDESC:
    case CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_YDESC:
    case CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_SCALE_DESC:
    case CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_YDESC:
    case CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC:
    case CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC:
    case CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC:
    case CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC:
    case CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_OUTPUT_DESC:
      return TensorUse::written;
    case CUDNN_ATTR_OPERATION_BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC:
    case CUDNN_ATTR_OPERATION_BN_FINALIZE_UPDATED_RUNNING_VAR_DESC:
    case CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC:
    case CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC:
      return TensorUse::statistic;
    case CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC:
    case CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC:
      return TensorUse::saved;
    case CUDNN_ATTR_OPERATION_NORM_FWD_PEER_STAT_DESCS:
    case CUDNN_ATTR_OPERATION_NORM_BWD_PEER_STAT_DESCS:
    case CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC:
    case CUDNN_ATTR_OPERATION_SDPA_BWD_STATSDESC:
      return TensorUse::ignored;
    default:
      return TensorUse::read;
  }
}

template <class Element>
std::vector<Element> list_of(const void* elements, int64_t count) {
  const auto* const first = static_cast<const Element*>(elements);
  return std::vector<Element>(first, first + count);
}

template <class Element>
Element first_of(const void* elements) {
  return *static_cast<const Element*>(elements);
}

// False if the attribute is not a tensor's.
bool set_tensor_attribute(Descriptor& descriptor, cudnnBackendAttributeName_t name, int64_t count,
                          const void* elements) {
  Tensor tensor = descriptor.tensor.value_or(Tensor{});
  switch (name) {
    case CUDNN_ATTR_TENSOR_UNIQUE_ID:
      tensor.id = first_of<int64_t>(elements);
      break;
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
      tensor.operand.dtype = dtype_of(first_of<cudnnDataType_t>(elements));
      tensor.is_unscannable = first_of<cudnnDataType_t>(elements) == CUDNN_DATA_FP8_E8M0;
      break;
    case CUDNN_ATTR_TENSOR_DIMENSIONS:
      tensor.operand.sizes = list_of<int64_t>(elements, count);
      break;
    case CUDNN_ATTR_TENSOR_STRIDES:
      tensor.operand.strides = list_of<int64_t>(elements, count);
      break;
    case CUDNN_ATTR_TENSOR_IS_VIRTUAL:
    case CUDNN_ATTR_TENSOR_IS_BY_VALUE:
      tensor.is_in_memory &= !first_of<bool>(elements);
      break;
    case CUDNN_ATTR_TENSOR_VECTOR_COUNT:
      tensor.is_plain &= first_of<int64_t>(elements) == 1;
      break;
    case CUDNN_ATTR_TENSOR_REORDERING_MODE:
      tensor.is_plain &= first_of<cudnnBackendTensorReordering_t>(elements) == CUDNN_TENSOR_REORDERING_NONE;
      break;
    case CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC:
      tensor.is_plain = false;
      break;
    default:
      return false;
  }
  descriptor.tensor = std::move(tensor);
  return true;
}

void add_parts(const Descriptors& known, Descriptor& whole, cudnnBackendAttributeName_t name,
               const std::vector<const void*>& parts) {
  Tensors used = whole.used ? *whole.used : Tensors{};
  for (const void* handle : parts) {
    const auto found = known.find(handle);
    if (found == known.end()) continue;
    const Descriptor& part = found->second;
    if (part.tensor) used.emplace_back(*part.tensor).use = use_of(name);
    if (!part.used) continue;
    for (Tensor tensor : *part.used) {
      if (tensor.use == TensorUse::saved)
        tensor.use = part.is_inference ? TensorUse::read : TensorUse::written;
      used.push_back(tensor);
      if (part.blends && tensor.use == TensorUse::written)
        used.emplace_back(std::move(tensor)).use = TensorUse::read;
    }
  }
  if (!used.empty()) whole.used = std::make_shared<const Tensors>(std::move(used));
}

void describe(WorkScope& scope, const Tensors& used, const Descriptor& pack) {
  // Lengths, offsets and page tables can leave part of a result unwritten.
  const bool may_be_partial = std::ranges::any_of(used, [](const Tensor& tensor) {
    return tensor.use == TensorUse::read && tensor.is_in_memory && !tensor.operand.dtype;
  });
  for (const Tensor& tensor : used) {
    if (tensor.is_in_memory && tensor.is_unscannable && tensor.use == TensorUse::written)
      scope.note_gap(kWritesUnscannableFormat);
    if (!tensor.is_in_memory || !tensor.operand.dtype || tensor.use == TensorUse::ignored) continue;
    const size_t position = std::ranges::find(pack.ids, tensor.id) - pack.ids.begin();
    LibraryTensor operand = tensor.operand;
    if (position < std::min(pack.ids.size(), pack.pointers.size()) && tensor.is_plain &&
        !pack.overrides_shapes && operand.sizes.size() == operand.strides.size()) {
      operand.data = pack.pointers[position];
    }
    if (tensor.use == TensorUse::read) {
      scope.work().inputs_unknown |= !operand.data;
      add_input(scope, operand, {});
    } else if (!operand.data) {
      scope.note_gap(kWritesUnscannableLayout);
    } else if (may_be_partial) {
      add_partial_output(scope, operand);
    } else {
      add_output(
          scope, operand,
          tensor.use == TensorUse::statistic ? Output::State::running_statistics : Output::State::none);
    }
  }
}

}  // namespace

void on_set_attribute(Call& call, cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t name,
                      cudnnBackendAttributeType_t type, int64_t count, const void* elements) {
  call.mark_reported();  // callers try attributes in order to learn what is supported
  if (!call.forward() || !elements || count <= 0) return;
  const auto known = lock_descriptors();
  Descriptor& descriptor = (*known)[handle];
  if (set_tensor_attribute(descriptor, name, count, elements)) return;
  switch (name) {
    case CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS:
      descriptor.ids = list_of<int64_t>(elements, count);
      break;
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
      descriptor.pointers = list_of<const void*>(elements, count);
      break;
    case CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS:
      descriptor.overrides_shapes = true;
      break;
    case CUDNN_ATTR_OPERATION_NORM_FWD_PHASE:
      descriptor.is_inference = first_of<cudnnBackendNormFwdPhase_t>(elements) == CUDNN_NORM_FWD_INFERENCE;
      break;
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA:
      descriptor.blends = !is_zero(elements, type == CUDNN_TYPE_DOUBLE ? DType::f64 : DType::f32);
      break;
    default:
      if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
        add_parts(*known, descriptor, name, list_of<const void*>(elements, count));
  }
}

void on_get_attribute(Call& call, cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t name,
                      cudnnBackendAttributeType_t, int64_t room, int64_t* count, void* elements) {
  call.mark_reported();
  const bool hands_on = name == CUDNN_ATTR_ENGINEHEUR_RESULTS || name == CUDNN_ATTR_ENGINECFG_ENGINE ||
                        name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG;
  if (!hands_on || !call.forward() || !elements || room <= 0) return;
  const auto known = lock_descriptors();
  const std::shared_ptr<const Tensors> used = (*known)[handle].used;
  for (const void* filled :
       list_of<const void*>(elements, count ? std::clamp<int64_t>(*count, 0, room) : room))
    (*known)[filled].used = used;
}

void on_destroy_descriptor(Call&, cudnnBackendDescriptor_t handle) {
  lock_descriptors()->erase(handle);
}

void on_execute(Call& call, cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                cudnnBackendDescriptor_t variants) {
  std::optional<WorkScope> scope = begin_work(call, handle);
  if (!scope) return;
  {
    const auto known = lock_descriptors();
    const std::shared_ptr<const Tensors> used = (*known)[plan].used;
    if (used) describe(*scope, *used, (*known)[variants]);
    if (!used ||
        std::ranges::all_of(*used, [](const Tensor& tensor) { return tensor.use == TensorUse::read; }))
      scope->note_gap("what its plan writes is not known");
  }
  forward_library_call(call, {&*scope, 1});
}

}  // namespace nanwatch
