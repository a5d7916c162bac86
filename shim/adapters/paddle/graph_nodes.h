// The nodes of static graphs. Paddle keeps in each the Python stack that built it.
#pragma once

#include <optional>

#include "lineage/work_site.h"

namespace nanwatch::paddle {

struct GraphNode {
  std::string_view name;
  SourcesId sources = 0;
  Phase phase = Phase::forward;
  bool gives_loss = false;  // as its first output
  bool is_pir = false;
};

// From a framework::OperatorBase, of the older kind of program. Nothing if it cannot be read.
std::optional<GraphNode> node_of_operator(const void* op);
// From a framework::PhiKernelInstruction, of PIR.
std::optional<GraphNode> node_of_instruction(const void* instruction);
// As an executor takes in each pir::Operation, in the program's order.
void note_new_operation(const void* operation);

}  // namespace nanwatch::paddle
