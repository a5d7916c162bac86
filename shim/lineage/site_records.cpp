#include "lineage/site_records.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {
namespace {

constexpr size_t kMaxHistories = 1 << 15;

const char* actor_of(const WorkSite& site) {
  return site.op.empty() ? site.kernel.data() : site.op.data();
}

}  // namespace

uint64_t key_of_output(const WorkSite& site, uint64_t output_number) {
  uint64_t key = reinterpret_cast<uintptr_t>(actor_of(site));
  for (const uint64_t part : {uint64_t{site.stack}, uint64_t{site.forward_stack}, uint64_t{site.sources},
                              uint64_t{site.module}, output_number}) {
    key = (key ^ (key >> 29)) * 0x9E3779B97F4A7C15 + part;
  }
  return key;
}

BirthKey key_of(const Birth& birth) {
  const WorkSite& site = birth.site;
  // Every layer has its mask, and one of them stands for all.
  const ModuleId module = birth.is_mask() ? 0 : site.module;
  return {site.stack,     site.forward_stack, site.sources, site.program,    module,
          actor_of(site), site.node.data(),   birth.cause,  birth.kinds.nan, site.left_out};
}

std::vector<SiteBirths> SiteRecords::births(const LossScaler& scaler) const {
  std::vector<SiteBirths> listed;
  for (const auto& [key, record] : records_) {
    if (!record.first) continue;
    const Birth& birth = *record.first;
    const bool is_scaled = birth.reason == Reason::loss_scaling || scaler.will_discard(birth) ||
                           (birth.cause != Cause::computed && birth.fate.was_given_to_scaler);
    listed.push_back({record.first, record.tally,
                      birth.is_mask() || is_meant({record.first, birth.kinds}) || is_scaled ||
                          (record.wiped_in_node && !record.left_node)});
  }
  std::ranges::sort(listed, {}, [](const SiteBirths& site) { return site.first->sequence; });
  return listed;
}

void SiteRecords::note_output(const WorkSite& site, int output_number, DType dtype,
                              const std::optional<Stats>& stats) {
  if (histories_.size() == kMaxHistories) histories_.clear();
  History& history = histories_[key_of_output(site, output_number)];
  if (output_number == 0) {
    if (!history.calls || history.calls->dtype != dtype) history.calls = &calls_of(site, dtype);
    ++history.calls->calls;
  }

  const double largest = stats ? std::max(std::abs(stats->min), std::abs(stats->max)) : NAN;
  if (!std::isfinite(largest)) return;
  // One entry for each step, unless the program has no steps.
  Magnitude& last = history.recent[(history.count - 1) % kHistoryLength];
  if (history.count > 0 && site.step > 0 && last.step == site.step) {
    last.largest = std::max(last.largest, largest);
  } else {
    history.recent[history.count++ % kHistoryLength] = {site.step, largest};
  }
}

OperatorCalls& SiteRecords::calls_of(const WorkSite& site, DType dtype) {
  return calls_.try_emplace({actor_of(site), dtype}, OperatorCalls{site.op, site.kernel, dtype})
      .first->second;
}

std::vector<OperatorCalls> SiteRecords::operator_calls() const {
  std::vector<OperatorCalls> all;
  all.reserve(calls_.size());
  for (const auto& [key, calls] : calls_) {
    if (calls.calls > 0) all.push_back(calls);
  }
  std::ranges::stable_sort(all, std::greater{}, &OperatorCalls::calls);
  return all;
}

std::vector<Magnitude> SiteRecords::history_of(const WorkSite& site, int output_number) const {
  const auto found = histories_.find(key_of_output(site, output_number));
  if (found == histories_.end()) return {};
  const History& history = found->second;
  std::vector<Magnitude> ordered;
  for (uint64_t run = history.count - std::min(history.count, kHistoryLength); run < history.count; ++run) {
    ordered.push_back(history.recent[run % kHistoryLength]);
  }
  return ordered;
}

}  // namespace nanwatch
