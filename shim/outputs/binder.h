// Works out the byte ranges that a launch touches, from its kernel's AccessPlan. They are cached by the few
// arguments that they depend on, which seldom include a pointer, so most launches only look them up.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "outputs/access.h"
#include "outputs/coverage.h"
#include "outputs/evaluator.h"
#include "outputs/planner.h"

namespace nanwatch::outputs {

class Binder {
 public:
  // Launches must have at least `argument_bytes`.
  Binder(AccessPlan plan, uint32_t argument_bytes);

  void bind(std::span<const std::byte> arguments, const LaunchShape& shape, std::vector<Access>& accesses);

 private:
  static constexpr size_t kRemembered = 16;

  // An access whose `begin` is still an offset, and whose pointer is still to be read.
  struct Extent {
    uint32_t slot = 0;  // where the pointer is in the packed arguments
    Access access;
  };
  struct Remembered {
    std::vector<uint64_t> key;
    std::vector<Extent> extents;
  };
  struct Task {
    Box box;
    size_t first_site = 0;
  };
  // What one load or store touches in one box of threads.
  struct Piece {
    uint32_t slot = 0;
    const PlannedSite* site = nullptr;
    Access::Constants constants;
    bool is_bounded = false;
    bool is_certain = false;
    int64_t begin = 0;
    int64_t end = 0;
    Lattice lattice;
  };

  void find_inputs();
  void make_key(const LaunchShape& shape);
  const std::vector<Extent>& extents_for(const LaunchShape& shape);
  FloatClass class_of(const Fill& fill) const;
  void explore(const Channel& channel, const LaunchShape& shape);
  void run(const Channel& channel, Task task, bool may_cut, bool in_detail);
  void visit(const Channel& channel, const PlannedSite& site, bool in_detail);
  void add_slots(const Channel& channel, const Affine& slot, Piece piece);
  Extent summarise(const Channel& channel, std::span<const Piece> pieces);

  AccessPlan plan_;
  uint32_t argument_bytes_;
  std::vector<Parameter> inputs_;  // the arguments that extents depend on
  std::vector<Fill> passed_fills_;

  std::mutex mutex_;  // guards the members below
  std::span<const std::byte> arguments_;
  Evaluator evaluator_;
  std::array<Remembered, kRemembered> remembered_;
  size_t oldest_ = 0;
  std::vector<uint64_t> key_;
  std::vector<Task> tasks_;
  std::vector<Piece> pieces_;
  std::vector<Lattice> lattices_;
};

}  // namespace nanwatch::outputs
