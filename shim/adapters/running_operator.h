// For a framework that can be caught as each operator starts and ends, on the thread that runs it.
#pragma once

#include <atomic>
#include <optional>

#include "engine/engine.h"
#include "lineage/operator_call.h"

namespace nanwatch {

class OperatorAdapter;

// One run of an operator. If it calls others, each answers for its own launches.
class RunningOperator {
 public:
  RunningOperator() = default;
  RunningOperator(const RunningOperator&) = delete;
  RunningOperator& operator=(const RunningOperator&) = delete;
  // If it has not ended, because the framework threw, nothing is scanned.
  virtual ~RunningOperator();

  // On a GPU its scope begins with its first launch. On the CPU it begins now, if --devices asks for that.
  void start(Engine& engine, OperatorAdapter& adapter, bool is_on_cpu);
  // A finding on the CPU stops the program here.
  void end();

  // As in Adapter.
  virtual bool annotate(Selection& selection, WorkSite& site) = 0;
  virtual bool copies_untyped_bytes() { return false; }
  // Whether an escape rule looks at it, so that on the CPU it is checked even between the steps of --every.
  virtual bool is_at_escape_point() { return false; }

 protected:
  // The same two serve for CPU and GPU tensors. The first also gives the traits.
  virtual void describe_inputs(Engine& engine, WorkScope& scope) = 0;
  virtual void describe_outputs(Engine& engine, WorkScope& scope) = 0;
  // Only under --save-inputs, after describe_inputs(). Without it, just the floats are saved.
  virtual OperatorCall call_to_save(const StreamRef& /*stream*/) { return {}; }
  // Where its results are ready, if it has used several streams. Nothing if that is not known.
  virtual std::optional<CUstream> result_stream() { return std::nullopt; }

 private:
  friend class OperatorAdapter;

  WorkScope& scope_on(const StreamRef& stream);
  void stop_running();

  Engine* engine_ = nullptr;
  const OperatorAdapter* adapter_ = nullptr;  // null unless it is running
  RunningOperator* outer_ = nullptr;
  std::optional<WorkScope> on_cpu_;
  std::optional<WorkScope> on_gpu_;
};

// Answers the engine for the innermost RunningOperator of the thread, if that is its own.
class OperatorAdapter : public Adapter {
 public:
  RunningOperator* running() const;

  bool annotate(Selection& selection, WorkSite& site) override;
  bool is_in_operator() override { return running() != nullptr; }
  WorkScope& scope_of_operator(Engine& engine, const StreamRef& stream) override;
  bool copies_untyped_bytes() override { return running()->copies_untyped_bytes(); }

 protected:
  ~OperatorAdapter() = default;

 private:
  friend class RunningOperator;

  // Spares the programs of other frameworks a thread-local look-up at each launch.
  std::atomic<bool> has_run_ = false;
};

// Says that a framework is not as its adapter assumes. The adapter must then leave its operators alone.
void warn_of_unknown_version(std::string_view framework, std::string_view why);

}  // namespace nanwatch
