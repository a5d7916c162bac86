#include "lineage/judge.h"

#include <algorithm>
#include <cmath>

#include "lineage/propagation.h"
#include "stacks/limits.h"

namespace nanwatch {
namespace {

constexpr double kSmallestHalf = 0x1p-24;
constexpr size_t kMaxSharedValues = 1024;

bool is_outside_half_range(const Stats& stats) {
  const double largest = info(DType::f16).largest;
  return stats.max > largest || stats.min < -largest || stats.smallest < kSmallestHalf;
}

// A kernel that stores the bits that were already there leaves no trace, so this cannot be called clean.
bool is_undecided(const Output& output) {
  const Value& value = *output.value;
  if (value.stats->num_undecided > 0) return true;
  return value.stats->num_stale > 0 && value.older.empty() && value.arrival &&
         value.arrival->cause == Cause::unknown;
}

}  // namespace

void Judge::submit(const WorkRef& work) {
  work->sequence = ++submitted_;
  work->blockers = work->outputs.size() + 1;
  for (const Input& input : work->inputs) wait_for(work, *input.value);
  for (const Output& output : work->outputs) {
    for (const Piece& piece : output.beneath) {
      wait_for(work, *piece.value);
      for (const ValueRef& probe : piece.value->probes) wait_for(work, *probe);
    }
  }
  unblock(work);
}

void Judge::deliver(const WorkRef& work, int output_number, const std::optional<Stats>& stats) {
  Value& value = *work->outputs[output_number].value;
  value.stats = stats;
  ++delivered_;
  if (!stats) {
    // Its next reader scans it again.
    value.epoch = 0;
    if (work->kind != Work::Kind::look)
      value.arrival = std::make_shared<Arrival>(Arrival{Cause::unknown, work->label});
  }
  unblock(work);
}

void Judge::run() {
  while (!ready_.empty()) {
    const WorkRef work = ready_.top();
    ready_.pop();
    judge(*work);
    for (const Output& output : work->outputs) {
      output.value->settled = true;
      for (const WorkRef& waiting : std::exchange(output.value->waiting, {})) unblock(waiting);
    }
  }
}

void Judge::wait_for(const WorkRef& work, Value& value) {
  if (value.settled) return;
  value.waiting.push_back(work);
  ++work->blockers;
}

void Judge::unblock(const WorkRef& work) {
  if (--work->blockers == 0) ready_.push(work);
}

void Judge::judge(Work& work) {
  if (work.kind == Work::Kind::discarded) return;
  if (work.kind == Work::Kind::look) {
    mark_look(work);
    for (const Mark& mark : work.outputs.front().value->marks)
      saw_unsampled_ |= mark.birth->label.is_unsampled && !mark.birth->is_mask();
    return;
  }
  for (size_t number = 0; number < work.outputs.size(); ++number)
    judge_output(work, static_cast<int>(number));
  follow_nodes(work);
  count_coverage(work);
  const std::vector<Finding> findings = escapes_.apply(work);
  if (!findings.empty()) report(findings.front());
}

void Judge::judge_output(const Work& work, int output_number) {
  const Output& output = work.outputs[output_number];
  const std::optional<Stats>& stats = output.value->stats;
  const bool is_finite = !stats || stats->finite();
  mark_output(work, output_number,
              is_finite ? std::vector<Magnitude>{} : sites_.history_of(work.label, output_number));
  if (!stats) return;
  sites_.note_output(work.label, output_number, output.view.dtype, *stats);

  const std::vector<Mark>& marks = output.value->marks;
  const bool is_excused = work.label.left_out || (!marks.empty() && marks.front().birth->label.left_out);
  if (!is_excused && should_log(output.view.dtype, *stats)) {
    verdicts_.emplace_back(Measured{work.label, output_number, output.view.dtype, *stats});
  }
  for (const Mark& mark : marks) {
    const Birth& birth = *mark.birth;
    if (birth.label.left_out) continue;
    // Stale bytes are nobody's business until they escape.
    if (birth.cause != Cause::uninitialised && mark.hops <= 1) announce(mark.birth);
    const bool is_born_here = mark.hops == 0 && birth.cause == Cause::computed;
    if (config_.stop_on == StopOn::birth && is_born_here) report({mark});
  }
  if (config_.stop_on == StopOn::any && !marks.empty() && !is_excused) report({marks.front()});
  if (output.is_shared_with_host && !marks.empty()) {
    if (shared_values_.size() == kMaxSharedValues) {
      note_reached(Limit::shared_values);
      shared_values_.erase(shared_values_.begin());
    }
    shared_values_.push_back(output.value);
  }
}

void Judge::follow_nodes(const Work& work) {
  const bool is_wiped = !work.outputs.empty() && std::ranges::all_of(work.outputs, [](const Output& output) {
    return output.value->marks.empty();
  });
  for (const Input& input : work.inputs) {
    for (const Mark& mark : input.value->marks) {
      const uint64_t born_in = mark.birth->label.node_run;
      if (born_in == 0) continue;
      Sites::Record& site = sites_.record_of(*mark.birth);
      site.left_node |= born_in != work.label.node_run;
      site.wiped_in_node |= is_wiped;
    }
  }
}

void Judge::count_coverage(const Work& work) {
  const bool is_use = work.kind == Work::Kind::download || work.kind == Work::Kind::backward ||
                      work.kind == Work::Kind::decision;
  const auto is_unscanned = [](const Input& input) { return !input.value->stats; };
  if (is_use && std::ranges::any_of(work.inputs, is_unscanned)) ++coverage_.unchecked_uses;
  for (const Output& output : work.outputs) {
    if (!output.value->stats) return coverage_.add_gap(work.label, "its scan gave no result", work.launches);
    if (is_undecided(output)) {
      return coverage_.add_gap(work.label, "its output held NaN or Inf already", work.launches);
    }
  }
  coverage_.checked += work.launches;
}

void Judge::announce(const BirthRef& birth) {
  Sites::Record& site = sites_.record_of(*birth);
  if (birth->sequence <= site.last_sequence) return;
  site.last_sequence = birth->sequence;
  ++site.count;
  if (site.first) return;
  site.first = birth;
  if (!wants_stop_) verdicts_.emplace_back(Born{birth});
}

void Judge::report(Finding finding) {
  if (wants_stop_) return;
  const Birth& birth = *finding.mark.birth;
  announce(finding.mark.birth);
  Sites::Record& site = sites_.record_of(birth);
  if (finding.is_warning) {
    const bool is_discarded = escapes_.scaler_in_use() && birth.label.phase == Phase::backward;
    if (!is_discarded && !site.found && !std::exchange(site.warned, true))
      verdicts_.emplace_back(std::move(finding));
    return;
  }
  wants_stop_ = config_.mode == DebugMode::check_and_abort;
  stop_cause_ = {birth.sequence, (finding.escape ? finding.escape->label : birth.label).python_thread};
  const bool is_known =
      std::exchange(site.found, true) || (birth.fed_by && sites_.record_of(*birth.fed_by).found);
  if (wants_stop_ || !is_known) verdicts_.emplace_back(std::move(finding));
}

bool Judge::should_log(DType dtype, const Stats& stats) const {
  switch (config_.mode) {
    case DebugMode::check_and_abort:
      return false;
    case DebugMode::check:
      return !stats.finite() && !config_.output_dir.empty();
    case DebugMode::check_all_for_overflow:
      return stats.finite() ? dtype == DType::f32 && is_outside_half_range(stats)
                            : !config_.output_dir.empty();
    case DebugMode::check_all:
      return true;
  }
  return false;
}

}  // namespace nanwatch
