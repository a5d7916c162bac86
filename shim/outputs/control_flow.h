// A program's blocks, dominators and loops. Paths that can only trap are left out: after a trap there is
// nothing left to scan.
#pragma once

#include <cstdint>
#include <vector>

#include "outputs/program.h"

namespace nanwatch::outputs {

inline constexpr uint32_t kFallThrough = UINT32_MAX;

struct Edge {
  uint32_t block = 0;
  uint32_t choice = kFallThrough;  // index into the targets of the source block's last step
};

struct Block {
  uint32_t begin = 0;  // index into Program::steps
  uint32_t end = 0;
  std::vector<Edge> successors;
  std::vector<uint32_t> predecessors;
  uint32_t dominator = 0;
  uint32_t loop = 0;  // the innermost that holds this block
  // The block that this one's condition is relative to: its dominator, or the head of the dominator's loop
  // if this block is outside that loop.
  uint32_t anchor = 0;
  bool always_follows_anchor = false;
};

// Loop 0 is the kernel itself. A loop comes after its parent.
struct Loop {
  uint32_t head = 0;
  uint32_t parent = 0;
  uint32_t depth = 0;
  uint32_t exits = 0;  // how many edges leave it
};

// Blocks are ordered so that only the edges that repeat a loop lead backwards.
class ControlFlow {
 public:
  // Throws Unanalysable.
  explicit ControlFlow(const Program& program);

  std::vector<Block> blocks;
  std::vector<Loop> loops;

  bool is_head(uint32_t block) const { return block != 0 && loops[blocks[block].loop].head == block; }
  bool contains(uint32_t loop, uint32_t block) const;
  bool dominates(uint32_t above, uint32_t block) const;
  // The outermost loop that holds `from` but not `to`, or 0.
  uint32_t loop_left(uint32_t from, uint32_t to) const;

 private:
  void find_dominators();
  void find_loops();
  bool always_reaches(uint32_t from, uint32_t to, std::vector<uint32_t>& marks) const;
  void count_work() const;

  mutable uint64_t work_ = 0;
};

}  // namespace nanwatch::outputs
