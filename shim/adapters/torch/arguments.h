// The arguments of one running operator, and the inputs and outputs that they amount to.
#pragma once

#include <vector>

#include "adapters/torch/abi.h"
#include "adapters/torch/schema.h"
#include "engine/engine.h"

namespace nanwatch::torch {

// What the operators around one say of it.
struct Surroundings {
  bool is_in_statistic = false;  // it, or one that called it, has no answer for too few elements
  bool is_in_test = false;       // such as isnan or nanmean
  bool passes_over_nan = false;
  bool is_users_comparison = false;  // other operators compare for reasons of their own
  bool updates_a_shard = false;      // its first argument is the memory of a parameter that wraps it
  uint64_t samples = 0;              // as in Work
};

class Arguments {
 public:
  // Keeps only pointers and numbers: most operators launch nothing, and are never looked at again.
  void bind(const Schema& schema, std::span<const IValue> values);

  // Before the scope starts. Only tensors on its device count.
  void describe_inputs(Engine& engine, WorkScope& scope, const Surroundings& surroundings);
  // Before it ends. There are no results if the operator threw.
  void describe_outputs(Engine& engine, WorkScope& scope, std::span<const IValue> results);
  // Lets go of the tensors that were kept alive. Their scans must have been enqueued.
  void release() { held_.clear(); }
  std::vector<HeldTensor> hold_host_tensors() const;
  // The address of the first result that was described.
  uint64_t result_address() const { return result_address_; }

  // Notes the parameters among them, for the day when they are written through `.data`.
  void note_parameters(Engine& engine) const;

  bool has_floats_on_gpu() const;
  bool writes_trainable_leaf() const;
  // The first dimension of the first one, if it has more than two. Otherwise 0.
  uint64_t leading_size() const;
  // The first one, if it holds floats on that side.
  std::optional<Input> first_input(bool is_on_cpu) const;
  // The one that lies at exactly these addresses on a GPU.
  std::optional<Input> input_at(Range range) const;

 private:
  // An argument, or one tensor of a list.
  struct Bound {
    const Argument* argument = nullptr;
    int position = 0;
    int lane = kNoLane;
    TensorImpl* tensor = nullptr;
    IValue value;  // of a number or a flag
  };

  enum class Writes : uint8_t { known, uncertain, unreadable };

  Writes add_tensors(Engine& engine, Work& work, Tensor::Kind wanted);
  void add_tensor(Engine& engine, Work& work, const Bound& bound, const Tensor& seen);
  // False if one cannot be read.
  bool add_results(Engine& engine, Work& work, Tensor::Kind wanted, std::span<const IValue> results);
  void inspect_held_again(Tensor::Kind wanted);
  void note_number(Work& work, const Bound& bound, double number);
  void note_operand(const Bound& bound, const Tensor& seen);
  Traits::Use use_in(const Surroundings& surroundings) const;
  Input::Role role_of(const Work& work, const Bound& bound) const;
  bool is_running_statistic(const Bound& bound) const;

  const Schema* schema_ = nullptr;
  std::vector<Bound> bound_;
  // As in OperatorFacts, but for this call: a number among the arguments can change them.
  int divisor_ = -1;
  int addends_ = 0;
  bool updates_a_shard_ = false;
  // Written arguments, as they were at the first launch: they may be gone when the operator ends.
  std::vector<std::pair<TensorImpl*, Output>> written_;
  // Those that it could reallocate are kept alive instead, and are inspected again.
  std::vector<HeldTensor> held_;
  // Arguments that it writes and that cannot be scanned.
  std::vector<Tensor> written_bytes_;
  Kinds constants_;
  Operands operands_;
  uint64_t result_address_ = 0;
};

// For an operator whose work an outer one answers for: its results are only that one's intermediates.
void note_intermediates(WorkScope& outer, std::span<const IValue> results);

}  // namespace nanwatch::torch
