#include "adapters/tensorflow/adapter.h"

#include <unistd.h>

#include <cstring>

#include "adapters/graph_nodes.h"
#include "adapters/tensorflow/tape.h"
#include "adapters/tensorflow/training.h"
#include "adapters/tensorflow/watching.h"
#include "config/load.h"
#include "process/start.h"

namespace nanwatch::tensorflow {
namespace {

std::optional<NodeSource> find_compiled_node(std::string_view name) {
  const Operator* const running = running_operator();
  if (!running) return std::nullopt;
  const std::optional<FoundNode> node = graphs().lock()->find(running->kernel().function, name);
  if (!node) return std::nullopt;
  NodeSource source{
      .stack = line_of(node->caller), .phase = node->caller.phase, .module = node->caller.layer};
  if (node->caller.purpose == Caller::Purpose::checks_gradients && node->type == "IsFinite") {
    source.scaler_part = Traits::ScalerPart::checks_gradients;
    source.scaler = scaler_traits(source.scaler_part).scaler;
  }
  return source;
}

class TensorFlowAdapter final : public OperatorAdapter {
 public:
  void on_python_import(const char* entry_point) noexcept override {
    if (std::strcmp(entry_point, "PyInit__pywrap_tfe") != 0 || !load_config(environ).config.devices.cpu)
      return;
    with_engine(start_engine(), [](Engine&) { listen_to_python(); });
  }

  void on_cuda_start(Engine&) override {
    note_cuda_start();
    graph_node_finder = find_compiled_node;
  }

  bool annotate(Selection& selection, WorkSite& site) override {
    if (!has_attached()) return false;
    if (OperatorAdapter::annotate(selection, site)) return true;
    // An eager call copies its arguments to the device before its kernel runs.
    const EagerCall* const call = own_call();
    if (call) site.stack = call->caller.stack;
    return call != nullptr;
  }

  bool is_in_operator() override { return running() && running_operator()->owns_launches(); }

  WorkScope& scope_of_operator(Engine& engine, const StreamRef& stream) override {
    running_operator()->note_launch();
    return OperatorAdapter::scope_of_operator(engine, stream);
  }

  bool retries_allocation(StackId) override { return is_allocating; }
};

constinit TensorFlowAdapter the_adapter;

}  // namespace

OperatorAdapter& operator_adapter() {
  return the_adapter;
}

Operator* running_operator() {
  return static_cast<Operator*>(the_adapter.running());
}

Adapter& adapter() {
  return the_adapter;
}

}  // namespace nanwatch::tensorflow
