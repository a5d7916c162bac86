#include "tools/nanwatch/report/account.h"

#include "report/advice.h"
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
                  story_of(failure)};
  if (!failure.advice.empty()) account.advice = {failure.advice};
  account.story.section("when", "in step " + std::to_string(failure.step));
  return account;
}

std::string whereabouts_of(const BirthEvent& birth) {
  return op_and_line(birth) + (birth.module.empty() ? "" : " in " + birth.module);
}

Account account_of_event(const Incident& incident, const SiteCounts& counts) {
  if (incident.failure()) return account_of_failure(incident);
  const BirthEvent& birth = *incident.birth();
  const auto* const finding = std::get_if<FindingEvent>(&incident.first.body);
  if (!finding) return {&incident, headline_of(birth), whereabouts_of(birth), story_of(birth)};
  Account account{&incident, headline_of(*finding), whereabouts_of(birth), story_of(*finding),
                  ways_to_excuse(birth)};
  const SiteCount* const count = counts.find(birth);
  if (count && count->site.tally.count > count->ranks.size())
    account.story.section("seen", how_often(count->site.tally));
  return account;
}

}  // namespace

Account account_of(const Incident& incident, const SiteCounts& counts, bool names_ranks) {
  Account account = account_of_event(incident, counts);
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
