#include "verdicts/verdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/resolve.h"
#include "stacks/source_lines.h"
#include "verdicts/host_guards.h"

namespace nanwatch {
namespace {

constexpr int kLinesSearchedForGuard = 24;

std::string place_of(const Birth& birth, const Location& location) {
  const auto line = [](const std::optional<Frame>& frame) {
    return frame ? fmt::format("{}:{}", frame->file, frame->line) : "";
  };
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{} {}", actor_of(birth.site), birth.site.node, line(location.frame),
                     line(location.library_frame), birth.is_mask() ? "" : location.module,
                     static_cast<int>(birth.cause), birth.kinds.nan);
}

}  // namespace

std::vector<Telling> Verdicts::hear(std::vector<LineageEvent> events) {
  std::vector<Telling> tellings;
  for (LineageEvent& event : events) {
    if (auto* const measured = std::get_if<Measured>(&event)) {
      if (is_told(*measured)) tellings.emplace_back(std::move(*measured));
    } else if (has_stopped_) {
      if (std::optional<Judgement> damage = damage_after_raise(std::move(event)))
        tellings.emplace_back(*std::move(damage));
    } else if (auto* const born = std::get_if<Born>(&event)) {
      if (is_told(*born)) tellings.emplace_back(std::move(*born));
    } else if (std::optional<Finding> finding = gravest_of(std::get<Charge>(std::move(event)))) {
      if (std::optional<Judgement> judgement = record(*std::move(finding)))
        tellings.emplace_back(*std::move(judgement));
    }
  }
  // A stop tells the whole story of a birth, so a warning about it just before would only repeat that.
  if (const auto* const last = tellings.empty() ? nullptr : std::get_if<Judgement>(&tellings.back());
      last && last->stops) {
    std::erase_if(tellings, [birth = last->finding.taint.birth](const Telling& telling) {
      const auto* const judgement = std::get_if<Judgement>(&telling);
      return judgement && !judgement->stops && judgement->finding.taint.birth == birth;
    });
  }
  return tellings;
}

std::optional<Judgement> Verdicts::take_unused_loss(bool has_trained) {
  std::optional<Finding> finding = std::exchange(unused_loss_, std::nullopt);
  if (!finding || has_trained || has_stopped_) return std::nullopt;
  finding->doubt = Doubt::none;
  return record(*std::move(finding));
}

SiteLists Verdicts::close(const std::vector<SiteBirths>& births) {
  SiteLists lists;
  std::map<const Site*, SiteBirths> merged;
  for (const SiteBirths& some : births) {
    lists.has_routine_births |= some.is_routine && some.first->cause == Cause::computed;
    // Resolving a stack can take seconds, and healthy programs are full of masks.
    if (some.is_routine && stops() && !excuses_.has_unmatched()) continue;
    const auto [entry, is_new] = merged.try_emplace(&site_of(*some.first), some);
    if (is_new) continue;
    entry->second.tally.add(some.tally);
    entry->second.is_routine &= some.is_routine;
  }

  for (const Site& site : sites_) {
    const auto born = merged.find(&site);
    if (site.told.verdict != Verdict::ignore) {
      lists.told.push_back(site.told);
    } else if (born != merged.end()) {
      const ToldSite harmless{site.told.number, born->second.first, Verdict::ignore, born->second.tally};
      if (site.is_birth_told && !stops()) lists.told.push_back(harmless);
      const bool is_dismissed = site.excuse.covers_any() || site.is_ignored;
      lists.has_routine_births |= is_dismissed && !site.excuse.covers(std::nullopt);
      if (!born->second.is_routine && !is_dismissed) lists.lingering.push_back(harmless);
    }
  }
  for (std::vector<ToldSite>* list : {&lists.told, &lists.lingering})
    std::ranges::sort(*list, {}, [](const ToldSite& site) { return site.first->sequence; });
  return lists;
}

Verdicts::Site& Verdicts::site_of(const Birth& birth) {
  Site*& known = by_key_[key_of(birth)];
  if (known) return *known;
  const Location location = locate(birth.site);
  Site*& site = by_place_[place_of(birth, location)];
  if (!site)
    site = &sites_.emplace_back(Site{{.number = sites_.size()}, excuses_.excuse_for(birth.site, location)});
  return *(known = site);
}

bool Verdicts::is_told(const Born& born) {
  if (stops() && config_.output_dir.empty()) return false;
  Site& site = site_of(*born.birth);
  return !site.excuse.covers(std::nullopt) && !std::exchange(site.is_birth_told, true);
}

bool Verdicts::is_told(const Measured& measured) {
  return !measured.birth || !site_of(*measured.birth).excuse.covers(std::nullopt);
}

