#include "adapters/xla/fusion.h"

#include <algorithm>

#include "adapters/arithmetic.h"
#include "lineage/risk.h"

namespace nanwatch::xla {
namespace {

// What is certain comes before all that is only possible, and a NaN before the Inf that might lead to one.
constexpr int kCertainNan = 30, kCertainInf = 20;
// Beneath this lie the overflows that wide ranges always allow.
constexpr int kTellingScore = 4;

bool is_overflow(Reason reason) {
  return reason == Reason::overflow || reason == Reason::exp_overflow;
}

}  // namespace

Fusion::Fusion(Body body, std::span<const Array> results) : body_(std::move(body)) {
  for (size_t output = 0; output < results.size(); ++output) {
    if (results[output].at(0)) scanned_outputs_.push_back(body_.outputs[output]);
  }
}

std::vector<Fusion::Path> Fusion::paths_to(int node) const {
  std::vector<Path> paths(body_.nodes.size(), Path::none);
  paths[node] = Path::open;
  for (int at = node; at >= 0; --at) {
    const Node& user = body_.nodes[at];
    if (user.is_predicate) continue;
    const Path path =
        user.operation == Operation::select ? std::min(paths[at], Path::through_select) : paths[at];
    for (const int operand : user.operands) paths[operand] = std::max(paths[operand], path);
  }
  return paths;
}

const Node& Fusion::maker_of(int output) const {
  const Node* node = &body_.nodes[body_.outputs[output]];
  while (node->origin < 0 && !node->operands.empty()) node = &body_.nodes[node->operands.front()];
  return *node;
}

std::vector<Kinds> Fusion::constants() const {
  const std::vector<Outcome> outcomes = evaluate(body_.nodes, bounds_of_inputs({}));
  std::vector<Kinds> kinds;
  kinds.reserve(body_.outputs.size());
  for (const int output : body_.outputs) kinds.push_back(outcomes[output].bounds.held);
  return kinds;
}

bool Fusion::divides_by(int operand) const {
  using enum Operation;
  return std::ranges::any_of(body_.nodes, [&](const Node& node) {
    if ((node.operation != divide && node.operation != rsqrt) || node.operands.empty()) return false;
    // Past what keeps an Inf, as in rsqrt(sum / n + epsilon).
    const Node* divisor = &body_.nodes[node.operands.back()];
    const auto is_on_the_way = [](Operation each) {
      return each == move || each == convert || each == sqrt || each == add || each == multiply;
    };
    while (is_on_the_way(divisor->operation) && !divisor->operands.empty())
      divisor = &body_.nodes[divisor->operands.front()];
    return divisor->operation == Operation::parameter && divisor->number == operand;
  });
}

std::vector<Origin> Fusion::likeliest_first() const {
  std::vector<Origin> origins;
  const std::vector<Path> all(body_.nodes.size(), Path::open);
  for (const Suspect& suspect : suspects(bounds_of_inputs({}), all, true))
    origins.push_back(body_.origins[body_.nodes[suspect.node].origin]);
  return origins;
}

void Fusion::select(Selection& selection, std::string_view kernel) const {
  if (selection.is_empty() || !matches_.lock()->empty()) return;
  std::vector<Selection::Match> matches;
  for (const Origin& origin : body_.origins) {
    WorkSite site{.kernel = kernel};
    origin.apply_to(site);
    matches.push_back(selection.match(site));
  }
  *matches_.lock() = std::move(matches);
}

void Fusion::narrow_down(const Work& work, Birth& birth) const {
  const std::vector<Suspect> ranked = suspects(
      bounds_of_inputs(work.inputs), paths_to(scanned_outputs_[birth.output_number]), birth.kinds.nan);
  if (ranked.empty()) return;
  const Suspect& first = ranked.front();
  const int blamed = origin_to_blame(first);
  std::vector<Origin> origins{body_.origins[blamed]};
  for (const Suspect& suspect : ranked) origins.push_back(body_.origins[body_.nodes[suspect.node].origin]);
  origins.front().apply_to(birth.site);
  if (birth.site.sources != 0) birth.site.sources = sources_of(origins);

  // A reason is given only where nothing else could be it.
  const auto rivals_it = [&](const Suspect& other) {
    return other.score >= std::min(first.score, kTellingScore) && other.risk.reason != first.risk.reason;
  };
  const bool is_clear = first.score >= kCertainInf || std::ranges::none_of(ranked, rivals_it);
  const bool is_of_another_type =
      is_overflow(first.risk.reason) && body_.nodes[first.node].dtype != birth.output.view.dtype;
  birth.reason = is_clear && !is_of_another_type ? first.risk.reason : Reason::unknown;

  const auto matches = matches_.lock();
  if (matches->empty()) return;
  Selection::Match match = (*matches)[blamed];
  match.merge({birth.site.is_in_checked_range, birth.site.is_in_skipped_range});
  birth.site.left_out = match.is_left_out();
}

int Fusion::risk_of(const Work& work, int output_number, bool is_nan) const {
  const std::vector<Suspect> ranked =
      suspects(bounds_of_inputs(work.inputs), paths_to(scanned_outputs_[output_number]), is_nan);
  const int score = ranked.empty() ? 0 : ranked.front().score;
  // Its bounds are too rough to clear it.
  return score >= kCertainInf ? Risks::kBorneOut : std::max(score, 1);
}

// The inputs are the parameters that hold floats, unless some could not be read.
std::vector<Bounds> Fusion::bounds_of_inputs(std::span<const Input> inputs) const {
  const auto is_scanned = [](const Array& array) { return array.at(0).has_value(); };
  const bool are_all_there = std::ranges::count_if(body_.parameters, is_scanned) == std::ssize(inputs);
  std::vector<Bounds> bounds;
  auto input = inputs.begin();
  for (const Array& parameter : body_.parameters) {
    Bounds& added = bounds.emplace_back(Bounds::anything(parameter.dtype));
    if (!are_all_there || !is_scanned(parameter)) continue;
    if (const std::optional<Stats>& stats = input->version->stats)
      added = Bounds::of_scan(*stats, input->view.dtype);
    ++input;
  }
  return bounds;
}

std::vector<Fusion::Suspect> Fusion::suspects(std::span<const Bounds> inputs, std::span<const Path> paths,
                                              bool is_nan) const {
  const std::vector<Outcome> outcomes = evaluate(body_.nodes, inputs);
  std::vector<Suspect> ranked;
  for (int at = 0; at < std::ssize(body_.nodes); ++at) {
    const int origin = body_.nodes[at].origin;
    if (origin < 0 || paths[at] == Path::none) continue;
    const auto suspect_for = [&](const Risk& risk, int if_certain) {
      // The program may well be guarding against this very thing.
      if (paths[at] == Path::through_select)
        return Suspect{at, risk.is_certain ? risk.weight - 1 : (risk.weight + 1) / 2, risk};
      return Suspect{at, risk.is_certain && risk.weight > 0 ? if_certain : risk.weight, risk};
    };
    // These overflow inside, and do not show it.
    const bool is_safe = is_one_of(body_.origins[origin].op, {"logistic", "Sigmoid"});
    const Suspect inf = is_safe ? Suspect{at} : suspect_for(outcomes[at].inf, kCertainInf);
    const Suspect nan = is_safe || !is_nan ? Suspect{at} : suspect_for(outcomes[at].nan, kCertainNan);
    ranked.push_back(nan.score >= inf.score ? nan : inf);
  }
  // Of equals, the earliest is the cause. If nothing can be, the last stands for the fusion.
  std::ranges::sort(ranked, {}, [](const Suspect& suspect) {
    return std::pair(-suspect.score, suspect.score > 0 ? suspect.node : -suspect.node);
  });
  return ranked;
}

// XLA turns x / sqrt(y) into x * rsqrt(y), which moves the division by zero to the line of the root.
int Fusion::origin_to_blame(const Suspect& suspect) const {
  const Node& node = body_.nodes[suspect.node];
  if (node.operation != Operation::rsqrt || suspect.risk.reason != Reason::division_by_zero)
    return node.origin;
  for (const Node& user : body_.nodes) {
    if (user.operation == Operation::multiply && std::ranges::count(user.operands, suspect.node) > 0 &&
        is_one_of(body_.origins[node.origin].op, {"sqrt", "Sqrt"}) && user.origin >= 0) {
      return user.origin;
    }
  }
  return node.origin;
}

SourcesId sources_of(std::span<const Origin> origins) {
  std::vector<StackId> stacks;
  for (const Origin& origin : origins) {
    if (origin.stack != 0 && std::ranges::find(stacks, origin.stack) == stacks.end())
      stacks.push_back(origin.stack);
  }
  return intern_sources(stacks);
}

}  // namespace nanwatch::xla
