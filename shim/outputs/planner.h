// Turns what is known about a kernel into what each launch has to work out.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "outputs/fills.h"
#include "outputs/formula.h"
#include "outputs/pointers.h"
#include "outputs/typing.h"

namespace nanwatch::outputs {

// A load or store. Its NodeIds, and those of its fills, are terms of the formula.
struct PlannedSite {
  NodeId guard = kNoNode;
  NodeId offset = kNoNode;
  uint32_t loop = 0;
  uint32_t bytes = 0;  // 0 if unknown
  bool may_skip = false;
  bool only_covers = false;  // stands for several sites of which one is certain to run
  Typing typing;
  std::vector<Fill> fills;
};

// The loads, or the stores, through one pointer or one table of pointers.
struct Channel {
  NodeId slot = kNoNode;  // where the pointer is in the packed arguments
  uint16_t argument = 0;
  bool is_write = false;
  bool is_table = false;
  uint64_t row_bytes = 0;         // of a table
  bool holds_records = false;     // an array of structs, with floats beside other fields
  bool may_hold_records = false;  // if so, the bytes between those touched are of no known type
  std::vector<PlannedSite> sites;
};

struct AccessPlan {
  Formula formula;
  std::vector<Channel> channels;
  std::string gap;               // why some writes cannot be followed; empty if all can
  bool has_lost_stores = false;  // the gap is one of addresses, not only of types
};

// Throws Unanalysable.
AccessPlan plan_from_trace(Trace trace, std::span<const DeclaredParameter> parameters);

// Adds the accesses that the pointers' types suggest, where the plan has none.
void add_declared_accesses(std::span<const DeclaredParameter> parameters, AccessPlan& plan);

}  // namespace nanwatch::outputs
