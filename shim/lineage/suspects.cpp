#include "lineage/suspects.h"

#include <algorithm>

#include "lineage/fused_operators.h"
#include "lineage/inheritance.h"
#include "lineage/ledger.h"
#include "lineage/reason.h"

namespace nanwatch {
namespace {

constexpr size_t kMostSuspects = 48;

std::shared_ptr<Birth> possible_birth(const Work& work, int output_number, Kinds kinds, Cause cause,
                                      bool is_borne_out) {
  const Output& output = work.outputs[output_number];
  auto birth = std::make_shared<Birth>(Birth{.site = work.site,
                                             .cause = cause,
                                             .kinds = kinds,
                                             .sequence = work.sequence,
                                             .output = {{}, output.view, output.shape},
                                             .output_number = output_number,
                                             .is_answer = work.traits.passes_over_nan && !kinds.inf()});
  for (const Input& input : work.inputs) {
    if (share_a_lane(input, output) && birth->inputs.size() < Birth::kMostInputs)
      birth->inputs.push_back(facts_of(input));
  }
  if (cause == Cause::input) birth->site.phase = Phase::input;
  if (cause == Cause::computed && is_borne_out) birth->reason = reason_for(*birth, work);
  if (cause == Cause::computed && work.fused) work.fused->narrow_down(work, *birth);
  return birth;
}

Cause cause_in(const Work& work) {
  if (work.kind == Work::Kind::upload) return Cause::input;
  return work.kind == Work::Kind::receive ? Cause::peer : Cause::computed;
}

Suspect as_suspect(const Work& work, int output_number, Cause cause) {
  const Risks risks = risks_of(work, output_number);
  return {possible_birth(work, output_number, {.nan = true}, cause, risks.nan >= Risks::kBorneOut),
          possible_birth(work, output_number, {.pos_inf = true}, cause, risks.inf >= Risks::kBorneOut),
          risks};
}

// An Inf may have turned into a NaN on its way, but no NaN into an Inf. What was made before an earlier point
// of escape has been through that without showing, and is only half as likely.
int score_of(const Suspect& suspect, bool is_nan, Phase phase_now) {
  const int risk =
      is_nan ? std::max(4 * suspect.risks.nan, 4 * suspect.risks.inf - 1) : 4 * suspect.risks.inf;
  const Phase phase = suspect.if_nan->site.phase;
  const bool has_passed_the_loss = (phase == Phase::forward || phase == Phase::input) &&
                                   (phase_now == Phase::backward || phase_now == Phase::optimizer);
  return has_passed_the_loss && risk < 4 * Risks::kBorneOut - 1 ? risk / 2 : risk;
}

// Of equals, the earliest is the cause if its inputs bear that out. Otherwise the latest has had the fewest
// chances to show elsewhere.
void rank(std::vector<Suspect>& suspects, bool is_nan, Phase phase_now) {
  std::ranges::sort(suspects, std::greater{}, [&](const Suspect& suspect) {
    const int score = score_of(suspect, is_nan, phase_now);
    const uint64_t sequence = suspect.if_nan->sequence;
    return std::pair(std::min(score, 4 * Risks::kBorneOut - 1),
                     score >= 4 * Risks::kBorneOut - 1 ? ~sequence : sequence);
  });
}

void add_suspects_of(const Version& version, Suspects& all) {
  if (!version.is_unsampled || version.is_checked()) return;
  all.is_partial |= !version.suspects || version.suspects->is_partial;
  if (!version.suspects) return;
  for (const Suspect& suspect : version.suspects->likeliest) {
    if (std::ranges::count(all.likeliest, suspect.if_nan, &Suspect::if_nan) == 0)
      all.likeliest.push_back(suspect);
  }
}

Suspects suspects_before(const Work& work, const Output& output) {
  Suspects all{.is_partial = work.inputs_unknown};
  for (const Input& input : work.inputs) {
    if (share_a_lane(input, output)) add_suspects_of(*input.version, all);
  }
  for (const Piece& piece : output.beneath) {
    if (work.kind == Work::Kind::input_scan || !output.version->stats) add_suspects_of(*piece.version, all);
  }
  return all;
}

// An Inf that is there on purpose is gone after a softmax or a product, unless it has made a NaN.
bool may_pass(const Taint& taint, const Work& work, const Input& input) {
  const Traits& traits = work.traits;
  if (traits.use == Traits::Use::tests) return false;
  if (is_suspect(taint) || taint.kinds.nan) return true;
  return input.role != InputRole::attention_mask && traits.family != Traits::Family::exponential &&
         (traits.is_pointwise || input.role == InputRole::addend || traits.use != Traits::Use::computes);
}

void add_possible_taints(const Work& work, int output_number) {
  const Output& output = work.outputs[output_number];
  const auto add = [&](Taint taint) {
    taint.range = output.view.span();
    taint.stripes = Stripes::of(output.view);
    add_taint(output.version->taints, taint);
  };
  std::vector<Taint> inherited;
  for (const Input& input : work.inputs) {
    for (const Taint& taint : share_a_lane(input, output) ? taints_of(input) : std::vector<Taint>{}) {
      if (may_pass(taint, work, input)) add_taint(inherited, taint);
    }
  }
  for (Taint taint : inherited) {
    if (taint.kinds.nan && enters_gradient(taint, work, inherited)) {
      const auto birth = possible_birth(work, output_number, {.nan = true}, taint.birth->cause, false);
      birth->site.phase = work.site.phase;
      birth->fed_by = taint.birth;
      taint = {birth, birth->kinds};
    } else {
      ++taint.hops;
      taint.has_passed_arithmetic |= work.traits.use == Traits::Use::computes;
    }
    add(taint);
  }
  if (output.constants.any())
    add({possible_birth(work, output_number, output.constants, Cause::constant, false), output.constants});
}

// Bytes that were uploaded with no operator, and are gone by now.
void add_upload(const Work& scan, Suspects& all) {
  const Output& output = scan.outputs.front();
  const Piece* const source = likeliest_source(output.beneath, output.view.span());
  if (!source || source->version->is_unsampled || source->version->is_checked()) return;
  const Cause cause = source->arrival->cause;
  all.is_partial |= cause == Cause::unknown;
  if (cause != Cause::input && cause != Cause::peer) return;
  Work upload = scan;
  upload.site = source->arrival->site;
  upload.site.is_unsampled = true;
  all.likeliest.push_back(as_suspect(upload, 0, cause));
}

}  // namespace

void follow_unscanned(const Work& work, int output_number) {
  const Output& output = work.outputs[output_number];
  Suspects all = suspects_before(work, output);
  if (work.kind == Work::Kind::input_scan) {
    output.version->taints = output.version->older;
    add_upload(work, all);
  } else {
    add_possible_taints(work, output_number);
    const Risks risks = risks_of(work, output_number);
    if (risks.nan + risks.inf > 0) all.likeliest.push_back(as_suspect(work, output_number, cause_in(work)));
  }
  if (all.likeliest.size() > kMostSuspects) {
    rank(all.likeliest, true, work.site.phase);
    all.likeliest.resize(kMostSuspects);
    all.is_partial = true;
  }
  output.version->suspects = std::make_shared<const Suspects>(std::move(all));
}

void blame_likeliest(const Work& work, int output_number, Birth& birth) {
  Suspects all = suspects_before(work, work.outputs[output_number]);
  std::vector<Suspect>& suspects = all.likeliest;
  const bool is_nan = birth.kinds.nan;
  std::erase_if(suspects, [&](const Suspect& suspect) { return !is_nan && suspect.risks.inf == 0; });
  if (work.kind != Work::Kind::input_scan) birth.inputs_unknown = all.is_partial;
  // Nothing is more usual than a scaled loss that overflows.
  if (suspects.empty() || birth.reason == Reason::loss_scaling) return;

  const auto own = std::make_shared<const Birth>(birth);
  const Suspect itself{own, own,
                       work.kind == Work::Kind::input_scan ? Risks{} : risks_of(work, output_number)};
  if (score_of(itself, is_nan, work.site.phase) > 0) suspects.push_back(itself);
  rank(suspects, is_nan, work.site.phase);
  const auto birth_of = [&](const Suspect& suspect) {
    return is_nan && suspect.risks.nan >= suspect.risks.inf ? suspect.if_nan : suspect.if_inf;
  };
  if (suspects.front().if_nan != own) {
    birth = *birth_of(suspects.front());
    birth.kinds = own->kinds;
    birth.output = own->output;
    birth.inputs_unknown = all.is_partial;
    birth.seen_in = work.site;
  }
  for (const Suspect& other : std::span(suspects).subspan(1)) {
    const BirthRef possible = birth_of(other);
    birth.other_suspects.push_back(possible->site);
    birth.may_be_meant |= possible->is_answer || possible->cause != Cause::computed;
  }
  // It may as well be one of the others, which the user has not left out.
  birth.site.left_out &= std::ranges::all_of(birth.other_suspects, &WorkSite::left_out);
}

void note_first_sight(Taint& taint, const Work& work, const Output& output) {
  if (taint.birth->output.stats) return;
  const auto birth = std::make_shared<Birth>(*taint.birth);
  birth->output = {{}, output.view, output.shape, output.version->stats};
  birth->seen_in = work.site;
  taint.birth = birth;
}

}  // namespace nanwatch
