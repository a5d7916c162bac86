#include "adapters/xla/origins.h"

#include "adapters/arithmetic.h"
#include "adapters/graph_nodes.h"
#include "adapters/xla/source_locations.h"
#include "adapters/xla/text.h"

namespace nanwatch::xla {
namespace {

// XLA joins the names of instructions that it has merged with semicolons.
std::string_view full_name_of(const Instruction& instruction) {
  return before(instruction.op_name, ";");
}

// jit(step)/jvp(Dense_0) of jit(step)/jvp(Dense_0)/dot_general.
std::string_view path_of(const Instruction& instruction) {
  const std::string_view name = full_name_of(instruction);
  if (name.ends_with(')')) return name;
  const size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

// Dense_0 of transpose(jvp(Dense_0)).
std::string_view unwrapped(std::string_view part) {
  return before(part.substr(part.rfind('(') + 1), ")");
}

bool names_a_frame(const Listing& listing, const Listed& listed) {
  const std::string_view jitted = unwrapped(before(listed.instruction->op_name, "/"));
  return std::ranges::any_of(frames_of(listing.shared_frames(), listed.stack),
                             [&](const Frame& frame) { return frame.function == jitted; });
}

}  // namespace

void Origin::apply_to(WorkSite& site) const {
  site.op = op;
  site.scope = scope;
  if (site.forward_stack == 0) site.phase = phase;
  if (module != 0) site.module = module;
}

std::string_view primitive_of(const Instruction& instruction) {
  if (!instruction.op_type.empty()) return instruction.op_type;
  const std::string_view name = full_name_of(instruction);
  // Older versions put the primitive's parameters behind it.
  return name.ends_with(')') ? "" : before(name.substr(name.rfind('/') + 1), "[");
}

Origins::Origins(const Listing& listing) : listing_(listing) {
  std::string_view first_place;
  for (const Listed& listed : listing.all()) {
    if (!listed.instruction) continue;
    const Instruction& instruction = *listed.instruction;
    if (is_one_of(primitive_of(instruction), {"sqrt", "rsqrt"}))
      roots_taken_.emplace(instruction.frame_id, path_of(instruction));
    repeated_tails_.insert(repeated_tail_of(listed.stack));
    is_users_function_ |= !instruction.op_type.empty();
    if (is_users_function_ || listed.stack.empty()) continue;
    const std::string_view place = lines_of(listed.stack).back();
    if (first_place.empty()) first_place = place;
    is_users_function_ = place != first_place || names_a_frame(listing, listed);
  }
}

Origin Origins::of(const Instruction& instruction) {
  const std::string_view primitive = primitive_of(instruction);
  const std::string_view path = path_of(instruction);
  std::string_view fallback = instruction.target.empty() ? instruction.opcode : instruction.target;
  if (fallback == "__gpu$TopK") fallback = "top_k";
  Origin origin{intern(primitive.empty() ? fallback : primitive), nullptr, stack_of(instruction)};
  const bool says_no_more = !contains(path, "/") && unwrapped(path) == primitive;
  if (!says_no_more) origin.scope = scope_of(path);

  if (mentions_gradient(path)) {
    origin.pass = Origin::Pass::gradient;
    if (!contains(path, "rematted_computation")) origin.phase = Phase::backward;
  } else if (contains(path, "jvp(")) {
    origin.pass = Origin::Pass::differentiated;
    // JAX works out a root's slope beside the root itself, under the same expression.
    const bool is_slope = primitive == "div" && instruction.frame_id != 0 &&
                          roots_taken_.contains({instruction.frame_id, path});
    if (is_slope) origin.phase = Phase::backward;
  }
  // TensorFlow's metadata has one frame, which lies in TensorFlow.
  if (const std::optional<NodeSource> node = source_of_graph_node(full_name_of(instruction))) {
    origin.stack = node->stack;
    origin.module = node->module;
    origin.phase = node->phase;
    if (node->scaler_part == Traits::ScalerPart::checks_gradients) origin.scaler = node->scaler;
  }
  return origin;
}

// Reports show the whole path. Around it lie its parts, for --check and --skip.
const Scope* Origins::scope_of(std::string_view path) {
  const auto [entry, is_new] = scopes_.try_emplace(path);
  if (!is_new || path.empty()) return entry->second;
  const Scope* scope = nullptr;
  for (const std::string_view part : split_outside_brackets(path, '/')) {
    if (part != path) scope = Scope::inside(scope, intern(part));
    if (unwrapped(part) != part) scope = Scope::inside(scope, intern(unwrapped(part)));
  }
  return entry->second = Scope::inside(scope, intern(path), true);
}

StackId Origins::stack_of(const Instruction& instruction) {
  const Listed* const listed = is_users_function_ ? listing_.find(instruction.name) : nullptr;
  if (!listed || instruction.op_name.empty() || !instruction.op_type.empty()) return 0;
  // With no frames of its own, either it has only those that all share, or it has none.
  if (listed->stack.empty() && instruction.frame_id == 0) return 0;
  const auto [entry, is_new] = stacks_.try_emplace(listed->stack);
  if (is_new)
    entry->second = intern_python_stack(
        frames_of(listing_.shared_frames(), without_tail(listed->stack, repeated_tails_)));
  return entry->second;
}

}  // namespace nanwatch::xla
