#include "report/resolve.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "base/kernel_name.h"
#include "report/causes.h"
#include "report/inside_kernel.h"
#include "report/location.h"
#include "report/samples.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr size_t kCallersShown = 4;

LoggedTensor resolve_tensor(const TensorFacts& facts) {
  LoggedTensor tensor{
      .name = std::string(facts.name), .dtype = info(facts.view.dtype).name, .numel = facts.view.numel()};
  if (facts.shape.known)
    tensor.shape.emplace(facts.shape.sizes.begin(), facts.shape.sizes.begin() + facts.shape.rank);
  tensor.is_inferred = facts.is_inferred;
  if (const std::optional<Stats>& stats = facts.stats) {
    tensor.min = stats->min;
    tensor.max = stats->max;
    tensor.mean = stats->mean;
    if (stats->numel != tensor.numel) tensor.num_scanned = stats->numel;
    tensor.num_nan = stats->num_nan;
    tensor.num_inf = stats->num_inf();
    tensor.num_neg_inf = stats->num_neg_inf;
    tensor.num_zero = stats->num_zero;
  }
  return tensor;
}

// The user's frames beyond the innermost, which is the site.
std::vector<Frame> callers_in(std::span<const Frame> stack) {
  std::vector<Frame> users;
  for (const Frame& frame : stack) {
    if (frame.is_user && users.size() <= kCallersShown) users.push_back(frame);
  }
  if (!users.empty()) users.erase(users.begin());
  return users;
}

bool may_be_overflow(const Birth& birth) {
  return birth.kinds.inf() && (birth.reason == Reason::overflow || birth.reason == Reason::exp_overflow ||
                               birth.reason == Reason::unknown);
}

LoggedOperation operation_at(const WorkSite& site, const Location& location) {
  return {actor_of(site), std::string(site.node), location.frame, location.library_frame};
}

// A replay tells which of a generated kernel's lines it was. The ranges of its inputs only move one to the
// front.
Location locate_birth(const Birth& birth) {
  if (!birth.inside) return locate(birth.site);
  const InsideKernel& inside = *birth.inside;
  Location location = locate(inside.site);
  if (inside.replay && !inside.replay->sources.empty()) {
    if (!location.compiled_call && !birth.fused) location.compiled_call = location.frame;
    location.frame = inside.replay->sources.front();
    location.fused_with.assign(inside.replay->sources.begin() + 1, inside.replay->sources.end());
    return location;
  }
  const auto likeliest = std::ranges::find_if(location.fused_with, [&](const Frame& line) {
    return inside.likeliest_line && line.has_line_of(*inside.likeliest_line);
  });
  if (location.frame && likeliest != location.fused_with.end()) std::swap(*location.frame, *likeliest);
  return location;
}

// Each layer of a model may have the same one.
std::vector<LoggedOperation> resolve_suspects(const Birth& birth, const LoggedOperation& likeliest) {
  const auto text_of = [](const LoggedOperation& operation) {
    return op_and_line(operation) + (operation.library_site ? file_and_line(*operation.library_site) : "");
  };
  std::vector<LoggedOperation> others;
  std::set<std::string> named{text_of(likeliest)};
  for (const WorkSite& site : birth.other_suspects) {
    LoggedOperation other = resolve_operation(site);
    if (named.insert(text_of(other)).second) others.push_back(std::move(other));
  }
  return others;
}

LoggedEscape resolve_escape(const Escape& escape) {
  LoggedEscape logged{resolve_operation(escape.site)};
  logged.rule = escape.rule;
  logged.step = escape.site.step;
  logged.optimizer = escape.site.optimizer;
  if (escape.rule == Rule::state) logged.state = escape.state;
  logged.into_statistics = escape.state == Output::State::running_statistics;
  logged.is_refused = escape.is_refused;
  logged.scaler = escape.scaler;
  return logged;
}

}  // namespace

std::string actor_of(const WorkSite& site) {
  if (!site.op.empty()) return std::string(site.op);
  if (!site.range.empty()) return std::string(site.range);
  return short_kernel_name(site.kernel);
}

LoggedOperation resolve_operation(const WorkSite& site) {
  return operation_at(site, locate(site));
}

