#include "report/records.h"

#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "report/event_json.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr size_t kMaxRecords = 1024;

}  // namespace

void Records::add(size_t site_number, FindingRecord record) {
  const auto state = state_.lock();
  record.revision = ++state->revision;
  state->stops += record.stops;
  if (record.stops) state->last_stop = record;
  if (state->by_site.size() == kMaxRecords && !state->by_site.contains(site_number)) {
    note_reached(Limit::records);
    state->by_site.erase(std::ranges::min_element(state->by_site, {},
                                                  [](const auto& entry) { return entry.second.revision; }));
  }
  state->by_site[site_number] = std::move(record);
}

void Records::count(size_t site_number, const LoggedSite& site) {
  const auto state = state_.lock();
  const auto record = state->by_site.find(site_number);
  if (record == state->by_site.end()) return;
  record->second.site = site;
  record->second.is_held = false;
  record->second.revision = ++state->revision;
}

std::string Records::json_lines_since(uint64_t revision) {
  const auto state = state_.lock();
  std::vector<const FindingRecord*> changed;
  for (const auto& [number, record] : state->by_site) {
    if (record.revision > revision) changed.push_back(&record);
  }
  std::ranges::sort(changed, {}, &FindingRecord::revision);
  std::string lines;
  for (const FindingRecord* record : changed) lines += json_line_of(*record);
  return lines;
}

std::string Records::json_of_last_stop() {
  const auto state = state_.lock();
  return state->last_stop ? json_line_of(*state->last_stop) : "";
}

std::string Records::headline_of_last_stop() {
  const auto state = state_.lock();
  if (!state->last_stop) return {};
  return "nanwatch: " + state->last_stop->headline + ": " + op_and_line(state->last_stop->finding.origin);
}

}  // namespace nanwatch
