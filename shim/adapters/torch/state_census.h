// Lists the tensors of the program's modules and optimizers, with their names, by reading Python's objects.
// It needs no GIL and calls nothing of PyTorch's, so it works on any thread and runs no code of the user's.
#pragma once

#include <vector>

#include "lineage/lasting_state.h"

namespace nanwatch::torch {

void list_state(std::vector<StateTensor>& tensors, bool with_checkpoints);

// Notes the optimizer whose step is running on this thread. False if none is found.
bool note_running_optimizer();

// Whether this thread is copying a parameter for `copy.deepcopy`, as for an average of the weights.
bool is_copying_a_parameter();

// Whether this thread is saving a checkpoint. If so, what it saves is noted, for the names that it has there.
bool note_checkpoint_being_saved();

}  // namespace nanwatch::torch
