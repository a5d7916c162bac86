#include "lineage/escapes.h"

#include <algorithm>

#include "lineage/propagation.h"

namespace nanwatch {
namespace {

using Family = OperatorTraits::Family;

bool is_born_apart(const Birth& birth, const Birth& guilty) {
  const auto is_finite = [](const TensorFacts& input) { return input.stats && input.stats->finite(); };
  return birth.cause == Cause::computed && std::ranges::all_of(birth.inputs, is_finite) &&
         (birth.label.stack != guilty.label.stack || birth.label.forward_stack != guilty.label.forward_stack);
}

// Adds a finding for the most suspect mark that breaks the rule, if there is one.
template <class Predicate>
Finding* blame(const std::vector<Mark>& marks, const Escape& escape, std::vector<Finding>& findings,
               Predicate breaks_rule) {
  Finding* finding = nullptr;
  for (const Mark& mark : marks) {
    if (mark.birth->label.left_out || !breaks_rule(mark)) continue;
    if (!finding) {
      finding = &findings.emplace_back(Finding{mark, escape});
    } else if (is_born_apart(*mark.birth, *finding->mark.birth)) {
      finding->others.push_back(mark.birth);
    }
  }
  return finding;
}

void check_download(const Work& work, const Input& input, std::vector<Finding>& findings) {
  Finding* finding = blame(marks_of(input), {Rule::host, work.label}, findings, [&](const Mark& mark) {
    const Birth& birth = *mark.birth;
    if (birth.cause == Cause::computed) return true;
    if (birth.label.is_unsampled) return false;  // it may be a missing value, or a mask
    // Bytes that only look non-finite under an assumed type are no evidence.
    return birth.cause == Cause::unknown && (mark.kinds.nan || !birth.is_mask()) &&
           (mark.hops > 0 || !input.is_type_assumed);
  });
  if (finding) finding->is_warning = work.label.after_backward;
}

void check_loss(const Work& work, const Input& input, std::vector<Finding>& findings) {
  const bool is_scalar = input.view.numel() == 1;
  Finding* finding = blame(marks_of(input), {Rule::loss, work.label}, findings, [&](const Mark& mark) {
    // A scaled loss may overflow and still give finite gradients. A pipeline stage may end in masked logits.
    const bool may_be_scaled =
        mark.birth->reason == Reason::loss_scaling || (mark.birth->label.is_unsampled && !mark.kinds.nan);
    return !may_be_scaled && (is_scalar || mark.kinds.nan || !mark.birth->is_mask());
  });
  if (!finding) return;
  // The mask is not at fault, but the operator that picked or summed a masked element is.
  const Mark& mark = finding->mark;
  if (mark.birth->is_mask() && !mark.birth->is_from_unchecked_launch() && !mark.birth->kinds.nan &&
      mark.path && mark.path->reduced) {
    auto reduced = std::make_shared<Birth>(*mark.path->reduced);
    reduced->reason = Reason::mask_arithmetic;
    reduced->fed_by = mark.birth;
    finding->mark = {reduced, mark.kinds};
    if (reduced->label.left_out) findings.pop_back();
  }
}

void check_operands(const Work& work, const Input& input, bool scaler_in_use,
                    std::vector<Finding>& findings) {
  if (work.kind == Work::Kind::decision) {
    const bool is_refused = work.traits.refuses_nan;
    const Escape escape{is_refused ? Rule::loss : Rule::decision, work.label, false, is_refused};
    // Gradients that GradScaler is about to discard may still be ranked, for a log.
    blame(marks_of(input), escape, findings, [&](const Mark& mark) {
      const bool will_be_discarded = scaler_in_use && mark.birth->label.phase == Phase::backward;
      return mark.kinds.nan && !will_be_discarded;
    });
  }
  if (input.role == Input::Role::divisor) {
    // Scaled gradients overflow as a matter of course, and clipping divides by their norm.
    blame(marks_of(input), {Rule::divisor, work.label}, findings, [](const Mark& mark) {
      return mark.kinds.inf() && mark.birth->reason == Reason::overflow &&
             mark.birth->label.phase != Phase::backward;
    });
  }
}

void check_state(const Work& work, const Output& output, std::vector<Finding>& findings) {
  const bool is_statistics = output.state == Output::State::running_statistics;
  // Initialisers pass through Inf on the way to finite values, as trunc_normal_ does.
  const bool is_training = work.label.after_backward || work.label.phase == Phase::optimizer;
  if (!is_statistics && !is_training) return;
  blame(output.value->marks, {Rule::state, work.label, is_statistics}, findings, [&](const Mark& mark) {
    const bool is_initialiser = mark.birth->reason == Reason::outside_domain && !mark.kinds.nan &&
                                work.label.phase == Phase::forward && !is_statistics;
    // A parameter may hold a mask, but an optimizer does not make one.
    const bool is_mask = mark.birth->is_mask() && mark.birth->label.phase != Phase::optimizer;
    return !is_initialiser && (mark.kinds.nan || !is_mask);
  });
}

const Stats* stats_of(const Work& work, Input::Role role) {
  const auto input = std::ranges::find(work.inputs, role, &Input::role);
  return input != work.inputs.end() && input->value->stats ? &*input->value->stats : nullptr;
}

}  // namespace

std::vector<Finding> EscapeRules::apply(const Work& work) {
  std::vector<Finding> findings;
  for (const Input& input : work.inputs) {
    if (input.value->marks.empty() && input.value->older.empty()) continue;
    if (work.kind == Work::Kind::download) check_download(work, input, findings);
    if (work.kind == Work::Kind::backward) check_loss(work, input, findings);
    if (work.kind == Work::Kind::inspection) {
      blame(marks_of(input), {Rule::check, work.label}, findings, [](const Mark&) { return true; });
    }
    check_operands(work, input, scaler_in_use_, findings);
  }
  for (const Output& output : work.outputs) {
    if (output.state != Output::State::none) check_state(work, output, findings);
  }
  follow_scaler(work, findings);
  std::ranges::stable_sort(findings, is_more_suspect, &Finding::mark);
  return findings;
}

// The scale is read at the update: with a fused optimizer, the look at the gradients is given a scale of 1.
void EscapeRules::follow_scaler(const Work& work, std::vector<Finding>& findings) {
  if (work.traits.family == Family::unscale) {
    scaler_in_use_ = true;
    for (const Input& input : work.inputs) {
      for (const Mark& mark : marks_of(input)) add_mark(seen_by_scaler_, mark);
    }
  }
  if (work.traits.family != Family::update_scale) return;
  const Stats* scale = stats_of(work, Input::Role::scale);
  const Stats* overflowed = stats_of(work, Input::Role::overflow_flag);
  if (scale && overflowed && scale->max <= 1 && overflowed->max > 0) {
    blame(seen_by_scaler_, {Rule::scale, work.label}, findings, [](const Mark&) { return true; });
  }
  seen_by_scaler_.clear();
}

}  // namespace nanwatch
