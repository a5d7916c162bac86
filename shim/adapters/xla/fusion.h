// The body of a fusion: what reaches each of its outputs, and which line is likeliest to have made a NaN
// there.
#pragma once

#include <atomic>
#include <memory>

#include "adapters/xla/operations.h"
#include "adapters/xla/origins.h"
#include "base/guarded.h"
#include "engine/selection.h"
#include "lineage/fused_operators.h"

namespace nanwatch::xla {

// A fusion's instructions, with those of nested fusions put in their place.
struct Body {
  std::vector<Node> nodes;
  std::vector<Origin> origins;
  std::vector<Array> parameters;
  std::vector<int> outputs;     // a node for each leaf of the result
  std::optional<int> decision;  // a node that turns floats into positions

  // Nothing if it is not as expected.
  static std::optional<Body> of(const Listed& fusion, const Listing& listing, Origins& origins);
};

// Whether a NaN that enters it is hidden in positions, and it is not one of those that expect NaN.
bool makes_a_decision(const Instruction& instruction);

class Fusion final : public FusedOperators {
 public:
  // How a node's NaN may get to another.
  enum class Path : uint8_t { none, through_select, open };

  Fusion(Body body, std::span<const Array> results);

  const Body& body() const { return body_; }
  // For each node.
  std::vector<Path> paths_to(int node) const;
  // The node that computes an output, before it is only moved.
  const Node& maker_of(int output) const;
  // The non-finite constants that may be stored in each output.
  std::vector<Kinds> constants() const;
  bool divides_by(int operand) const;

  // All of its operators, the likeliest first, for inputs of which nothing is known.
  std::vector<Origin> likeliest_first() const;

  // Applies --check and --skip to each of its operators, once. Call it before any narrow_down().
  void select(Selection& selection, std::string_view kernel) const;
  void narrow_down(const Work& work, Birth& birth) const override;
  int risk_of(const Work& work, int output_number, bool is_nan) const override;
  bool identify(const SeenOperation& seen, const Birth& birth, WorkSite& site) const override;

 private:
  struct Suspect {
    int node = 0;
    int score = 0;
    Risk risk;
  };

  std::vector<Bounds> bounds_of_inputs(std::span<const Input> inputs) const;
  std::vector<Suspect> suspects(std::span<const Bounds> inputs, std::span<const Path> paths,
                                bool is_nan) const;
  int origin_to_blame(const Suspect& suspect) const;
  std::set<int> parameters_behind(int node) const;

  Body body_;
  std::vector<int> scanned_outputs_;
  mutable Guarded<std::vector<Selection::Match>> matches_;  // for each origin; empty with no such option
};

// For the site of work whose operators are these.
SourcesId sources_of(std::span<const Origin> origins);

}  // namespace nanwatch::xla
