// One running PyTorch operator: its arguments, and the inputs and outputs that they amount to.
#pragma once

#include <vector>

#include "frameworks/torch_abi.h"
#include "frameworks/torch_schema.h"
#include "watch/operation.h"

namespace nanwatch::torch {

class Operator final : public LazyOperation {
 public:
  // Keeps only pointers and numbers: most operators launch nothing, and are never looked at again.
  void begin(const Schema& schema, std::span<const IValue> arguments);
  void finish(Session& session, std::span<const IValue> results);

  // The same for an operator that computes on the CPU, which nothing else announces.
  void begin_on_host(Session& session);
  void finish_on_host(Session& session, std::span<const IValue> results);
  bool has_begun_on_host() const { return host_work_ != nullptr; }

  // For an operator whose work an outer one answers for: what it wrote is no longer known.
  void disown(Session& session, const Queue& queue, const WorkSite& owner,
              std::span<const IValue> results) const;
  // Notes the parameters among its arguments, for the day when they are written through `.data`.
  void note_parameters(Session& session) const;
  // Its first argument, or the one that lies at an address.
  std::optional<Input> first_input(Tensor::Kind wanted) const;
  std::optional<Input> input_at(Range range) const;
  bool copies_untyped_bytes() override;
  bool is_escape_point() override;
  // Of the last result that it was scanned for.
  uint64_t result_address() const { return result_address_; }

 private:
  struct Operand {
    const Argument* argument = nullptr;
    int position = 0;
    int lane = kNoLane;
    TensorImpl* tensor = nullptr;
    uint64_t bits = 0;  // of a number or a flag
  };

  void describe_start(Session& session, Check& check) override;
  void describe_outputs(Session& session, Check& check) override;
  std::optional<CUstream> result_stream(int device) override;

  enum class Writes : uint8_t { only_floats, others_too, unreadable };
  Writes describe_operands(Session& session, Work& work, Tensor::Kind wanted);
  void add_operand(Session& session, Work& work, const Operand& operand, const Tensor& seen);
  // False if one cannot be read.
  bool describe_results(Session& session, Work& work, Tensor::Kind wanted);
  void look_again_at_written(Tensor::Kind wanted);
  static void note_unscanned_write(Session& session, Check& check, const Tensor& seen);
  void note_number(Work& work, const Operand& operand, double number);
  Input::Role role_of(const Work& work, const Operand& operand) const;
  bool is_running_statistic(const Operand& operand) const;
  static Output output_for(Session& session, const Work& work, TensorImpl* tensor, const Tensor& seen,
                           int lane);

  const Schema* schema_ = nullptr;
  std::vector<Operand> operands_;
  std::span<const IValue> results_;
  // Written arguments, as they were at the first launch: they may be gone when the operator ends.
  std::vector<std::pair<TensorImpl*, Output>> written_;
  // Those that it could reallocate are kept alive instead, and are looked at again.
  std::vector<HeldTensor> held_;
  // Arguments that it writes and that cannot be scanned.
  std::vector<Tensor> written_bytes_;
  WorkRef host_work_;
  Kinds constants_;
  uint64_t result_address_ = 0;
};

}  // namespace nanwatch::torch
