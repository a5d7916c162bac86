// The adapter is idle until CUDA has started, unless CPU tensors are to be checked.
#pragma once

#include <string_view>

#include "process/running.h"

namespace nanwatch::tensorflow {

void note_cuda_start();

// Null while the adapter is idle, and for good if this TensorFlow is not one that it knows. Only for code
// that TensorFlow has called.
Engine* watching_engine();
// Whether that has ever given one.
bool has_attached();
// Says so once, and leaves TensorFlow's operators alone from then on.
void give_up(std::string_view why);

}  // namespace nanwatch::tensorflow
