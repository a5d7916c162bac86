// Decides which of the judge's findings are told, as a stop or as a warning, and counts them by site.
// It resolves stacks, so it must not run under the engine's lock. Not thread-safe.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lineage/site_records.h"
#include "report/judgement.h"
#include "verdicts/excuses.h"

namespace nanwatch {

class Verdicts {
 public:
  explicit Verdicts(const Config& config) : config_(config), excuses_(config) {}

  // In the mode that stops, nothing is told after a finding until resume().
  std::vector<Telling> hear(std::vector<LineageEvent> events);
  void resume() { has_stopped_ = false; }

  // A value that was taken for a loss which the program might skip is a finding after all, if no backward
  // pass has followed.
  std::optional<Judgement> take_unused_loss(bool has_trained);

  // Sorts the sites for the closing lines. Call it once.
  SiteLists close(const std::vector<SiteBirths>& births);
  const Excuses& excuses() const { return excuses_; }

 private:
  // To the judge, sites differ in their whole stacks. To the user, a site is a line, a library's line and a
  // module.
  struct Site {
    ToldSite told;
    Excuse excuse;
    bool is_birth_told = false;
    bool is_ignored = false;  // it has escaped by a rule that the user has turned off
    uint64_t last_counted = 0;
    std::set<std::pair<Verdict, uint32_t>>
        verdicts_told;  // by compiled program: each may escape in its own way
  };

  Site& site_of(const Birth& birth);
  bool is_told(const Born& born);
  bool is_told(const Measured& measured);
  // Changes its doubt to agree with the verdict.
  Verdict weigh(Finding& finding);
  bool is_handled_on_host(const WorkSite& reader);
  std::optional<Finding> gravest_of(Charge charge);
  std::optional<Judgement> damage_after_raise(LineageEvent event);
  std::optional<Judgement> record(Finding finding);
  bool stops() const { return config_.mode == DebugMode::check_and_abort; }

  const Config& config_;
  Excuses excuses_;
  std::deque<Site> sites_;
  std::map<std::string, Site*> by_place_;
  std::map<BirthKey, Site*> by_key_;
  std::map<StackId, bool> handling_readers_;
  std::optional<Finding> unused_loss_;
  bool has_stopped_ = false;
};

}  // namespace nanwatch
