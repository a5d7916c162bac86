// What a kernel does to global memory, in terms of its parameters and thread indices.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "outputs/control_flow.h"
#include "outputs/graph.h"
#include "outputs/program.h"

namespace nanwatch::outputs {

// One load or store.
struct Site {
  NodeId address = kNoNode;
  NodeId guard = kNoNode;  // whether it runs, in this iteration of its loops
  uint32_t loop = 0;
  uint32_t bytes = 0;  // 0 if the instruction does not say
  bool is_write = false;
  bool may_skip = false;      // it can run and yet leave the bytes alone
  std::vector<NodeId> lanes;  // the values, in address order
};

struct TracedLoop : Loop {
  NodeId entered = kNoNode;
  NodeId repeats = kNoNode;  // whether this iteration is followed by another
};

struct Trace {
  Graph graph;
  std::vector<Site> sites;
  std::vector<TracedLoop> loops;
  std::vector<Region> regions;
  std::vector<std::vector<NodeId>> pools;        // by region: what was stored there, at places not known
  std::vector<std::pair<NodeId, TypeSet>> uses;  // operands, and what their instruction took them for
  std::string gap;                               // why some writes are not among the sites
  bool has_unknown_call = false;
};

}  // namespace nanwatch::outputs
