// MindSpore exports nothing that marks the loss, a weight or a step, so they are inferred from the operators.
// A step ends with the graph that updated the weights, or else when the next forward pass begins.
#pragma once

#include "adapters/mindspore/operation.h"

namespace nanwatch::mindspore {

// Call it for each operator, checked or not, before it starts. It may end a step and judge the loss.
void follow_training(Engine& engine, Operation& operation);

void end_graph_run(Engine& engine, const GraphCall& call);

}  // namespace nanwatch::mindspore
