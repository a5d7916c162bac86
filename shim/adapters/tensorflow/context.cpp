#include "adapters/tensorflow/context.h"

#include <atomic>

#include "base/safe_read.h"

namespace nanwatch::tensorflow {
namespace {

// A context has its status, a pointer to its parameters and an InlinedVector of its outputs, in that order.
// The parameters have the kernel and the device side by side.
constexpr size_t kWordsSearched = 12;
constexpr int kFirstReferenceType = 101;

constinit std::atomic<size_t> parameters_word = 0;
constinit std::atomic<uintptr_t> good_status = 0;

// tensorflow::TensorValue
struct OutputSlot {
  const void* mutex;
  const RawTensor* tensor;
};

// Eigen::StreamInterface, whose first method after its two destructors gives the stream.
struct EigenStream {
  struct Methods {
    const void* destructors[2];
    const CUstream* (*stream)(const EigenStream*);
  };
  const Methods* methods;
};

const uintptr_t* words_of(const OpKernelContext* context) {
  return reinterpret_cast<const uintptr_t*>(context);
}

bool holds_side_by_side(uintptr_t object, const void* first, const void* second) {
  using Pair = std::array<const void*, 2>;
  for (size_t word = 0; word < kWordsSearched; ++word) {
    if (safe_read<Pair>(object + word * sizeof(void*)) == Pair{first, second}) return true;
  }
  return false;
}

}  // namespace

bool Arguments::learn_layout(const void* device, const OpKernel* kernel, OpKernelContext* context) {
  const uintptr_t* const words = words_of(context);
  // The vector starts with twice its size, plus one if its elements are on the heap.
  const auto count_at = [&](size_t word) { return static_cast<int>(words[word + 1] / 2); };
  if (const size_t known = parameters_word) return count_at(known) == abi().TF_NumOutputs(context);
  for (size_t word = 1; word < kWordsSearched; ++word) {
    if (count_at(word) != abi().TF_NumOutputs(context) || words[word - 1] > 1 ||
        !holds_side_by_side(words[word], kernel, device))
      continue;
    good_status = words[word - 1];
    parameters_word = word;
    return true;
  }
  return false;
}

bool Arguments::has_failed() const {
  return words_of(context_)[parameters_word - 1] != good_status;
}

CUstream Arguments::stream() const {
  const auto* const eigen = *static_cast<const EigenStream* const*>(abi().eigen_gpu_device(context_));
  return *eigen->methods->stream(eigen);
}

const RawTensor* Arguments::input(int index) const {
  if (index >= input_count() || abi().TF_InputDatatype(context_, index) >= kFirstReferenceType)
    return nullptr;
  return abi().input(context_, index);
}

const RawTensor* Arguments::output(int index) const {
  if (index >= output_count()) return nullptr;
  const uintptr_t* const vector = words_of(context_) + parameters_word + 1;
  const uintptr_t slots = vector[0] % 2 ? vector[1] : reinterpret_cast<uintptr_t>(vector + 1);
  return reinterpret_cast<const OutputSlot*>(slots)[index].tensor;
}

bool Arguments::is_input_on_device(int index) const {
  return is_on_cpu_ || !abi().TF_IsHostMemoryInput(context_, index, scratch_status());
}

bool Arguments::is_output_on_device(int index) const {
  return is_on_cpu_ || !abi().TF_IsHostMemoryOutput(context_, index, scratch_status());
}

}  // namespace nanwatch::tensorflow
