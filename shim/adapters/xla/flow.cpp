#include "adapters/xla/flow.h"

#include <ranges>
#include <unordered_set>

#include "adapters/arithmetic.h"

namespace nanwatch::xla {
namespace {

// Integers and predicates cut both of the first two off: an accuracy is no loss, and a count no weight.
struct Flow {
  bool follows_floats = false;
  bool follows_gradient = false;
  Origin::Pass last_pass = Origin::Pass::plain;

  void take_in(const Flow& operand) {
    follows_floats |= operand.follows_floats;
    follows_gradient |= operand.follows_gradient;
  }
};

std::vector<const Listed*> unfused_in_order(const Listing& listing) {
  const std::vector<bool> is_unfused = unfused_in(listing);
  std::vector<const Listed*> unfused;
  for (size_t at = 0; at < is_unfused.size(); ++at) {
    if (is_unfused[at]) unfused.push_back(&listing.all()[at]);
  }
  return listing.in_order_of_use(unfused);
}

// The entry's root is the last that nothing uses and nothing calls. If its text was cut off, its operands are
// left with no user, and stand in for it.
std::vector<const Listed*> ends_among(std::span<const Listed* const> order, const Listing& listing,
                                      bool& is_root) {
  std::unordered_set<std::string_view> used;
  for (const Listed& listed : listing.all()) {
    used.insert(listed.roots.begin(), listed.roots.end());
    if (listed.instruction)
      used.insert(listed.instruction->operands.begin(), listed.instruction->operands.end());
  }
  is_root = std::ranges::none_of(
      listing.all(), [&](const Listed& listed) { return listed.is_cut && !used.contains(listed.name); });
  std::vector<const Listed*> ends;
  for (const Listed* listed : order) {
    const Instruction& instruction = *listed->instruction;
    if (used.contains(listed->name) || instruction.opcode == "parameter") continue;
    if (!is_root || ends.empty()) {
      ends.push_back(listed);
    } else if (instruction.results.size() >= ends.front()->instruction->results.size()) {
      ends.front() = listed;
    }
  }
  return ends;
}

std::vector<Flow> flows_through(const Fusion& fusion, std::span<const Flow> operands) {
  const Body& body = fusion.body();
  std::vector<Flow> flows;
  for (const Node& node : body.nodes) {
    Flow flow = node.operation == Operation::parameter ? operands[node.number] : Flow{};
    for (const int operand : node.operands) flow.take_in(flows[operand]);
    if (!node.operands.empty()) flow.last_pass = flows[node.operands.front()].last_pass;
    if (node.origin >= 0) flow.last_pass = body.origins[node.origin].pass;
    flow.follows_gradient |= flow.last_pass == Origin::Pass::gradient && flow.follows_floats;
    flows.push_back(node.dtype ? flow : Flow{});
  }
  std::vector<Flow> outputs;
  outputs.reserve(body.outputs.size());
  for (const int output : body.outputs) outputs.push_back(flows[output]);
  return outputs;
}

class FlowTracer {
 public:
  FlowTracer(const Listing& listing, const ThunkFinder& thunk_of) : listing_(listing), thunk_of_(thunk_of) {}

  void trace(const Listed& listed) {
    std::vector<Flow> flows = flows_from(listed);
    flows.resize(listed.instruction->results.size());
    flows_[&listed] = std::move(flows);
  }

  const std::vector<Flow>& of(const Listed* listed) { return flows_[listed]; }

 private:
  std::vector<Flow> flows_from(const Listed& listed) {
    const Instruction& instruction = *listed.instruction;
    std::vector<Flow> operands;
    for (const std::string& name : instruction.operands) {
      const Listed* const operand = listing_.find(name);
      const std::vector<Flow>& leaves = of(operand);
      for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
        const bool is_picked = operand->instruction->results[leaf].element == instruction.index;
        if (is_picked || instruction.opcode != "get-tuple-element") operands.push_back(leaves[leaf]);
      }
    }
    if (is_one_of(instruction.opcode, {"tuple", "get-tuple-element", "bitcast", "copy", "opt-barrier"}))
      return operands;
    const Thunk* const thunk = thunk_of_(listed);
    if (thunk && thunk->fusion && operands.size() == thunk->operands.size())
      return flows_through(*thunk->fusion, operands);

    Flow flow{.follows_floats = instruction.opcode == "parameter"};
    for (const Flow& operand : operands) flow.take_in(operand);
    if (thunk) flow.last_pass = thunk->origin.pass;
    flow.follows_gradient |= flow.last_pass == Origin::Pass::gradient || listed.calls_gradient;
    std::vector<Flow> flows;
    flows.reserve(instruction.results.size());
    for (const Array& result : instruction.results) flows.push_back(result.holds_floats ? flow : Flow{});
    return flows;
  }

  const Listing& listing_;
  const ThunkFinder& thunk_of_;
  std::unordered_map<const Listed*, std::vector<Flow>> flows_;
};

}  // namespace

std::vector<bool> unfused_in(const Listing& listing) {
  std::unordered_set<std::string_view> fused;
  for (const Listed& listed : listing.all()) {
    for (const Instruction& member : listed.body) fused.insert(member.name);
  }
  std::vector<bool> is_unfused;
  for (const Listed& listed : listing.all()) is_unfused.push_back(!fused.contains(listed.name));
  return is_unfused;
}

Training part_in_training(const Listing& listing, Origins& origins, const ThunkFinder& thunk_of) {
  Training training;
  for (const Listed& listed : listing.all()) {
    if (!listed.instruction) continue;
    training.has_gradient |= mentions_gradient(listed.instruction->op_name);
    // Inside differentiated code, as in logsumexp, it is only arithmetic.
    training.tests_for_overflow |= primitive_of(*listed.instruction) == "is_finite" &&
                                   origins.of(*listed.instruction).pass == Origin::Pass::plain;
  }
  if (!training.has_gradient) return training;

  const std::vector<const Listed*> order = unfused_in_order(listing);
  FlowTracer tracer(listing, thunk_of);
  for (const Listed* listed : order) tracer.trace(*listed);
  for (const Listed* end : ends_among(order, listing, training.is_in_order)) {
    const std::vector<Flow>& flows = tracer.of(end);
    for (size_t number = 0; number < flows.size(); ++number) {
      const Flow& flow = flows[number];
      const Array& array = end->instruction->results[number];
      training.has_update |= flow.follows_gradient && flow.last_pass == Origin::Pass::plain;
      const bool may_be_loss = flow.follows_floats && !flow.follows_gradient &&
                               flow.last_pass == Origin::Pass::differentiated && array.numel() == 1;
      training.results.push_back({array, flow.follows_gradient, may_be_loss});
    }
  }
  return training;
}

Roles Training::roles_of(std::span<const Array> returned) const {
  Roles roles{.follows_gradient = std::vector<bool>(returned.size())};
  if (is_in_order && results.size() != returned.size()) return roles;
  std::vector<size_t> losses;
  for (size_t number = 0; number < returned.size(); ++number) {
    const auto holds = [&](bool Result::* property) {
      if (is_in_order) return results[number].*property;
      auto alike = results | std::views::filter([&](const Result& each) {
                     return each.array.has_type_and_shape_of(returned[number]);
                   });
      return !alike.empty() && std::ranges::all_of(alike, property);
    };
    roles.follows_gradient[number] = holds(&Result::follows_gradient);
    if (holds(&Result::may_be_loss)) losses.push_back(number);
  }
  if (losses.size() == 1) roles.loss = losses.front();
  return roles;
}

}  // namespace nanwatch::xla
