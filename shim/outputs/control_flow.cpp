#include "outputs/control_flow.h"

#include <algorithm>

#include "outputs/graph.h"

namespace nanwatch::outputs {
namespace {

using Control = Step::Control;

constexpr uint64_t kMaxWork = 50'000'000;
constexpr uint32_t kUnset = UINT32_MAX;

bool ends_block(const Step& step) {
  return step.control != Control::none && step.control != Control::unknown_call;
}

// Block 0 is empty, so that the entry block is never the head of a loop.
std::vector<Block> split(const std::vector<Step>& steps) {
  std::vector<bool> starts(steps.size() + 1);
  starts[0] = true;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (ends_block(steps[i])) starts[i + 1] = true;
    for (const uint32_t target : steps[i].targets) starts[target] = true;
  }
  std::vector<Block> blocks{{.successors = {{1}}}};
  std::vector<uint32_t> block_of(steps.size());
  for (uint32_t i = 0; i < steps.size(); ++i) {
    if (starts[i]) blocks.push_back({.begin = i});
    blocks.back().end = i + 1;
    block_of[i] = blocks.size() - 1;
  }
  for (size_t i = 1; i + 1 < blocks.size(); ++i) {
    const Step& last = steps[blocks[i].end - 1];
    auto& successors = blocks[i].successors;
    for (uint32_t choice = 0; choice < last.targets.size(); ++choice) {
      successors.push_back({block_of[last.targets[choice]], choice});
    }
    if (last.control == Control::exit) successors.push_back({block_of.back(), 0});
    if (!ends_block(last) || last.guard.kind == Argument::Kind::reg)
      successors.push_back({block_of[blocks[i].end]});
  }
  return blocks;
}

void link_predecessors(std::vector<Block>& blocks) {
  for (Block& block : blocks) block.predecessors.clear();
  for (uint32_t i = 0; i < blocks.size(); ++i) {
    for (const Edge& edge : blocks[i].successors) blocks[edge.block].predecessors.push_back(i);
  }
}

void cut_off_traps(std::vector<Block>& blocks) {
  link_predecessors(blocks);
  std::vector<uint32_t> doomed;
  for (uint32_t i = 0; i + 1 < blocks.size(); ++i) {
    if (blocks[i].successors.empty()) doomed.push_back(i);
  }
  while (!doomed.empty()) {
    const uint32_t block = doomed.back();
    doomed.pop_back();
    for (const uint32_t predecessor : blocks[block].predecessors) {
      auto& successors = blocks[predecessor].successors;
      const size_t erased = std::erase_if(successors, [&](const Edge& edge) { return edge.block == block; });
      if (erased != 0 && successors.empty()) doomed.push_back(predecessor);
    }
  }
}

std::vector<Block> in_reverse_postorder(std::vector<Block> blocks) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(blocks.size());
  std::vector<std::pair<uint32_t, size_t>> path{{0, 0}};
  while (!path.empty()) {
    auto& [block, next] = path.back();
    if (next == blocks[block].successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const uint32_t successor = blocks[block].successors[next++].block; !seen[successor]) {
      seen[successor] = true;
      path.emplace_back(successor, 0);
    }
  }
  std::ranges::reverse(order);
  std::vector<uint32_t> position(blocks.size());
  for (uint32_t i = 0; i < order.size(); ++i) position[order[i]] = i;
  std::vector<Block> ordered;
  for (const uint32_t block : order) {
    for (Edge& edge : blocks[block].successors) edge.block = position[edge.block];
    ordered.push_back(std::move(blocks[block]));
  }
  link_predecessors(ordered);
  return ordered;
}

}  // namespace

