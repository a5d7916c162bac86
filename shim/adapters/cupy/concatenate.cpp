#include "adapters/cupy/concatenate.h"

#include "adapters/cupy/arguments.h"
#include "adapters/recent_uploads.h"

namespace nanwatch::cupy {
namespace {

// The parameters of the two kernels, without their indexer:
//   cupy_concatenate_same_size(pointers, elements in a run, output)
//   cupy_concatenate(pointers, axis, where each starts on that axis, the strides of each, output)
constexpr size_t kSameSizeOutput = 2;
constexpr size_t kGeneralOutput = 4;

class Joined {
 public:
  Joined(const DeclaredKernel& kernel, const KernelLaunch& launch) : kernel_(kernel), launch_(launch) {}

  // False if some of them cannot be told.
  bool add_to(std::vector<Input>& inputs) const {
    const size_t output = kernel_.operands.size() - 2;
    if ((output != kSameSizeOutput && output != kGeneralOutput) || !is_array(output)) return false;
    const std::span<const int64_t> pointers = table(0);
    const StridedArray whole = array_at(launch_, output, kernel_.operands[output]);
    if (pointers.empty() || !whole.dtype) return false;
    if (output == kGeneralOutput) return add_strided(pointers, whole, inputs);

    int64_t numel = 1;
    for (const int64_t size : whole.sizes) numel *= size;
    for (const int64_t pointer : pointers)
      inputs.push_back({.view = View::dense(pointer, *whole.dtype, numel / pointers.size())});
    return true;
  }

 private:
  bool add_strided(std::span<const int64_t> pointers, StridedArray part, std::vector<Input>& inputs) const {
    const auto axis = argument_as<uint32_t>(launch_, 1);
    const std::span<const int64_t> starts = table(2);
    const std::span<const int64_t> strides = table(3);
    std::vector<int64_t> sizes(part.sizes.begin(), part.sizes.end());
    if (axis >= sizes.size() || starts.size() != pointers.size() ||
        strides.size() != pointers.size() * sizes.size())
      return false;
    const int64_t length = sizes[axis];
    for (size_t number = 0; number < pointers.size(); ++number) {
      sizes[axis] = (number + 1 < starts.size() ? starts[number + 1] : length) - starts[number];
      if (sizes[axis] == 0) continue;
      part.data = pointers[number];
      part.sizes = sizes;
      part.strides = strides.subspan(number * sizes.size(), sizes.size());
      const std::optional<TensorView> tensor = part.tensor();
      if (!tensor) return false;
      inputs.push_back({.view = tensor->view, .shape = tensor->shape});
    }
    return true;
  }

  bool is_array(size_t position) const { return kernel_.operands[position].kind == Operand::Kind::array; }

  std::span<const int64_t> table(size_t position) const {
    if (!is_array(position)) return {};
    return words_uploaded_to(array_at(launch_, position, kernel_.operands[position]).span());
  }

  const DeclaredKernel& kernel_;
  const KernelLaunch& launch_;
};

}  // namespace

void add_concatenated(const DeclaredKernel& kernel, const KernelLaunch& launch, Work& work) {
  if (work.outputs.empty() || Joined(kernel, launch).add_to(work.inputs)) return;
  // Whatever it has copied, it has computed nothing.
  work.inputs_unknown = true;
  for (Output& output : work.outputs) output.constants = {true, true, true};
}

}  // namespace nanwatch::cupy