Verdict Verdicts::weigh(Finding& finding) {
  const Birth& birth = *finding.taint.birth;
  Site& site = site_of(birth);
  const std::optional<Rule> rule = finding.escape ? std::optional(finding.escape->rule) : std::nullopt;
  // The line of a birth with other suspects is only the likeliest.
  const auto is_excused = [&](const WorkSite& other) {
    return site_of(Birth{.site = other}).excuse.covers(rule);
  };
  if ((site.excuse.covers(rule) && std::ranges::all_of(birth.other_suspects, is_excused)) ||
      (birth.fed_by && site_of(*birth.fed_by).excuse.covers(rule) && !birth.fed_by->is_mask()))
    return Verdict::ignore;
  if (const std::optional<Verdict> chosen = rule ? config_.rules[static_cast<size_t>(*rule)] : std::nullopt) {
    site.is_ignored |= chosen == Verdict::ignore;
    finding.doubt = chosen == Verdict::stop ? Doubt::none : Doubt::by_option;
    return *chosen;
  }
  if (rule == Rule::served && is_handled_on_host(finding.escape->site)) return Verdict::ignore;
  const bool may_stop = finding.doubt == Doubt::none || finding.doubt == Doubt::unused_loss;
  if (rule == Rule::host && may_stop && is_handled_on_host(finding.escape->site))
    finding.doubt = Doubt::host_tests_it;
  return finding.verdict();
}

bool Verdicts::is_handled_on_host(const WorkSite& reader) {
  const auto [known, is_new] = handling_readers_.try_emplace(reader.stack);
  if (!is_new) return known->second;
  const Location location = locate(reader);
  if (location.stack.python.empty()) return false;
  for (const std::optional<Frame>& frame : {location.frame, location.library_frame})
    known->second |= frame && handles_non_finite(source_lines_from(*frame, kLinesSearchedForGuard));
  return known->second;
}

std::optional<Finding> Verdicts::gravest_of(Charge charge) {
  std::optional<Finding> gravest;
  for (Finding& finding : charge.findings) {
    const Verdict verdict = weigh(finding);
    if (verdict > (gravest ? gravest->verdict() : Verdict::ignore)) gravest = std::move(finding);
    if (verdict == Verdict::stop) break;
  }
  if (gravest)
    std::erase_if(gravest->others,
                  [&](const BirthRef& other) { return site_of(*other).excuse.covers(std::nullopt); });
  return gravest;
}

// The state rule tells of a value only once, so it must not be lost among what follows from a finding.
std::optional<Judgement> Verdicts::damage_after_raise(LineageEvent event) {
  auto* const charge = std::get_if<Charge>(&event);
  if (!config_.raise || !charge) return std::nullopt;
  std::erase_if(charge->findings, [](const Finding& finding) {
    return !finding.escape || finding.escape->rule != Rule::state ||
           finding.escape->state == Output::State::gradient;
  });
  std::optional<Finding> finding = gravest_of(std::move(*charge));
  if (!finding) return std::nullopt;
  finding->doubt = Doubt::follows_raise;
  return record(*std::move(finding));
}

// Nothing if it is neither news nor one more time.
std::optional<Judgement> Verdicts::record(Finding finding) {
  const Birth& birth = *finding.taint.birth;
  const Verdict verdict = finding.verdict();
  const bool is_stop = stops() && verdict == Verdict::stop;
  // The gradient that a NaN enters is no news once the NaN itself has been reported.
  if (!is_stop && birth.fed_by && site_of(*birth.fed_by).told.verdict == Verdict::stop) return std::nullopt;
  if (finding.doubt == Doubt::unused_loss && !unused_loss_) unused_loss_ = finding;

  Site& site = site_of(birth);
  // An operator with several outputs has a birth for each.
  const bool is_repeat = !std::exchange(birth.fate.is_counted, true) &&
                         std::exchange(site.last_counted, birth.sequence) != birth.sequence;
  const bool is_in_new_step = site.told.tally.last_step != birth.site.step;
  if (is_repeat) site.told.tally.add(birth.site.step);
  const bool is_first = (verdict >= site.told.verdict || finding.doubt == Doubt::follows_raise) &&
                        site.verdicts_told.emplace(verdict, birth.site.program).second;
  if (!site.told.first) site.told.first = finding.taint.birth;
  site.told.verdict = std::max(site.told.verdict, verdict);
  has_stopped_ |= is_stop;
  if (!is_first && !is_repeat && !is_stop) return std::nullopt;
  return Judgement{std::move(finding), site.told, is_first || is_stop, is_in_new_step, is_stop};
}

}  // namespace nanwatch
