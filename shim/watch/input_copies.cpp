#include "watch/input_copies.h"

#include <algorithm>

#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

constexpr uint64_t kLargestCopy = uint64_t{2} << 30;

void copy(Session& session, const Queue& queue, InputCopies::Copy& input) {
  const Range span = input.tensor.view.span();
  if (!input.bytes.empty() || span.bytes() > kLargestCopy) return;
  const Driver& driver = session.driver();
  const ContextScope current(driver, queue.context->handle);
  input.bytes.resize(span.bytes());
  if (driver.cuMemcpyDtoHAsync_fn(input.bytes.data(), span.begin, span.bytes(), queue.stream) !=
          CUDA_SUCCESS ||
      driver.cuStreamSynchronize_fn(queue.stream) != CUDA_SUCCESS) {
    input.bytes = {};
  }
}

bool has_born(const Output& output) {
  return std::ranges::any_of(output.version->taints,
                             [](const Taint& taint) { return taint.hops == 0 && !taint.birth->is_mask(); });
}

}  // namespace

void copy_doomed_inputs(Session& session, const Queue& queue, Work& work) {
  work.input_copies = std::make_shared<InputCopies>();
  for (const Input& input : work.inputs) {
    InputCopies::Copy& kept =
        work.input_copies->inputs.emplace_back(InputCopies::Copy{{input.name, input.view, input.shape}});
    const auto overlaps = [&](const Output& output) {
      return output.view.span().overlaps(input.view.span());
    };
    if (input.is_overwritten || std::ranges::any_of(work.outputs, overlaps)) copy(session, queue, kept);
  }
}

void copy_inputs_if_guilty(Session& session, const Queue& queue, Work& work) {
  const ContextScope current(session.driver(), queue.context->handle);
  if (session.driver().cuStreamSynchronize_fn(queue.stream) != CUDA_SUCCESS) return;
  {
    const std::lock_guard lock(session.mutex);
    collect_results(session, true);
    if (std::ranges::none_of(work.outputs, has_born)) return;
  }
  for (InputCopies::Copy& input : work.input_copies->inputs) copy(session, queue, input);
  work.input_copies->is_complete = true;
}

}  // namespace nanwatch
