#include "lineage/escapes.h"

#include <algorithm>

#include "lineage/inheritance.h"

namespace nanwatch {
namespace {

using Use = Traits::Use;

// Nothing for a taint that does not break the rule.
using Breach = std::optional<Doubt>;

Breach breach_if(bool is_broken, Doubt doubt = Doubt::none) {
  return is_broken ? Breach(doubt) : std::nullopt;
}

bool is_born_apart(const Birth& birth, const Birth& guilty) {
  const auto is_finite = [](const TensorFacts& input) { return input.stats && input.stats->finite(); };
  return birth.cause == Cause::computed && std::ranges::all_of(birth.inputs, is_finite) &&
         (birth.site.stack != guilty.site.stack || birth.site.forward_stack != guilty.site.forward_stack ||
          birth.site.sources != guilty.site.sources);
}

// Whether it came out of arithmetic, or may have for all that is known.
bool may_be_computed(const Taint& taint, const Input& input) {
  const Birth& birth = *taint.birth;
  if (birth.cause == Cause::computed) return true;
  if (birth.site.is_unsampled) return false;  // it may be a missing value, or a mask
  // Bytes that only look non-finite under an assumed type are no evidence.
  return birth.cause == Cause::unknown && (taint.kinds.nan || !birth.is_mask()) &&
         (taint.hops > 0 || !input.is_type_assumed);
}

// A NaN from outside that has spoilt other values, in a program that shows no sign of expecting one.
bool is_unexpected_input(const Taint& taint) {
  const Birth& birth = *taint.birth;
  // A lone number is how some frameworks upload a literal.
  const bool is_literal = birth.output.shape.known && birth.output.shape.rank == 0;
  return ((birth.cause == Cause::input && !is_literal) || birth.cause == Cause::peer) && taint.kinds.nan &&
         taint.has_passed_arithmetic && !birth.fate.was_tested();
}

// The mask is not at fault, but the operator that picked or summed a masked element is.
void blame_the_reduction(Taint& taint) {
  const Birth& mask = *taint.birth;
  if (!mask.is_mask() || mask.is_from_unchecked_launch() || mask.kinds.nan || !taint.path ||
      !taint.path->reduced)
    return;
  auto reduced = std::make_shared<Birth>(*taint.path->reduced);
  reduced->reason = Reason::mask_arithmetic;
  reduced->fed_by = taint.birth;
  taint = {reduced, taint.kinds};
}

class Rules {
 public:
  Rules(const Work& work, LossScaler& scaler) : work_(work), scaler_(scaler) {}

  std::vector<Finding> apply() {
    for (const Input& input : work_.inputs) {
      if (!input.version->taints.empty() || !input.version->older.empty())
        check_input(input, taints_of(input));
    }
    for (const Output& output : work_.outputs) {
      if (output.state != Output::State::none) check_state(output.version->taints, output.state, output.view);
    }
    if (const std::vector<Taint> incurable = scaler_.follow(work_); !incurable.empty())
      blame(incurable, {.rule = Rule::scale, .scaler = work_.traits.scaler}, is_always_broken);
    std::ranges::stable_sort(findings_, is_more_suspect, &Finding::taint);
    return std::move(findings_);
  }

 private:
  static Breach is_always_broken(const Taint& /*taint*/) { return Doubt::none; }

  // Adds a finding for each taint that breaks the rule, since the user may have excused the most suspect.
  template <class Test>
  void blame(const std::vector<Taint>& taints, Escape escape, Test breach_by) {
    const size_t first = findings_.size();
    for (Taint taint : taints) {
      const Breach breach = taint.birth->site.left_out ? std::nullopt : breach_by(taint);
      if (!breach) continue;
      if (escape.rule == Rule::loss && !escape.is_refused) blame_the_reduction(taint);
      if (taint.birth->site.left_out) continue;
      for (Finding& likelier : std::span(findings_).subspan(first)) {
        if (is_born_apart(*taint.birth, *likelier.taint.birth)) likelier.others.push_back(taint.birth);
      }
      escape.site = work_.site;
      findings_.push_back({taint, escape, *breach});
    }
  }

  // Gradients that the scaler is about to discard may still be read or ranked, for a log.
  bool is_discarded(const Taint& taint) const { return scaler_.will_discard(*taint.birth); }
  bool is_harmless(const Taint& taint) const { return is_meant(taint) || is_discarded(taint); }

  void check_input(const Input& input, const std::vector<Taint>& taints) {
    switch (work_.kind) {
      case Work::Kind::download:
        return check_download(input, taints);
      case Work::Kind::loss:
        return check_loss(input, taints);
      case Work::Kind::decision:
        return check_decision(taints);
      case Work::Kind::state:
        return check_state(taints, Output::State::parameter, input.view);
      case Work::Kind::gradient:
        return blame(taints,
                     {.rule = Rule::state,
                      .state = Output::State::gradient,
                      .view = View::dense(work_.parameter_address, input.view.dtype, 1)},
                     is_always_broken);
      case Work::Kind::inspection:
        return blame(taints, {Rule::check}, is_always_broken);
      case Work::Kind::results:
        return;
      default:
        check_operand(input, taints);
        if (work_.traits.scaler_part == Traits::ScalerPart::checks_gradients) check_scaled_gradient(taints);
    }
  }

