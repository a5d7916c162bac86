#include "lineage/lasting_state.h"

namespace nanwatch {
namespace {

using State = Output::State;

// Whether anything has been computed from it since it was put there.
bool has_been_used(const Taint& taint) {
  return taint.birth->fate.last_arithmetic > taint.written_at();
}

// A test that comes after the write may only find the damage, which shows once the value is used or left
// there.
bool may_be_mended(const Taint& taint, bool is_last_look) {
  const Fate& fate = taint.birth->fate;
  return fate.was_tested() &&
         (fate.first_test < taint.written_at() || (!is_last_look && !has_been_used(taint)));
}

bool is_loaded(const Taint& taint) {
  return taint.last_site().checkpoint == Checkpoint::loading;
}

std::optional<Doubt> breach_by_computed(const Taint& taint, State state, bool is_last_look) {
  const Birth& birth = *taint.birth;
  const WorkSite& writer = taint.last_site();
  if (state == State::optimizer) return Doubt::none;
  if (may_be_initialiser(taint)) return std::nullopt;
  const bool is_negative_inf = !taint.kinds.nan && !taint.kinds.pos_inf;
  if (is_negative_inf && birth.reason == Reason::log_of_zero) return std::nullopt;
  // Until training begins, a parameter may be half initialised.
  const bool is_finished = writer.after_backward || is_loaded(taint) || has_been_used(taint) || is_last_look;
  if (state == State::parameter && !is_finished) return std::nullopt;
  if (state == State::buffer && may_be_mended(taint, is_last_look)) return Doubt::was_tested;
  // A large negative mask overflows in fp16, and a table that is worked out beforehand may end in 1/0.
  const bool is_in_a_table = !taint.kinds.nan && birth.reason == Reason::division_by_zero &&
                             writer.module == 0 && !writer.after_backward;
  return (is_negative_inf && birth.reason == Reason::overflow) || is_in_a_table ? Doubt::may_be_mask
                                                                                : Doubt::none;
}

// What comes from outside may be a sentinel, a bound that starts at Inf, or memory that is yet to be loaded.
std::optional<Doubt> breach_by_arrived(const Taint& taint, const StateTensor& tensor, bool is_last_look) {
  const State state = tensor.state;
  const Birth& birth = *taint.birth;
  if (birth.fate.has_escaped && has_been_used(taint)) return Doubt::none;
  if (state == State::optimizer && taint.has_passed_arithmetic) return Doubt::none;
  // A weight may have overflowed on the host, on its way to a narrower type.
  if (state == State::parameter && has_been_used(taint)) return Doubt::none;
  if (!taint.kinds.nan) return std::nullopt;
  if (state == State::buffer) {
    const bool is_its_own_sentinel = birth.output.view.address == tensor.view.address && !is_loaded(taint);
    if (taint.has_passed_arithmetic && !is_its_own_sentinel)
      return may_be_mended(taint, is_last_look) ? Doubt::was_tested : Doubt::none;
    return is_loaded(taint) ? std::optional(Doubt::not_yet_used) : std::nullopt;
  }
  if (is_loaded(taint) || taint.has_passed_arithmetic || has_been_used(taint)) return Doubt::none;
  return is_last_look ? std::optional(Doubt::not_yet_used) : std::nullopt;
}

}  // namespace

std::vector<Finding> escapes_into(const StateTensor& tensor, const std::vector<Taint>& taints,
                                  const LossScaler& scaler, bool is_last_look) {
  std::vector<Finding> findings;
  for (const Taint& taint : taints) {
    const Birth& birth = *taint.birth;
    if (!is_suspect(taint) || (tensor.state == State::buffer && scaler.will_discard(birth))) continue;
    const std::optional<Doubt> doubt = birth.cause == Cause::computed
                                           ? breach_by_computed(taint, tensor.state, is_last_look)
                                           : breach_by_arrived(taint, tensor, is_last_look);
    if (!doubt) continue;
    Finding finding{taint, Escape{Rule::state, taint.last_site(), tensor.state, tensor.view}, *doubt};
    if (finding.verdict() > birth.fate.verdict_in_state) findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace nanwatch
