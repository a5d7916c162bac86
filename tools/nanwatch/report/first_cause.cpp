#include "tools/nanwatch/report/first_cause.h"

#include <algorithm>

namespace nanwatch::logs {
namespace {

const Incident* earliest(const Incidents& incidents) {
  const std::vector<const Incident*> ordered = incidents.in_order();
  return ordered.empty() ? nullptr : ordered.front();
}

bool are_adjacent(uint64_t step, uint64_t other) {
  return std::max(step, other) - std::min(step, other) <= 1;
}

// The first suspect of the arrival's own step, or else of the one before or after.
template <class Predicate>
const Incident* closest(const Incidents& incidents, const Incident& arrival, Predicate is_suspect) {
  const Incident* adjacent = nullptr;
  for (const Incident* incident : incidents.in_order()) {
    if (!are_adjacent(incident->step(), arrival.step()) || !is_suspect(*incident)) continue;
    if (incident->step() == arrival.step()) return incident;
    if (!adjacent) adjacent = incident;
  }
  return adjacent;
}

// What lies behind a finding that may have come from another rank, if the sender logged no finding for it.
const Incident* sender_of(const Job& job, const Incident& arrival) {
  const Source source = source_of(*arrival.birth());
  if (source == Source::own || job.ranks.size() < 2) return nullptr;
  // Gloo and MPI go through the host, where the sender's trail ends with a warning.
  const Incident* warning = closest(job.warnings, arrival, [&](const Incident& sent) {
    const Source origin = source_of(*sent.birth());
    return source == Source::peer ? origin != Source::peer
                                  : origin == Source::own && sent.step() == arrival.step();
  });
  if (warning || source != Source::peer) return warning;
  // A launcher kills the other ranks when one stops, so the sender may have logged only the birth. One that
  // every receiver had too is a habit of the program.
  return closest(job.births, arrival, [&](const Incident& suspect) {
    return (suspect.birth()->cause == Cause::computed || source_of(*suspect.birth()) == Source::outside) &&
           !arrival.ranks.without(suspect.ranks).empty();
  });
}

// The first finding, unless an arrival before it leads to a sender.
const Incident* earliest_origin(const Job& job) {
  const std::vector<const Incident*> findings = job.findings.in_order();
  const Incident* first = findings.front();
  for (const Incident* finding : findings) {
    if (finding != first && finding->step() >= first->step()) continue;
    if (const Incident* sender = sender_of(job, *finding)) return sender;
  }
  return first;
}

void add_receivers(const Job& job, FirstCause& cause) {
  const bool is_own = source_of(*cause.incident->birth()) == Source::own;
  for (const Incident* finding : job.findings.in_order()) {
    const Source source = source_of(*finding->birth());
    // MPI and its like hand values over on the host, and the program uploads them itself.
    const bool came_by_host =
        source == Source::outside && is_own && finding->step() == cause.incident->step();
    if (finding == cause.incident || (source != Source::peer && !came_by_host)) continue;
    cause.receivers.add(finding->ranks.without(cause.incident->earliest_ranks));
    cause.received.push_back(finding);
  }
}

}  // namespace

FirstCause first_cause_of(const Job& job) {
  const Incident* finding = earliest(job.findings);
  const Incident* failure = earliest(job.fatal_failures);
  // A rank that stops breaks its peers' connections, and their clocks may be behind its own.
  const bool is_failure_first =
      failure &&
      (!finding || (failure->first.time < finding->first.time && failure->step() < finding->step()));
  if (is_failure_first) return {failure};
  if (!finding) return {earliest(job.waits)};

  FirstCause cause{earliest_origin(job)};
  if (source_of(*cause.incident->birth()) != Source::peer) add_receivers(job, cause);
  return cause;
}

}  // namespace nanwatch::logs
