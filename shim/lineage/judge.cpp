#include "lineage/judge.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "lineage/escapes.h"
#include "lineage/inference.h"
#include "lineage/propagation.h"

namespace nanwatch {
namespace {

constexpr double kSmallestHalf = 0x1p-24;
constexpr size_t kMaxSharedVersions = 1024;
constexpr uint32_t kWorksAllowedForTest = 4;

bool is_outside_half_range(const Stats& stats) {
  const double largest = info(DType::f16).largest;
  return stats.max > largest || stats.min < -largest || stats.smallest < kSmallestHalf;
}

// A kernel that stores the bits that were already there leaves no trace, so this cannot be called clean.
bool is_undecided(const Output& output) {
  const Version& version = *output.version;
  if (version.stats->num_undecided > 0) return true;
  return version.stats->num_stale > 0 && version.older.empty() && version.arrival &&
         version.arrival->cause == Cause::unknown;
}

// In a graph, a row is written to a cache with no scan at all. Nothing is born by that, whatever the row
// holds.
bool only_moves_a_sighting(const Work& work, const Output& output) {
  return output.version->is_thinned && work.growth.kind == Growth::Kind::keeps &&
         !output.version->older.empty();
}

// Saving a sentinel does no harm, and neither does what the user has said should not stop the run.
bool is_harm_unless_excused(Rule rule, const Config& config) {
  return config.rules[static_cast<size_t>(rule)].value_or(
             rule == Rule::checkpoint ? Verdict::warn : Verdict::stop) == Verdict::stop;
}

}  // namespace

void Judge::run() {
  while (WorkRef work = scheduler_.take_ready()) {
    judge(*work);
    scheduler_.settle(std::move(work));
  }
}

void Judge::judge(Work& work) {
  if (work.kind == Work::Kind::discarded) return;
  if (work.kind == Work::Kind::deferred) return work.deferred->on_results(*this, work);
  if (work.kind == Work::Kind::input_scan) return judge_input_scan(work);
  settle_ceilings(work);
  for (size_t number = 0; number < work.outputs.size(); ++number)
    judge_output(work, static_cast<int>(number));
  if (work.kind == Work::Kind::download) last_download_ = work.sequence;
  follow_inputs(work);
  count_coverage(work);
  hold_or_charge(work, escapes_through(work, scaler_));
}

void Judge::judge_late(Work& work) {
  for (const Output& output : work.outputs) output.version->writer = work.sequence;
  work.site.is_unsampled ? judge_unsampled(work) : judge(work);
  for (const Output& output : work.outputs) output.version->settled = true;
}

void Judge::judge_input_scan(Work& scan) {
  const Version& version = *scan.outputs.front().version;
  if (scan.deferred && version.stats && !version.stats->finite()) scan.deferred->on_sighting(*this);
  settle_ceilings(scan);
  taint_input_scan(scan);
  note_if_unsampled(version);
}

// Its inputs' taints may be only possible, so no rule applies but that of the state which it writes.
void Judge::judge_unsampled(Work& work) {
  for (const Output& output : work.outputs) {
    Version& version = *output.version;
    if (version.is_checked() && !version.is_thinned) continue;
    version.ceiling = work.kind == Work::Kind::input_scan ? ceiling_from_beneath(output)
                                                          : ceiling_from_inputs(work, output);
    version.is_inferred = version.ceiling.is_certain();
  }
  settle_ceilings(work);
  if (work.kind == Work::Kind::input_scan) return taint_input_scan(work);
  for (size_t number = 0; number < work.outputs.size(); ++number) {
    Output& output = work.outputs[number];
    judge_output(work, static_cast<int>(number));
    if (!output.version->stats) output.state = Output::State::none;
    if (output.state != Output::State::none) note_if_unsampled(*output.version);
  }
  follow_inputs(work);
  work.inputs.clear();
  charge(escapes_through(work, scaler_));
}

void Judge::note_if_unsampled(const Version& version) {
  for (const Taint& taint : version.taints)
    saw_unsampled_ |= taint.birth->site.is_unsampled && !taint.birth->is_mask();
}

// What was assumed of the inputs is known by now. So whatever became of the alarm, no output is called finite
// unless scans that have reported bear that out.
void Judge::settle_ceilings(const Work& work) {
  for (size_t number = 0; number < work.outputs.size(); ++number) {
    Version& version = *work.outputs[number].version;
    if (!version.stats) continue;
    const Stats& stats = *version.stats;
    if (!version.is_unsampled) alarms_.note(work, static_cast<int>(number), stats);
    version.ceiling = {stats.finite() && !version.by_comparison ? std::max(stats.max, -stats.min) : INFINITY};
  }
  for (const Output& output : work.outputs) {
    Version& version = *output.version;
    if (version.is_inferred && version.is_thinned) {
      version.ceiling = work.kind == Work::Kind::input_scan ? ceiling_from_beneath(output)
                                                            : ceiling_from_inputs(work, output);
      if (!version.ceiling.is_certain()) note_lost(work, version);
    }
    version.span_ceiling = span_ceiling_of(output);
  }
}

void Judge::judge_output(const Work& work, int output_number) {
  const Output& output = work.outputs[output_number];
  const std::optional<Stats>& stats = output.version->stats;
  const bool is_finite = !stats || stats->finite();
  taint_output(work, output_number,
               is_finite ? std::vector<Magnitude>{} : sites_.history_of(work.site, output_number));
  if (output.version->is_checked()) sites_.note_output(work.site, output_number, output.view.dtype, stats);
  if (!stats) return;

  const std::vector<Taint>& taints = output.version->taints;
  const bool is_excused = work.site.left_out || (!taints.empty() && taints.front().birth->site.left_out);
  if (!is_excused && should_log(output.view.dtype, *stats)) {
    events_.emplace_back(Measured{work.site, output_number, output.view.dtype, *stats,
                                  taints.empty() ? nullptr : taints.front().birth});
  }
  for (const Taint& taint : taints) {
    const Birth& birth = *taint.birth;
    if (birth.site.left_out) continue;
    if (is_suspect(taint)) last_sighting_ = std::max(last_sighting_, work.sequence);
    // Stale bytes are nobody's business until they escape.
    if (birth.cause != Cause::uninitialised && taint.hops <= 1) announce(taint.birth);
    const bool is_born_here = taint.hops == 0 && birth.cause == Cause::computed;
    if (config_.stop_on == StopOn::birth && is_born_here) charge({{taint}});
  }
  if (config_.stop_on == StopOn::any && !is_excused) {
    std::vector<Finding> findings;
    for (const Taint& taint : taints) {
      if (!taint.birth->site.left_out) findings.push_back({taint});
    }
    charge(std::move(findings));
  }
  if (output.is_shared_with_host && !taints.empty()) {
    if (shared_versions_.size() == kMaxSharedVersions) {
      note_reached(Limit::shared_values);
      shared_versions_.erase(shared_versions_.begin());
    }
    shared_versions_.push_back(output.version);
  }
}

// Notes what the work says about the values that it reads: that the program tests for them, and whether what
// was born inside a gradient formula was masked there again, or got out.
void Judge::follow_inputs(const Work& work) {
  const bool is_wiped = !work.outputs.empty() && std::ranges::all_of(work.outputs, [](const Output& output) {
    return output.version->taints.empty();
  });
  for (const Input& input : work.inputs) {
    for (const Taint& taint : input.version->taints) {
      if (is_suspect(taint)) last_sighting_ = std::max(last_sighting_, work.sequence);
      Fate& fate = taint.birth->fate;
      if (work.traits.use == Traits::Use::tests && !fate.was_tested()) fate.first_test = work.sequence;
      const uint64_t born_in = taint.birth->site.node_run;
      if (born_in == 0) continue;
      SiteRecords::Births& record = sites_.births_at(*taint.birth);
      record.left_node |= born_in != work.site.node_run;
      record.wiped_in_node |= is_wiped;
    }
  }
}

void Judge::count_coverage(const Work& work) {
  const auto is_unscanned = [](const Input& input) { return !input.version->is_checked(); };
  if (work.is_point_of_escape() && std::ranges::any_of(work.inputs, is_unscanned)) ++coverage_.unchecked_uses;
  bool has_inferred = false;
  for (const Output& output : work.outputs) {
    has_inferred |= output.version->is_inferred;
    if (!output.version->is_checked() && !only_moves_a_sighting(work, output))
      return coverage_.add_gap(work.site, "its scan gave no result", work.launches);
    if (output.version->stats && is_undecided(output)) {
      return coverage_.add_gap(work.site, "its output held NaN or Inf already", work.launches);
    }
  }
  coverage_.checked += work.launches;
  if (has_inferred) coverage_.inferred += work.launches;
}

void Judge::announce(const BirthRef& birth) {
  SiteRecords::Births& record = sites_.births_at(*birth);
  if (birth->sequence <= record.last_sequence) return;
  record.last_sequence = birth->sequence;
  record.tally.add(birth->site.step);
  if (record.first) return;
  record.first = birth;
  events_.emplace_back(Born{birth});
}

void Judge::hold_or_charge(const Work& work, std::vector<Finding> findings) {
  if (holds_cast() &&
      (!findings.empty() || work.kind != Work::Kind::compute || ++works_since_cast_ == kWorksAllowedForTest))
    release_cast();
  // On the CPU no wait or copy would end the hold.
  const bool may_hold = work.traits.use == Traits::Use::casts_to_integer &&
                        work.kind == Work::Kind::compute && work.site.device >= 0;
  if (!may_hold || findings.empty()) return charge(std::move(findings));
  held_cast_ = std::move(findings);
  works_since_cast_ = 0;
}

void Judge::release_cast() {
  for (Finding& finding : held_cast_) {
    if (finding.doubt == Doubt::none && finding.taint.birth->fate.was_tested())
      finding.doubt = Doubt::was_tested;
  }
  charge(std::exchange(held_cast_, {}));
}

void Judge::charge(std::vector<Finding> findings) {
  if (findings.empty()) return;
  announce(findings.front().taint.birth);
  for (const Finding& finding : findings) {
    Fate& fate = finding.taint.birth->fate;
    if (finding.escape && finding.escape->rule == Rule::state) {
      fate.verdict_in_state = std::max(fate.verdict_in_state, finding.verdict());
    } else if (finding.escape && is_harm_unless_excused(finding.escape->rule, config_)) {
      fate.has_escaped = true;
    }
  }
  events_.emplace_back(Charge{std::move(findings)});
}

void Judge::judge_state(const StateTensor& tensor, const std::vector<Taint>& taints, bool is_last_look) {
  charge(escapes_into(tensor, taints, scaler_, is_last_look));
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
