// Work, which is one operator, library call or bare kernel, and the versions of memory that it reads and
// writes. A version is fixed when its writer is enqueued, so results can come late and addresses be reused.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lineage/birth.h"
#include "lineage/ceiling.h"
#include "lineage/traits.h"

namespace nanwatch {

class Judge;
struct Suspects;
struct Version;
struct Work;
using VersionRef = std::shared_ptr<Version>;
using WorkRef = std::shared_ptr<Work>;

// The explanation for non-finite elements that no checked work wrote.
struct Arrival {
  Cause cause = Cause::unknown;
  WorkSite site;
};
using ArrivalRef = std::shared_ptr<const Arrival>;

// The layout of a pitched copy, whose padding holds nothing.
struct Rows {
  uint64_t width = 0;  // in bytes; 0 if there is no padding
  uint64_t pitch = 0;
};

// What is known of the zeros among a version's elements.
struct Zeros {
  bool are_masked = false;  // they are what a softmax or an exp made of a mask
  float lost_epsilon = 0;   // this was added to keep them from zero, and the type rounded it away

  bool are_explained() const { return are_masked || lost_epsilon != 0; }
};

// Makes the versions of a graph's latest replay, as they are asked for.
class ReplayedVersions {
 public:
  virtual VersionRef latest(uint32_t number) = 0;

 protected:
  ~ReplayedVersions() = default;
};

// What some memory holds from one write to the next.
struct Version {
  // Set as work is enqueued. A result that is lost resets `epoch` and `arrival`.
  std::optional<View> view;  // nothing for bytes of no known type
  Rows rows;
  // If its view has gaps: the floats of its own and of the versions beneath. Empty if the gaps may be floats
  // too.
  std::vector<Field> fields;
  bool by_comparison = false;    // a scan before and after tells what its writer changed
  bool is_type_certain = false;  // some work has read or written every element as that type
  uint64_t epoch = 0;            // the ledger's when it was written; unchecked work starts a new one
  ArrivalRef arrival;
  std::vector<VersionRef> probes;  // bytes of no known type, scanned as each likely one
  std::vector<VersionRef> parts;   // other views of it that have been scanned
  bool was_read = false;
  bool is_thinned = false;    // it is scanned only after an alarm, or not at all
  bool is_unsampled = false;  // it was written between the samples of --every, with no scan
  uint64_t trail = 0;         // and this numbers the trail that its writer is in
  // In a capture: whether a replay will tell if it is finite, and whether it will between samples too.
  bool is_replay_checked = false;
  bool is_at_escape = false;
  // If there is one, this only stands in the ledger for the version with this number there.
  std::shared_ptr<ReplayedVersions> replayed;
  uint32_t replayed_number = 0;
  // The judge makes these two certain.
  Ceiling ceiling;       // of its view's elements
  Ceiling span_ceiling;  // and of the gaps between them, read as the same type

  // Filled in by the judge.
  bool settled = false;                      // its writer has been judged
  std::optional<Stats> stats;                // nothing if it was not scanned, or the result was lost
  bool is_inferred = false;                  // it was not scanned, and its ceiling shows that it is finite
  std::vector<Taint> taints;                 // of the elements in its view
  std::vector<Taint> older;                  // of what it did not overwrite
  std::shared_ptr<const Suspects> suspects;  // if it is unsampled, whose taints are only possible too
  Zeros zeros;
  uint64_t writer = 0;  // its sequence
  // Work that cannot be judged until this is settled. Most versions have one reader, which needs no list.
  WorkRef first_waiting;
  std::vector<WorkRef> also_waiting;

