// Math functions are inlined, so a special case such as logf(0) = -Inf looks like a mask: a select between
// a literal and a value. It is told apart by its condition, which tests only the arguments of the
// approximation that computes the other value.
#include "outputs/fills.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace nanwatch::outputs {
namespace {

constexpr int kMaxTestDepth = 16;
constexpr size_t kMaxFills = 64;
constexpr size_t kMaxTests = 6;
constexpr int kMaxPaths = 3;  // to one node; the last stands for all the others, and so has no tests

struct Path {
  NodeId id = kNoNode;
  DType dtype = DType::f32;
  bool negated = false;
  NodeId choice = kNoNode;  // the innermost select on the way
  bool when = true;
  bool is_same_round = true;  // the path stays in one loop iteration and one thread
  std::vector<std::pair<NodeId, bool>> tests;
};

class Search {
 public:
  Search(const Trace& trace, const ValueTypes& types, NodeId stored, int64_t& budget,
         std::vector<Fill>& fills)
      : trace_(trace), graph_(trace.graph), types_(types), stored_(stored), budget_(budget), fills_(fills) {}

  void run(DType dtype) {
    pending_.push_back({stored_, dtype});
    while (!pending_.empty() && --budget_ > 0) {
      Path path = std::move(pending_.back());
      pending_.pop_back();
      follow(std::move(path));
    }
  }

 private:
  NodeId unhinted(NodeId id) const {
    while (graph_[id].op == Op::hint) id = graph_[id].a;
    return id;
  }

  // Visits a value and all that it is made of, until `visit` returns false for a node.
  template <typename Visit>
  void walk(NodeId start, std::unordered_set<NodeId>& seen, const Visit& visit) {
    std::vector<NodeId> pending{start};
    while (!pending.empty() && --budget_ > 0) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (id == kNoNode || !seen.insert(id).second || !visit(id)) continue;
      const Node node = graph_[id];
      pending.insert(pending.end(), {node.op == Op::select ? kNoNode : node.a, node.b, node.c});
    }
  }

  bool is_approximation(NodeId id) const {
    const Node node = graph_[id];
    if (node.op == Op::approximate || (types_.makeup(id).made == kFloatBits && node.width > 1)) return true;
    const auto is_fma = [&](NodeId operand) { return graph_[unhinted(operand)].op == Op::multiply_add; };
    return node.op == Op::multiply_add && graph_.constant_of(unhinted(node.c)) &&
           (is_fma(node.a) || is_fma(node.b));
  }

  const std::unordered_set<NodeId>& approximated() {
    if (approximated_) return *approximated_;
    approximated_.emplace();
    std::unordered_set<NodeId> seen;
    walk(stored_, seen, [&](NodeId id) {
      if (!is_approximation(id)) return true;
      walk(id, *approximated_, [](NodeId) { return true; });
      return false;
    });
    return *approximated_;
  }

  bool is_special_case(NodeId test, bool when, NodeId other_choice, int depth) {
    const Node node = graph_[test];
    if (--budget_ < 0) return true;
    if (depth < kMaxTestDepth && node.op == Op::bit_xor && graph_.constant_of(node.b)) {
      return is_special_case(node.a, !when, other_choice, depth + 1);
    }
    if (depth < kMaxTestDepth && (node.op == Op::bit_and || node.op == Op::bit_or)) {
      const bool a = is_special_case(node.a, when, other_choice, depth + 1);
      const bool b = is_special_case(node.b, when, other_choice, depth + 1);
      return (node.op == Op::bit_and) == when ? a || b : a && b;
    }
    if (node.op == Op::compute && node.a != kNoNode) {
      if (unhinted(node.a) == unhinted(node.b)) return true;  // passes on a NaN
      if (unhinted(node.a) == other_choice && !graph_.constant_of(other_choice)) return false;
    }
    const auto& arguments = approximated();
    bool tests_only_arguments = !arguments.empty();
    std::unordered_set<NodeId> seen;
    walk(test, seen, [&](NodeId id) {
      const Node part = graph_[id];
      if (arguments.contains(id)) return false;
      const bool is_input = part.a == kNoNode && part.op != Op::constant && part.width > 1;
      tests_only_arguments = tests_only_arguments && !is_input;
      return tests_only_arguments;
    });
    return tests_only_arguments;
  }

