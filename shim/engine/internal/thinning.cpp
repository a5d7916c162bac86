#include "engine/internal/thinning.h"

#include "lineage/inference.h"
#include "lineage/zeros.h"
#include "scan/scanner.h"

namespace nanwatch {
namespace {

using Family = Traits::Family;

bool wants_every_scan(const Config& config) {
  return config.mode == DebugMode::check_all || config.mode == DebugMode::check_all_for_overflow ||
         config.explain || !config.save_inputs.empty();
}

}  // namespace

Thinning::Thinning(const Config& config)
    : most_always_scanned_(wants_every_scan(config) ? kScanAll : config.scan_up_to) {}

Ceiling Thinning::of_output(const Work& work, const Output& output) const {
  if (work.growth.kind == Growth::Kind::unknown || work.kind != Work::Kind::compute ||
      output.is_shared_with_host)
    return {};
  const bool is_fill = work.inputs.empty();
  return is_large(work, output.view, is_fill || work.growth.reach == Growth::Reach::writes_part)
             ? ceiling_from_inputs(work, output)
             : Ceiling{};
}

bool Thinning::spares_input(const Work& work, const Input& input, Ceiling ceiling, bool can_wait) const {
  if (!ceiling.exists() || !is_large(work, input.view, work.growth.reach != Growth::Reach::whole))
    return false;
  const Family family = work.traits.family;
  // The zeros that these make of a mask are excused later, and no alarm would tell of the mask.
  if (family == Family::softmax || family == Family::exponential)
    return can_wait && !may_hold_finite_mask(ceiling, input.view.dtype);
  // A birth's reason may decide its verdict, and comes from the statistics of the inputs.
  return can_wait || family == Family::other || input.role == InputRole::addend ||
         work.growth.kind != Growth::Kind::unknown;
}

bool Thinning::is_row_write(const Work& work, const Output& output) const {
  const Growth& growth = work.growth;
  const auto has_its_type = [&](const Input& input) { return input.view.dtype == output.view.dtype; };
  return growth.kind == Growth::Kind::keeps && growth.reach == Growth::Reach::writes_part &&
         growth.constant == 0 && !work.inputs_unknown && output.state == Output::State::none &&
         !output.is_shared_with_host && std::ranges::all_of(work.inputs, has_its_type) &&
         is_large(work, output.view, true);
}

// A gated scan costs the host as much as any other, so small views gain nothing by it. But a buffer that is
// filled once and then used a row at a time should cost nothing, whatever its size.
bool Thinning::is_large(const Work& work, const View& view, bool is_barely_touched) const {
  if (most_always_scanned_ == kScanAll || view.dtype >= DType::c128 || !Scanner::can_gate(view)) return false;
  // Scans of so many would take several launches.
  if (work.inputs.size() > kernels::LargeBatch::kRegions && work.inputs.front().lane != kNoLane) return true;
  const uint64_t bytes = view.numel() * info(view.dtype).bytes;
  return bytes > most_always_scanned_ || (is_barely_touched && bytes > kernels::kTileBytes);
}

}  // namespace nanwatch
