// PIR gives the nodes that compute gradients no stack. But a gradient's kernel is handed the tensors of its
// forward operator, which have stayed where they were, so those tell which node that was. Thread-safe.
#pragma once

#include "adapters/paddle/arguments.h"
#include "adapters/paddle/operators.h"

namespace nanwatch::paddle {

// Once a forward node has run.
void note_forward_line(const OperatorFacts& facts, const Arguments& arguments, SourcesId sources);
// 0 if the gradient needs only the shapes of those tensors, as that of a sum does.
SourcesId forward_line_of(const OperatorFacts& facts, const Arguments& arguments);

}  // namespace nanwatch::paddle
