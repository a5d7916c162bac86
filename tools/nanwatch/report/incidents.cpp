#include "tools/nanwatch/report/incidents.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "report/event_json.h"
#include "report/vocabulary.h"
#include "tools/nanwatch/report/site_counts.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kSitesKept = 500;
constexpr size_t kSitesBeforeDropping = 600;

std::string first_line_of(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

// What failed, without the figures that differ from rank to rank.
struct Subject {
  std::string op;
  std::string detail;
};

struct SubjectFinder {
  const FailureEvent& failure;

  Subject operator()(const AllocFailure& alloc) const {
    return {alloc.op.empty() ? alloc.call.function : alloc.op, alloc.call.function};
  }
  Subject operator()(const LibraryFailure& refusal) const { return {refusal.call.function, refusal.status}; }
  Subject operator()(const CallFailure& refusal) const {
    return {refusal.call.function, refusal.error + '\n' + refusal.kernel};
  }
  Subject operator()(const DeviceFault& fault) const {
    return {fault.op.value_or(""), fault.error + '\n' + fault.kernel.value_or("")};
  }
  Subject operator()(const CppException& exception) const { return {"", first_line_of(exception.message)}; }
  Subject operator()(const PythonException& exception) const {
    return {"", first_line_of(exception.message)};
  }
  Subject operator()(const StallFailure& stall) const { return {"", stall.kind}; }
  Subject operator()(const UnknownFailure& /*unknown*/) const { return {"", failure.headline}; }
};

Subject subject_of(const FailureEvent& failure) {
  return std::visit(SubjectFinder{failure}, failure.details);
}

std::string key_of(const std::string& op, const std::optional<Frame>& site) {
  return op + '\n' + (site ? site->file + '\n' + std::to_string(site->line) : "") + '\n';
}

// Events with the same key are one incident.
std::string key_of(const Event& event) {
  if (const BirthEvent* const birth = birth_in(event)) {
    return site_key_of(*birth).append(name_of(birth->phase));
  }
  const auto& failure = std::get<FailureEvent>(event.body);
  const Subject subject = subject_of(failure);
  return key_of(subject.op, failure.site).append(name_of(failure)).append("\n").append(subject.detail);
}

uint64_t step_of(const Event& event) {
  const BirthEvent* const birth = birth_in(event);
  return birth ? birth->step : std::get<FailureEvent>(event.body).step;
}

// Non-finite values go by step, since hosts' clocks differ and results come late. A sender may be a step
// ahead of its receiver. Failures go by time, since a launcher counts no steps.
auto order_of(const Event& event) {
  const BirthEvent* const birth = birth_in(event);
  const Source source = birth ? source_of(*birth) : Source::own;
  const uint64_t step = birth ? std::max(birth->step, birth->step + (source == Source::peer)) : 0;
  return std::tuple(step, source, event.time, event.rank);
}

}  // namespace

const BirthEvent* birth_in(const Event& event) {
  const auto* const finding = std::get_if<FindingEvent>(&event.body);
  return finding ? &finding->origin : std::get_if<BirthEvent>(&event.body);
}

LoggedOperation operation_of(const FailureEvent& failure) {
  return {.op = subject_of(failure).op, .site = failure.site};
}

uint64_t Incident::step() const {
  return step_of(first);
}

Source source_of(const BirthEvent& birth) {
  if (birth.cause == Cause::peer) return Source::peer;
  if (birth.cause != Cause::input && birth.cause != Cause::unknown) return Source::own;
  // Gloo's values come through the host, on a thread that runs none of the user's code.
  const bool is_collective = birth.op.starts_with("gloo:") || birth.op.starts_with("c10d::");
  const bool is_unasked = birth.cause == Cause::input && !birth.site;
  return is_collective || is_unasked ? Source::peer : Source::outside;
}

void Incidents::add(Event event) {
  std::string key = key_of(event);
  if (cutoff_ && *cutoff_ <= order_of(event) && !by_site_.contains(key)) return;
  const auto [entry, is_new] = by_site_.try_emplace(std::move(key));
  Incident& incident = entry->second;
  incident.ranks.add(event.rank);
  const bool is_first = is_new || order_of(event) < order_of(incident.first);
  const bool is_same_step = !is_new && step_of(event) == incident.step();
  if (is_first && !is_same_step) incident.earliest_ranks = {};
  if (is_first || is_same_step) incident.earliest_ranks.add(event.rank);
  if (is_first) incident.first = std::move(event);

  if (by_site_.size() < kSitesBeforeDropping) return;
  const std::vector<const Incident*> ordered = in_order();
  for (const Incident* late : std::span(ordered).subspan(kSitesKept)) by_site_.erase(key_of(late->first));
  cutoff_ = order_of(ordered[kSitesKept - 1]->first);
}

std::vector<const Incident*> Incidents::in_order() const {
  std::vector<const Incident*> ordered;
  ordered.reserve(by_site_.size());
  for (const auto& [key, incident] : by_site_) ordered.push_back(&incident);
  std::ranges::sort(ordered, {}, [](const Incident* incident) { return order_of(incident->first); });
  return ordered;
}

}  // namespace nanwatch::logs