  bool is_checked() const { return stats || is_inferred; }
  bool lacks_statistics() const { return (is_thinned || is_unsampled) && !stats; }
};

// The part of a version that has not been overwritten. Copies move versions: an address here is the
// version's own plus `shift`.
struct Piece {
  Range range;
  VersionRef version;
  uint64_t shift = 0;
  ArrivalRef arrival;        // beneath an output: what explains a NaN that turns up here
  bool is_doubtful = false;  // beneath an output: unchecked work has run since it was written
};

// In a list operator, an output depends only on the inputs of its own lane, and on those of none.
inline constexpr int kNoLane = -1;

struct Input {
  using Role = InputRole;

  View view;
  Shape shape;
  std::string_view name;
  int lane = kNoLane;
  Role role = Role::plain;
  bool is_bound_only = false;    // the work may read less than the view
  bool is_type_assumed = false;  // bytes, read as what was last written there or as the work's output
  bool is_distrusted = false;    // it is scanned even if its version has been
  bool may_be_output = false;    // a pointer that is not const: the work may only write there
  bool is_overwritten = false;
  VersionRef version;
};

struct Output {
  // Whether it is lasting state, which a NaN must not reach.
  enum class State : uint8_t { none, parameter, running_statistics, buffer, optimizer, gradient };

  View view;
  Shape shape;
  int lane = kNoLane;
  State state = State::none;
  Kinds constants;             // what the work stores on purpose
  bool by_comparison = false;  // the view is only a bound, so it is scanned before the work as well
  bool is_shared_with_host = false;
  VersionRef version;
  std::vector<Piece> beneath;  // what was there, where the output does not replace it
};

inline bool share_a_lane(const Input& input, const Output& output) {
  return input.lane == kNoLane || output.lane == kNoLane || input.lane == output.lane;
}

// Work that is judged only if something calls for that, since mostly it is clean and there is much of it.
class DeferredWork {
 public:
  // The work that stands for it has all of its results.
  virtual void on_results(Judge& judge, Work& work) = 0;
  // A scan that has waited for those results has found a NaN or an Inf.
  virtual void on_sighting(Judge& /*judge*/) {}

 protected:
  ~DeferredWork() = default;
};

struct Work {
  enum class Kind : uint8_t {
    compute,
    upload,      // its outputs come from the host
    receive,     // its outputs come from other ranks too
    input_scan,  // our own scan of an input that nothing describes; its one output is that view
    download,    // its inputs reach the host
    loss,        // its input is the loss
    decision,    // its input is turned into positions
    state,       // its inputs are weights now, though their writer could not tell
    gradient,    // an optimizer is about to apply its inputs
    inspection,  // the user asks about its input
    results,     // of a graph, whose inputs are only scanned
    deferred,    // it stands for other work
    discarded,   // nothing to judge: its launch failed, or it is a probe
  };

  Kind kind = Kind::compute;
  WorkSite site;
  Traits traits;
  Growth growth;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  uint32_t launches = 0;  // that count as checked once every output is
  bool inputs_unknown = false;
  bool divides_by_constant_zero = false;
  bool has_non_finite_factor = false;  // a library call's alpha or beta
  double constant_factor = 0;          // a scalar operand, if it has one
  double largest_constant = 0;         // the magnitude of the largest finite scalar operand
  bool has_negative_constant = false;
  float epsilon = 0;     // a scalar operand that is added or is a bound, and too small for fp16
  uint64_t samples = 0;  // the first dimension of what the user passed, which the operator may have flattened
  uint64_t parameter_address = 0;  // for a gradient: what it is to be applied to
  std::shared_ptr<InputCopies> input_copies;
  const FusedOperators* fused = nullptr;   // lives for good
  std::shared_ptr<KeptWork> kept;          // its launches, for a replay
  std::shared_ptr<DeferredWork> deferred;  // that it stands for, or that may explain an input scan

  // The scheduler's.
  uint64_t sequence = 0;  // in the order of enqueuing
  uint32_t blockers = 0;  // results and inputs that are still to come

  bool is_point_of_escape() const {
    return kind == Kind::download || kind == Kind::loss || kind == Kind::decision || kind == Kind::state;
  }
};

}  // namespace nanwatch
