// Which variables are weights, and where a step ends.
//
// TensorFlow has no step of its own. One is over once weights have been updated, by an optimizer or after a
// backward pass, and then a function returns, the optimizer returns, or the next forward pass begins.
#pragma once

#include "adapters/tensorflow/context.h"
#include "adapters/tensorflow/tensors.h"
#include "engine/engine.h"

namespace nanwatch::tensorflow {

// Weights are the variables that a tape has been asked about.
void add_weight(const Variable* variable);
bool is_weight(const Variable* variable);
// A new variable may have the address of an old weight.
void forget_weight(const Variable* variable);

void note_backward_pass(Engine& engine);
void note_update(bool is_by_optimizer);
bool was_updated_by_optimizer();
void end_step_if_updated(Engine& engine);

// Eager tensors do not tell their streams, so those of the operators are remembered.
void note_compute_stream(CUstream stream);
// `tensor` may be null. `stack` is that of the call of GradientTape.gradient.
void observe_eager_loss(Engine& engine, const RawTensor* tensor, StackId stack);
// Always false unless --devices asks for the CPU.
bool is_in_host_memory(Engine& engine, uint64_t address);
WorkSite site_of_loss(Engine& engine, int device, StackId stack);

StreamRef stream_of(Engine& engine, const Arguments& arguments);
bool is_checked(const Engine& engine, const StreamRef& stream);
// A use of the tensor that an escape rule looks at. Does nothing where that device is not being checked.
void observe(Engine& engine, const StreamRef& stream, Work::Kind kind, const WorkSite& site,
             const RawTensor* tensor);

// LossScaleOptimizer's part in a piece of work.
Traits scaler_traits(Traits::ScalerPart part);
// Gives the work the scale as it is before the step. If the gradients were not finite, the step is skipped.
void describe_scale(Work& work, const TensorView& scale);

}  // namespace nanwatch::tensorflow