  void check_download(const Input& input, const std::vector<Taint>& taints) {
    const bool is_saved = work_.site.checkpoint == Checkpoint::saving;
    // Before any training, a computed value stops the run wherever on the host it goes.
    if (!is_saved || !work_.site.after_backward) {
      blame(taints, {Rule::host}, [&](const Taint& taint) {
        return breach_if(may_be_computed(taint, input) && !is_harmless(taint), doubt_on_host(input, taint));
      });
    }
    if (is_saved) {
      blame(taints, {.rule = Rule::checkpoint, .view = input.view}, [&](const Taint& taint) {
        const bool is_nan_from_host = taint.birth->cause == Cause::input && taint.kinds.nan;
        return breach_if((may_be_computed(taint, input) || is_nan_from_host) && !is_harmless(taint),
                         Doubt::by_rule);
      });
    } else {
      blame(taints, {Rule::served},
            [](const Taint& taint) { return breach_if(is_unexpected_input(taint), Doubt::by_rule); });
    }
  }

  Doubt doubt_on_host(const Input& input, const Taint& taint) const {
    if (work_.site.after_backward) return Doubt::trainer_may_skip;
    const bool may_be_mask = !taint.kinds.nan && !taint.kinds.pos_inf;
    if (taint.birth->site.is_unsampled && (taint.birth->may_be_meant || may_be_mask)) return Doubt::unsampled;
    if (taint.may_be_literal && !taint.kinds.nan) return Doubt::may_be_literal;
    return input.role == Input::Role::differentiable && input.view.numel() == 1 ? Doubt::unused_loss
                                                                                : Doubt::none;
  }

  void check_loss(const Input& input, const std::vector<Taint>& taints) {
    const bool is_scalar = input.view.numel() == 1;
    blame(taints, {Rule::loss}, [&](const Taint& taint) {
      // A scaled loss may overflow and still give finite gradients. A pipeline stage may end in masked
      // logits.
      const Birth& birth = *taint.birth;
      if (birth.reason == Reason::loss_scaling) return Breach{};
      if (birth.site.is_unsampled && !taint.kinds.nan)
        return breach_if(is_scalar && birth.cause == Cause::computed, Doubt::unsampled);
      return breach_if(is_scalar || taint.kinds.nan || !birth.is_mask());
    });
  }

  void check_decision(const std::vector<Taint>& taints) {
    const bool is_refused = work_.traits.refuses_nan;
    blame(taints, {.rule = is_refused ? Rule::loss : Rule::decision, .is_refused = is_refused},
          [&](const Taint& taint) {
            // A sort puts NaN last, which is a common way to set missing values aside.
            const Birth& birth = *taint.birth;
            const bool is_set_aside =
                work_.traits.use == Use::sorts && birth.kinds.nan &&
                (birth.cause == Cause::constant || (birth.cause == Cause::input && birth.fate.was_tested()));
            return breach_if(taint.kinds.nan && !is_set_aside && !is_discarded(taint));
          });
  }

  void check_operand(const Input& input, const std::vector<Taint>& taints) {
    if (input.role == Input::Role::divisor) {
      // Scaled gradients overflow as a matter of course, and clipping divides by their norm.
      blame(taints, {Rule::divisor}, [](const Taint& taint) {
        const Birth& birth = *taint.birth;
        return breach_if(taint.kinds.inf() && birth.site.phase != Phase::backward &&
                         (birth.reason == Reason::overflow || birth.reason == Reason::unexplained_inf));
      });
    }
    if (work_.traits.use == Use::casts_to_integer) {
      blame(taints, {Rule::cast}, [&](const Taint& taint) -> Breach {
        const Birth& birth = *taint.birth;
        if (birth.cause == Cause::uninitialised || is_discarded(taint)) return std::nullopt;
        // The log of 0 is often cast and then passed over, as in T5's position buckets.
        if (!taint.kinds.nan)
          return breach_if(
              birth.cause == Cause::computed && birth.reason != Reason::log_of_zero && !is_meant(taint),
              Doubt::only_inf);
        return birth.fate.was_tested() || birth.cause == Cause::constant ? Doubt::was_tested : Doubt::none;
      });
    }
    // A gradient formula compares in order to mask what it has computed.
    if (work_.traits.use == Use::compares && work_.site.phase != Phase::backward) {
      blame(taints, {Rule::comparison}, [&](const Taint& taint) {
        const bool is_computed = taint.kinds.nan && may_be_computed(taint, input) && !is_harmless(taint);
        return breach_if(is_computed || is_unexpected_input(taint), Doubt::by_rule);
      });
    }
  }

  // A short run may end with every step skipped, long before the scale has fallen to 1.
  void check_scaled_gradient(const std::vector<Taint>& taints) {
    blame(taints, {.rule = Rule::scale, .scaler = work_.traits.scaler}, [](const Taint& taint) {
      const Reason reason = taint.birth->reason;
      return breach_if(reason == Reason::division_by_zero || reason == Reason::zero_by_zero,
                       Doubt::scaler_skips);
    });
  }

  void check_state(const std::vector<Taint>& taints, Output::State state, const View& view) {
    const bool is_statistics = state == Output::State::running_statistics;
    const bool is_training = work_.site.after_backward || work_.site.phase == Phase::optimizer;
    if (!is_statistics && !is_training) return;
    blame(taints, {.rule = Rule::state, .state = state, .view = view}, [&](const Taint& taint) {
      // A parameter may hold a mask, but an optimizer does not make one.
      const bool is_mask = taint.birth->is_mask() && taint.birth->site.phase != Phase::optimizer;
      const bool is_initialiser =
          may_be_initialiser(taint) && work_.site.phase == Phase::forward && !is_statistics;
      return breach_if(!is_initialiser && (taint.kinds.nan || !is_mask));
    });
  }

  const Work& work_;
  LossScaler& scaler_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> escapes_through(const Work& work, LossScaler& scaler) {
  return Rules(work, scaler).apply();
}

}  // namespace nanwatch
