#include "adapters/paddle/forward_lines.h"

#include "base/cache.h"

namespace nanwatch::paddle {
namespace {

constinit Cache<SourcesId, 1 << 13, 8> forward_lines;

uint64_t address_of(const Tensor& tensor) {
  return tensor.kind == Tensor::Kind::floats ? tensor.floats.view.address : tensor.block.begin;
}

uint64_t input_address(const Arguments& arguments, size_t number) {
  return number < arguments.inputs.size() ? address_of(arguments.inputs[number].tensor) : 0;
}

// The most telling first: one tensor can feed several operators of a kind, each with its own second operand.
std::array<uint64_t, 3> keys_for(const OperatorFacts& facts, const Arguments& arguments, uint64_t first) {
  Fingerprint alone;
  alone.add(facts.forward_name);
  alone.add(first);
  Fingerprint with_numbers = alone;
  with_numbers.add(arguments.numbers.size());
  for (const double number : arguments.numbers) with_numbers.add(std::bit_cast<uint64_t>(number));
  Fingerprint with_second = with_numbers;
  with_second.add(input_address(arguments, 1));
  return {with_second.value(), with_numbers.value(), alone.value()};
}

}  // namespace

void note_forward_line(const OperatorFacts& facts, const Arguments& arguments, SourcesId sources) {
  if (arguments.outputs.empty()) return;
  const uint64_t first = facts.is_differentiated_by_result
                             ? address_of(inspect(arguments.outputs.front().tensor))
                             : input_address(arguments, 0);
  if (first == 0) return;
  for (const uint64_t key : keys_for(facts, arguments, first)) forward_lines.store(key, sources);
}

SourcesId forward_line_of(const OperatorFacts& facts, const Arguments& arguments) {
  for (const uint64_t key : keys_for(facts, arguments, input_address(arguments, 0))) {
    if (const std::optional<SourcesId> sources = forward_lines.find(key)) return *sources;
  }
  return 0;
}

}  // namespace nanwatch::paddle
