// AutoGraph rewrites a tf.function's Python into a temporary file, and runs that.
#pragma once

#include <vector>

#include "stacks/frame.h"

namespace nanwatch::tensorflow {

// Puts the user's own lines in place of the generated ones among this thread's frames. Returns whether there
// were any. It may take the GIL, so the thread must hold no lock of TensorFlow's.
bool undo_autograph(std::vector<Frame>& frames);

}  // namespace nanwatch::tensorflow
