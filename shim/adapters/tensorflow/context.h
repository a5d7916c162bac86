// The arguments of one run of a kernel, from its OpKernelContext.
#pragma once

#include <cuda.h>

#include "adapters/tensorflow/abi.h"

namespace nanwatch::tensorflow {

class Arguments {
 public:
  // The C API crashes on an output that is not set, so outputs are read directly. This finds them, in a
  // context that has not run yet. False if it cannot.
  static bool learn_layout(const void* device, const OpKernel* kernel, OpKernelContext* context);

  Arguments(OpKernelContext* context, bool is_on_cpu) : context_(context), is_on_cpu_(is_on_cpu) {}

  bool is_on_cpu() const { return is_on_cpu_; }
  bool has_failed() const;
  // The stream on which the device computes. Only on a GPU.
  CUstream stream() const;

  int input_count() const { return abi().TF_NumInputs(context_); }
  int output_count() const { return abi().TF_NumOutputs(context_); }
  // Null for a reference to one of TensorFlow 1's variables, and past the last.
  const RawTensor* input(int index) const;
  // Null until it is set, and past the last.
  const RawTensor* output(int index) const;
  // A GPU's kernel keeps some arguments on the host.
  bool is_input_on_device(int index) const;
  bool is_output_on_device(int index) const;

 private:
  OpKernelContext* context_;
  bool is_on_cpu_;
};

}  // namespace nanwatch::tensorflow
