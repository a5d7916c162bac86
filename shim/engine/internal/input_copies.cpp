#include "engine/internal/input_copies.h"

#include <algorithm>

#include "device/driver_scopes.h"

namespace nanwatch {
namespace {

constexpr uint64_t kLargestCopy = uint64_t{2} << 30;

void copy(const Driver& driver, const StreamRef& stream, InputCopies::Copy& input) {
  const Range span = input.tensor.view.span();
  if (!input.bytes.empty() || span.bytes() > kLargestCopy) return;
  const ContextScope current(driver, stream.context_handle());
  input.bytes.resize(span.bytes());
  if (driver.cuMemcpyDtoHAsync_fn(input.bytes.data(), span.begin, span.bytes(), stream.handle()) !=
          CUDA_SUCCESS ||
      driver.cuStreamSynchronize_fn(stream.handle()) != CUDA_SUCCESS) {
    input.bytes = {};
  }
}

bool has_a_birth(const Output& output) {
  return std::ranges::any_of(output.version->taints,
                             [](const Taint& taint) { return taint.hops == 0 && !taint.birth->is_mask(); });
}

}  // namespace

void copy_overwritten_inputs(Tracker& tracker, const StreamRef& stream, Work& work) {
  work.input_copies = std::make_shared<InputCopies>();
  for (const Input& input : work.inputs) {
    InputCopies::Copy& kept =
        work.input_copies->inputs.emplace_back(InputCopies::Copy{{input.name, input.view, input.shape}});
    const auto overlaps = [&](const Output& output) {
      return output.view.span().overlaps(input.view.span());
    };
    if (input.is_overwritten || std::ranges::any_of(work.outputs, overlaps))
      copy(tracker.driver(), stream, kept);
  }
}

void copy_inputs_if_guilty(Tracker& tracker, const StreamRef& stream, Work& work) {
  const ContextScope current(tracker.driver(), stream.context_handle());
  if (tracker.driver().cuStreamSynchronize_fn(stream.handle()) != CUDA_SUCCESS) return;
  {
    const auto tables = tracker.lock();
    tables->collect_results(true);
    if (std::ranges::none_of(work.outputs, has_a_birth)) return;
  }
  for (InputCopies::Copy& input : work.input_copies->inputs) copy(tracker.driver(), stream, input);
  work.input_copies->is_complete = true;
}

}  // namespace nanwatch
