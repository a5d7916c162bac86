// The lines behind a graph that to_static builds from bytecode. replayed_lines.py has Paddle record them.
#pragma once

#include "stacks/stacks.h"

namespace nanwatch::paddle {

// Of the statement that this thread is turning into nodes. 0 if it is doing no such thing.
SourcesId line_of_replayed_statement();

}  // namespace nanwatch::paddle
