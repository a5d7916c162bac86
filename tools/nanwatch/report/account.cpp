#include "tools/nanwatch/report/account.h"

#include "report/failure_story.h"
#include "report/finding_story.h"
#include "report/words.h"

namespace nanwatch::logs {
namespace {

Account account_of_failure(const Incident& incident) {
  const FailureEvent& failure = *incident.failure();
  const LoggedOperation failed = operation_of(failure);
  Account account{&incident, failure.headline,
                  failed.op.empty() && failed.site ? file_and_line(*failed.site) : op_and_line(failed),
                  story_of(failure), failure.advice};
  account.story.section("when", "in step " + std::to_string(failure.step));
  return account;
}

Account account_of_event(const Incident& incident) {
  if (incident.failure()) return account_of_failure(incident);
  const BirthEvent& birth = *incident.birth();
  if (const auto* const finding = std::get_if<FindingEvent>(&incident.first.body))
    return {&incident, headline_of(*finding), op_and_line(birth), story_of(*finding)};
  return {&incident, headline_of(birth), op_and_line(birth), story_of(birth)};
}

}  // namespace

Account account_of(const Incident& incident, bool names_ranks) {
  Account account = account_of_event(incident);
  if (!names_ranks) return account;
  account.headline += " (" + incident.earliest_ranks.text() + ")";
  const Event& first = incident.first;
  account.story.section("process", "rank " + std::to_string(first.rank) + ", pid " +
                                       std::to_string(first.pid) +
                                       (first.host.empty() ? "" : " on " + first.host));
  if (const Ranks later = incident.ranks.without(incident.earliest_ranks); !later.empty())
    account.story.section("later", "the same on " + later.text());
  return account;
}

}  // namespace nanwatch::logs
