#include "tools/nanwatch/report/incidents.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace nanwatch::logs {
namespace {

constexpr size_t kSitesKept = 500;

std::string key_of(const Operation& operation) {
  return operation.op + '\n' + operation.site.file + '\n' + std::to_string(operation.site.line) + '\n';
}

std::string key_of(const Event& event) {
  if (const auto* fault = std::get_if<Fault>(&event.body))
    return event.name + '\n' + key_of(fault->call) + fault->subject;
  const auto& value = std::get<NonFinite>(event.body);
  return key_of(value.origin) + value.cause + '\n' + value.phase + (value.output.num_nan > 0 ? "\nNaN" : "");
}

// Non-finite values go by step, since hosts' clocks differ and results come late. A sender may be a step
// ahead of its receiver. Failures go by time, since a launcher counts no steps.
auto order_of(const Event& event) {
  const auto* value = std::get_if<NonFinite>(&event.body);
  const Source source = value ? source_of(*value) : Source::own;
  const uint64_t step = value ? std::max(event.step, event.step + (source == Source::peer)) : 0;
  return std::tuple(step, source, event.time, event.rank);
}

}  // namespace

Source source_of(const NonFinite& value) {
  if (value.cause == "peer") return Source::peer;
  if (value.cause != "input" && value.cause != "unknown") return Source::own;
  // Gloo's values come through the host, on a thread that runs none of the user's code.
  const bool is_collective = value.origin.op.starts_with("gloo:") || value.origin.op.starts_with("c10d::");
  const bool is_unasked = value.cause == "input" && value.origin.site.file.empty();
  return is_collective || is_unasked ? Source::peer : Source::outside;
}

void Incidents::add(Event event) {
  const auto [entry, is_new] = by_site_.try_emplace(key_of(event));
  Incident& incident = entry->second;
  incident.ranks.add(event.rank);
  const bool is_first = is_new || order_of(event) < order_of(incident.first);
  if (is_first && event.step != incident.first.step) incident.earliest_ranks = {};
  if (is_first || event.step == incident.first.step) incident.earliest_ranks.add(event.rank);
  if (is_first) incident.first = std::move(event);

  if (by_site_.size() < 2 * kSitesKept) return;
  const std::vector<const Incident*> ordered = in_order();
  for (const Incident* late : std::span(ordered).subspan(kSitesKept)) by_site_.erase(key_of(late->first));
  has_dropped_some_ = true;
}

std::vector<const Incident*> Incidents::in_order() const {
  std::vector<const Incident*> ordered;
  ordered.reserve(by_site_.size());
  for (const auto& [key, incident] : by_site_) ordered.push_back(&incident);
  std::ranges::sort(ordered, {}, [](const Incident* incident) { return order_of(incident->first); });
  return ordered;
}

}  // namespace nanwatch::logs
