#include "lineage/escapes.h"

#include <algorithm>

#include "lineage/propagation.h"

namespace nanwatch {
namespace {

bool is_born_apart(const Birth& birth, const Birth& guilty) {
  const auto is_finite = [](const TensorFacts& input) { return input.stats && input.stats->finite(); };
  return birth.cause == Cause::computed && std::ranges::all_of(birth.inputs, is_finite) &&
         (birth.site.stack != guilty.site.stack || birth.site.forward_stack != guilty.site.forward_stack ||
          birth.site.sources != guilty.site.sources);
}

// Adds a finding for the most suspect taint that breaks the rule, if there is one.
template <class Predicate>
Finding* blame(const std::vector<Taint>& taints, const Escape& escape, std::vector<Finding>& findings,
               Predicate breaks_rule) {
  Finding* finding = nullptr;
  for (const Taint& taint : taints) {
    if (taint.birth->site.left_out || !breaks_rule(taint)) continue;
    if (!finding) {
      finding = &findings.emplace_back(Finding{taint, escape});
    } else if (is_born_apart(*taint.birth, *finding->taint.birth)) {
      finding->others.push_back(taint.birth);
    }
  }
  return finding;
}

void check_download(const Work& work, const Input& input, std::vector<Finding>& findings) {
  Finding* finding = blame(taints_of(input), {Rule::host, work.site}, findings, [&](const Taint& taint) {
    const Birth& birth = *taint.birth;
    if (birth.cause == Cause::computed) return true;
    if (birth.site.is_unsampled) return false;  // it may be a missing value, or a mask
    // Bytes that only look non-finite under an assumed type are no evidence.
    return birth.cause == Cause::unknown && (taint.kinds.nan || !birth.is_mask()) &&
           (taint.hops > 0 || !input.is_type_assumed);
  });
  if (finding) finding->is_warning = work.site.after_backward;
}

void check_loss(const Work& work, const Input& input, std::vector<Finding>& findings) {
  const bool is_scalar = input.view.numel() == 1;
  Finding* finding = blame(taints_of(input), {Rule::loss, work.site}, findings, [&](const Taint& taint) {
    // A scaled loss may overflow and still give finite gradients. A pipeline stage may end in masked logits.
    const bool may_be_scaled =
        taint.birth->reason == Reason::loss_scaling || (taint.birth->site.is_unsampled && !taint.kinds.nan);
    return !may_be_scaled && (is_scalar || taint.kinds.nan || !taint.birth->is_mask());
  });
  if (!finding) return;
  // The mask is not at fault, but the operator that picked or summed a masked element is.
  const Taint& taint = finding->taint;
  if (taint.birth->is_mask() && !taint.birth->is_from_unchecked_launch() && !taint.birth->kinds.nan &&
      taint.path && taint.path->reduced) {
    auto reduced = std::make_shared<Birth>(*taint.path->reduced);
    reduced->reason = Reason::mask_arithmetic;
    reduced->fed_by = taint.birth;
    finding->taint = {reduced, taint.kinds};
    if (reduced->site.left_out) findings.pop_back();
  }
}

void check_operands(const Work& work, const Input& input, const LossScaler& scaler,
                    std::vector<Finding>& findings) {
  if (work.kind == Work::Kind::decision) {
    const bool is_refused = work.traits.refuses_nan;
    const Escape escape{is_refused ? Rule::loss : Rule::decision, work.site, false, is_refused};
    // Gradients that the scaler is about to discard may still be ranked, for a log.
    blame(taints_of(input), escape, findings,
          [&](const Taint& taint) { return taint.kinds.nan && !scaler.will_discard(*taint.birth); });
  }
  if (input.role == Input::Role::divisor) {
    // Scaled gradients overflow as a matter of course, and clipping divides by their norm.
    blame(taints_of(input), {Rule::divisor, work.site}, findings, [](const Taint& taint) {
      return taint.kinds.inf() && taint.birth->reason == Reason::overflow &&
             taint.birth->site.phase != Phase::backward;
    });
  }
}

void check_state(const Work& work, const std::vector<Taint>& taints, Output::State state,
                 std::vector<Finding>& findings) {
  const bool is_statistics = state == Output::State::running_statistics;
  // An initialiser may pass through Inf on its way to finite values, as a truncated normal does.
  const bool is_training = work.site.after_backward || work.site.phase == Phase::optimizer;
  if (!is_statistics && !is_training) return;
  blame(taints, {Rule::state, work.site, is_statistics}, findings, [&](const Taint& taint) {
    const bool is_initialiser = taint.birth->reason == Reason::outside_domain && !taint.kinds.nan &&
                                work.site.phase == Phase::forward && !is_statistics;
    // A parameter may hold a mask, but an optimizer does not make one.
    const bool is_mask = taint.birth->is_mask() && taint.birth->site.phase != Phase::optimizer;
    return !is_initialiser && (taint.kinds.nan || !is_mask);
  });
}

}  // namespace

std::vector<Finding> escapes_through(const Work& work, LossScaler& scaler) {
  std::vector<Finding> findings;
  for (const Input& input : work.inputs) {
    if (input.version->taints.empty() && input.version->older.empty()) continue;
    if (work.kind == Work::Kind::download) check_download(work, input, findings);
    if (work.kind == Work::Kind::loss) check_loss(work, input, findings);
    if (work.kind == Work::Kind::state)
      check_state(work, taints_of(input), Output::State::parameter, findings);
    if (work.kind == Work::Kind::inspection) {
      blame(taints_of(input), {Rule::check, work.site}, findings, [](const Taint&) { return true; });
    }
    check_operands(work, input, scaler, findings);
  }
  for (const Output& output : work.outputs) {
    if (output.state != Output::State::none)
      check_state(work, output.version->taints, output.state, findings);
  }
  if (const std::vector<Taint> incurable = scaler.follow(work); !incurable.empty()) {
    blame(incurable, {.rule = Rule::scale, .site = work.site, .scaler = work.traits.scaler}, findings,
          [](const Taint&) { return true; });
  }
  std::ranges::stable_sort(findings, is_more_suspect, &Finding::taint);
  return findings;
}

}  // namespace nanwatch
