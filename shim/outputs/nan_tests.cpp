#include "outputs/nan_tests.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nanwatch::outputs {
namespace {

bool is_positive_infinity(const Argument& argument) {
  return (argument.kind == Argument::Kind::f32 &&
          std::bit_cast<float>(static_cast<uint32_t>(argument.bits)) == INFINITY) ||
         (argument.kind == Argument::Kind::f64 && std::bit_cast<double>(argument.bits) == INFINITY);
}

bool is_a_test(const Step& step) {
  const ptx::Instruction& instruction = *step.source;
  if (instruction.opcode == "testp") return true;
  if (!instruction.opcode.starts_with("set") || step.arguments.size() < 3) return false;
  const Argument &left = step.arguments[1], &right = step.arguments[2];
  return std::ranges::count(instruction.modifiers, "nan") + std::ranges::count(instruction.modifiers, "num") >
             0 ||
         (left.kind == Argument::Kind::reg && right.kind == Argument::Kind::reg && left.id == right.id);
}

}  // namespace

bool tests_for_nan(const Program& program) {
  // nvcc compares the magnitude with Inf.
  bool takes_magnitude = false;
  bool has_infinity = false;
  for (const Step& step : program.steps) {
    if (!step.source) continue;
    if (is_a_test(step)) return true;
    takes_magnitude |= step.source->opcode == "abs";
    has_infinity |= std::ranges::any_of(step.arguments, is_positive_infinity);
  }
  return takes_magnitude && has_infinity;
}

}  // namespace nanwatch::outputs