  // No math function gives -Inf for a whole side of zero, but `x > 0 ? log(x) : -INFINITY` does.
  bool tests_the_sign(NodeId test) const {
    while (graph_[test].op == Op::bit_xor && graph_.constant_of(graph_[test].b)) test = graph_[test].a;
    const Node node = graph_[test];
    return node.op == Op::compute && node.bits == 1 && graph_.constant_of(unhinted(node.b)) == 0;
  }

  void add(const Path& path, Fill fill) {
    const Node choice = graph_[path.choice];
    const bool is_guard = fill.literal == FloatClass::negative_infinity && tests_the_sign(choice.a);
    if (path.choice != kNoNode && !is_guard &&
        is_special_case(choice.a, path.when, unhinted(path.when ? choice.c : choice.b), 0)) {
      return;
    }
    fill.dtype = path.dtype;
    fill.negated = path.negated;
    fill.tests = path.tests;
    if (budget_ > 0 && fills_.size() < kMaxFills && std::ranges::count(fills_, fill) == 0)
      fills_.push_back(fill);
  }

  void add_elements(const Path& path, const Node& node) {
    const int bits = 8 * info(path.dtype).bytes;
    for (int first = 0; first + bits <= std::min<int>(node.width, 64); first += bits) {
      if (node.op == Op::parameter) {
        add(path, {.offset = static_cast<uint32_t>(node.bits + first / 8)});
      } else if (const auto found = classify_float(node.bits >> first, path.dtype);
                 found != FloatClass::finite) {
        add(path, {.literal = found});
      }
    }
  }

  void go(Path path, NodeId id) {
    path.id = id;
    if (id != kNoNode) pending_.push_back(std::move(path));
  }

  void choose(Path path, NodeId test, bool when, NodeId chosen) {
    path.choice = path.id;
    path.when = when;
    if (path.is_same_round && path.tests.size() < kMaxTests) path.tests.emplace_back(test, when);
    go(std::move(path), chosen);
  }

  // Where there is no instruction for it, a float is narrowed by arithmetic on its bits.
  void follow_narrowing(const Path& path, const Node& node) {
    if (info(path.dtype).bytes >= 4) return;
    for (const NodeId operand : {node.a, node.b}) {
      const Makeup makeup = types_.makeup(operand);
      Path wider = path;
      wider.dtype = DType::f32;
      wider.choice = kNoNode;
      if (makeup.floats() == kF32) go(std::move(wider), operand);
      if (makeup.made == kFloatBits) go(path, operand);
    }
  }

  void follow(Path path) {
    const Node node = graph_[path.id];
    if (node.op == Op::constant || node.op == Op::parameter) return add_elements(path, node);
    if (node.op == Op::hint) return go(path, node.a);
    const int visit = ++visits_[path.id];
    if (visit > kMaxPaths) return;
    if (visit == kMaxPaths) path.tests.clear();
    switch (node.op) {
      case Op::select:
        choose(path, node.a, true, node.b);
        return choose(path, node.a, false, node.c);
      case Op::pool:
        path.is_same_round = false;
        for (const NodeId value : trace_.pools[node.bits]) go(path, value);
        budget_ -= trace_.pools[node.bits].size();
        return;
      case Op::phi:
      case Op::blend:
        path.is_same_round = false;
        break;
      case Op::convert:
        path.dtype = *only_float(node.bits);
        break;
      case Op::negate:
        path.negated = !path.negated;
        break;
      default:
        if (types_.makeup(path.id).made == kFloatBits) return follow_narrowing(path, node);
        if (node.op != Op::extend && node.op != Op::extract && node.op != Op::pack && node.op != Op::shuffle)
          return;
    }
    go(path, node.a);
    go(path, node.b);
  }

  const Trace& trace_;
  const Graph& graph_;
  const ValueTypes& types_;
  NodeId stored_;
  int64_t& budget_;
  std::vector<Fill>& fills_;
  std::vector<Path> pending_;
  std::unordered_map<NodeId, int> visits_;
  std::optional<std::unordered_set<NodeId>> approximated_;
};

}  // namespace

std::vector<Fill> find_fills(const Trace& trace, const ValueTypes& types, NodeId stored, DType dtype,
                             int64_t& budget) {
  std::vector<Fill> fills;
  Search(trace, types, stored, budget, fills).run(component_of(dtype));
  return fills;
}

}  // namespace nanwatch::outputs
