#include "lineage/inference.h"

namespace nanwatch {
namespace {

// Rounding to the narrowest type adds an eighth.
constexpr double kRoundedUp = 1.25;

// Inputs and outputs other than the first are weights and statistics.
Ceiling ceiling_of_normalised(const Work& work, const Output& output) {
  if (&output != work.outputs.data() || work.outputs.size() < 2 || work.inputs.empty()) return {};
  Ceiling weights{1};
  Ceiling statistics{1};
  for (const Input& input : std::span(work.inputs).subspan(1)) weights = weights | input.version->ceiling;
  for (const Output& other : std::span(work.outputs).subspan(1))
    statistics = statistics | other.version->ceiling;
  const Ceiling centred = work.inputs.front().version->ceiling | statistics;
  return {4 * centred.magnitude * statistics.magnitude * weights.magnitude, (centred | weights).gate};
}

}  // namespace

Ceiling ceiling_from_inputs(const Work& work, const Output& output) {
  using Kind = Growth::Kind;
  const Growth& growth = work.growth;
  const DTypeInfo& type = info(output.view.dtype);
  if (growth.kind == Kind::unknown || work.inputs_unknown) return {};

  Ceiling largest{growth.constant};
  double sum = growth.constant;
  double product = 1;
  bool converts = growth.constant != 0;
  for (const Input& input : work.inputs) {
    if (!share_a_lane(input, output)) continue;
    const Ceiling& ceiling = input.version->ceiling;
    largest = largest | ceiling;
    sum += ceiling.magnitude;
    product *= 1 + ceiling.magnitude;
    converts |= input.view.dtype != output.view.dtype;
  }
  if (growth.kind == Kind::keeps) {
    if (largest.magnitude > type.largest) return {};
    // Without this exception, a cache that is written row by row would creep upwards.
    if (converts) largest.magnitude = std::min(type.largest, largest.magnitude * kRoundedUp);
    return largest;
  }
  Ceiling grown{growth.factor * (growth.kind == Kind::sum ? sum : product), largest.gate};
  if (growth.kind == Kind::squares) grown.magnitude *= product;
  if (growth.kind == Kind::normalises) grown = ceiling_of_normalised(work, output);
  grown.magnitude *= kRoundedUp;
  // In the narrow types arithmetic is always scanned, so that a report can show how an overflow came on.
  const bool is_wide = type.largest > info(DType::f16).largest;
  return is_wide && grown.magnitude < info(DType::bf16).largest ? grown : Ceiling{};
}

Ceiling ceiling_from_beneath(const Output& output) {
  const View& view = output.view;
  Ceiling ceiling{0};
  uint64_t end = view.address;
  for (const Piece& piece : output.beneath) {
    const std::optional<View>& under = piece.version->view;
    const auto is_aligned = [&](uint64_t address) {
      return ((address - view.address) & (info(view.dtype).bytes - 1)) == 0;
    };
    if (piece.range.begin != end || piece.is_doubtful || !under || under->dtype != view.dtype ||
        !is_aligned(under->address + piece.shift) || !is_aligned(piece.range.begin))
      return {};
    ceiling = ceiling | piece.version->span_ceiling;
    end = piece.range.end;
  }
  return end == view.span().end ? ceiling : Ceiling{};
}

Ceiling span_ceiling_of(const Output& output) {
  const Ceiling& own = output.version->ceiling;
  return output.view.is_dense() || !own.exists() ? own : own | ceiling_from_beneath(output);
}

void note_finite(Version& version) {
  version.is_inferred = true;
  version.ceiling = {version.by_comparison ? INFINITY : info(version.view->dtype).largest};
  if (version.view->is_dense()) version.span_ceiling = version.ceiling;
}

}  // namespace nanwatch