ControlFlow::ControlFlow(const Program& program) : blocks(split(program.steps)), loops(1) {
  cut_off_traps(blocks);
  blocks = in_reverse_postorder(std::move(blocks));
  find_dominators();
  find_loops();
  std::vector<uint32_t> marks(blocks.size());
  for (uint32_t i = 1; i < blocks.size(); ++i) {
    Block& block = blocks[i];
    const uint32_t left = loop_left(block.dominator, i);
    block.anchor = left != 0 ? loops[left].head : block.dominator;
    block.always_follows_anchor = always_reaches(block.anchor, i, marks);
    for (const Edge& edge : block.successors) {
      for (uint32_t loop = block.loop; !contains(loop, edge.block); loop = loops[loop].parent)
        ++loops[loop].exits;
    }
  }
}

void ControlFlow::count_work() const {
  if (++work_ > kMaxWork) throw Unanalysable("is too large to analyse");
}

bool ControlFlow::contains(uint32_t loop, uint32_t block) const {
  uint32_t inner = blocks[block].loop;
  for (; inner > loop; inner = loops[inner].parent) count_work();
  return inner == loop;
}

bool ControlFlow::dominates(uint32_t above, uint32_t block) const {
  for (; block > above; block = blocks[block].dominator) count_work();
  return block == above;
}

uint32_t ControlFlow::loop_left(uint32_t from, uint32_t to) const {
  uint32_t left = 0;
  for (uint32_t loop = blocks[from].loop; !contains(loop, to); loop = loops[loop].parent) left = loop;
  return left;
}

// One pass is enough where every loop has a single entry, which find_loops checks.
void ControlFlow::find_dominators() {
  for (uint32_t i = 1; i < blocks.size(); ++i) {
    uint32_t common = kUnset;
    for (uint32_t other : blocks[i].predecessors) {
      if (other >= i) continue;
      if (common == kUnset) common = other;
      while (common != other) {
        count_work();
        uint32_t& later = common > other ? common : other;
        later = blocks[later].dominator;
      }
    }
    blocks[i].dominator = common;
  }
}

void ControlFlow::find_loops() {
  for (uint32_t head = 1; head < blocks.size(); ++head) {
    std::vector<uint32_t> pending;
    for (const uint32_t predecessor : blocks[head].predecessors) {
      if (predecessor < head) continue;
      if (!dominates(head, predecessor)) throw Unanalysable("has a loop with several entries");
      pending.push_back(predecessor);
    }
    if (pending.empty()) continue;
    const uint32_t loop = loops.size();
    const uint32_t parent = blocks[head].loop;
    loops.push_back({.head = head, .parent = parent, .depth = loops[parent].depth + 1});
    blocks[head].loop = loop;
    while (!pending.empty()) {
      count_work();
      Block& block = blocks[pending.back()];
      pending.pop_back();
      if (block.loop == loop) continue;
      block.loop = loop;
      pending.insert(pending.end(), block.predecessors.begin(), block.predecessors.end());
    }
  }
}

// Whether every path from `from` comes to `to`, within one iteration of the loops around `to`. The loops
// on the way are assumed to end.
bool ControlFlow::always_reaches(uint32_t from, uint32_t to, std::vector<uint32_t>& marks) const {
  const bool from_repeats_before = is_head(from) && !contains(blocks[from].loop, to);
  std::vector<uint32_t> between;
  const auto add = [&](uint32_t block) {
    count_work();
    if (marks[block] != to) between.push_back(block);
    marks[block] = to;
  };
  for (const uint32_t predecessor : blocks[to].predecessors) {
    if (predecessor < to) add(predecessor);
  }
  for (size_t done = 0; done < between.size();) {
    const uint32_t block = between[done++];
    for (const uint32_t predecessor : blocks[block].predecessors) {
      if (block != from || (from_repeats_before && predecessor >= from)) add(predecessor);
    }
  }
  return std::ranges::all_of(between, [&](uint32_t block) {
    return std::ranges::all_of(blocks[block].successors, [&](const Edge& edge) {
      return edge.block == to || (marks[edge.block] == to && (edge.block != from || from_repeats_before));
    });
  });
}

}  // namespace nanwatch::outputs