BirthEvent resolve_birth(const Birth& birth, int stack_height) {
  const WorkSite& site = birth.inside ? birth.inside->site : birth.site;
  Location location = locate_birth(birth);
  BirthEvent event{operation_at(site, location)};
  if (birth.inside) event.replay = birth.inside->replay;
  if (event.replay) event.kernel_site = event.replay->kernel_site();
  event.cause = birth.cause;
  event.phase = site.phase;
  event.step = site.step;
  event.launch = site.launch;
  event.device = site.device;
  event.is_nan = birth.kinds.nan;

  event.kernel = short_kernel_name(site.kernel);
  event.symbol = site.kernel;
  event.outer_op = outermost_operator(site);
  event.module = std::move(location.module);
  event.is_forward_line = location.is_forward_line;
  event.forward_site = std::move(location.forward_site);
  event.compiled_call = std::move(location.compiled_call);
  event.fused_with = std::move(location.fused_with);
  const std::vector<Frame>& stack =
      location.stack.python.empty() ? location.stack.native : location.stack.python;
  if (stack_height == 1) {
    event.callers = callers_in(stack);
  } else {
    event.stack.assign(stack.begin(), stack.begin() + std::min<ptrdiff_t>(stack_height, std::ssize(stack)));
  }

  event.output = resolve_tensor(birth.output);
  event.first_bad = birth.output.stats->first_bad;
  event.first_bad_index = birth.output.index_of(event.first_bad);
  if (!birth.seen_in) event.samples = bad_samples_of(birth);
  for (const TensorFacts& input : birth.inputs) event.inputs.push_back(resolve_tensor(input));

  // What a replay has seen inside a kernel replaces a guess from outside.
  if (!event.replay || !event.replay->origin || (!site.op.empty() && !birth.fused)) {
    event.likely_cause = likely_cause(birth);
    event.cure = known_cure(birth);
  } else {
    event.likely_cause = event.replay->origin->text;
  }
  if (birth.fed_by) event.source = resolve_operation(birth.fed_by->site);
  if (birth.seen_in) event.seen_in = resolve_operation(*birth.seen_in);
  event.other_suspects = resolve_suspects(birth, event);
  event.history = birth.history;
  event.may_be_overflow = may_be_overflow(birth);
  event.by_comparison = birth.by_comparison;
  event.inputs_unknown = birth.inputs_unknown;
  event.named_by_reader = birth.named_by_reader;
  return event;
}

FindingEvent resolve_finding(const Judgement& judgement, int stack_height) {
  const Finding& finding = judgement.finding;
  const Taint& taint = finding.taint;
  FindingEvent event{.is_warning = finding.verdict() == Verdict::warn,
                     .origin = resolve_birth(*taint.birth, stack_height),
                     .hops = taint.hops};
  if (const Path* const path = taint.path.get()) {
    event.is_path_known = true;
    for (const WorkSite& hop : path->first) event.path.push_back(resolve_operation(hop));
    if (path->turned_nan) event.turned_nan = {resolve_operation(*path->turned_nan), path->turned_nan_at};
  }
  event.origin.output.name = judgement.origin_tensor;
  // A weight has no samples.
  if (!judgement.origin_tensor.empty()) event.origin.samples.reset();
  // Nor has one that arrived a history: the line that moved it moves them all.
  if (!judgement.origin_tensor.empty() && event.origin.cause != Cause::computed) event.origin.history.clear();
  if (finding.escape) {
    event.escape = resolve_escape(*finding.escape);
    event.escape->tensor = judgement.escape_tensor;
  }
  for (const BirthRef& other : finding.others)
    event.also.push_back({resolve_operation(other->site), other->kinds.nan});
  return event;
}

LoggedSite resolve_site(const ToldSite& site) {
  constexpr const char* kEventNames[] = {"birth", "warning", "finding"};  // by verdict
  const Birth& birth = *site.first;
  const Location location = locate_birth(birth);
  return {operation_at(birth.inside ? birth.inside->site : birth.site, location),
          location.module,
          birth.cause,
          birth.kinds.nan,
          likely_cause(birth),
          kEventNames[static_cast<int>(site.verdict)],
          site.tally};
}

}  // namespace nanwatch
