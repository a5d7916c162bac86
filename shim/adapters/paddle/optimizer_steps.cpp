#include "adapters/paddle/optimizer_steps.h"

#include <fmt/format.h>

#include <atomic>

#include "stacks/python_frame.h"

namespace nanwatch::paddle {
namespace {

using stacks::Address;
using stacks::load;

constinit std::atomic<bool> has_graph_updated = false;

std::string_view name_of_type(Address type) {
  return load<const char*>(type + stacks::kTypeName);
}

// A scaler's step counts too, since one that it skips may never reach the optimizer.
bool makes_steps(Address object) {
  constexpr int kTypeBase = 256;
  for (Address type = load(object + stacks::kObjectType); type != 0; type = load(type + kTypeBase)) {
    if (name_of_type(type) == "Optimizer" || name_of_type(type) == "AmpScaler") return true;
  }
  return false;
}

struct Stepping {
  Address outermost = 0;  // an optimizer that wraps another makes one step, not two
  Address innermost = 0;
};

Stepping find_stepping_objects() {
  Stepping stepping;
  for (auto frame = stacks::PythonFrame::innermost(); frame; frame = frame->caller()) {
    const stacks::PythonText function = frame->function();
    const Address self = function.is("step") || function.is("minimize") ? frame->first_argument() : 0;
    if (self == 0 || !makes_steps(self)) continue;
    stepping.outermost = self;
    if (stepping.innermost == 0) stepping.innermost = self;
  }
  return stepping;
}

}  // namespace

void OptimizerSteps::note_activity(Engine& engine) {
  end_step_of_graph(engine);
  const Stepping stepping = find_stepping_objects();
  const Address before = std::exchange(optimizer_, stepping.outermost);
  if (before != 0 && before != optimizer_) engine.end_step();
  if (stepping.innermost == 0) {
    name_ = {};
    return;
  }
  const std::string_view type = name_of_type(load(stepping.innermost + stacks::kObjectType));
  if (name_.substr(0, name_.find('.')) != type) name_ = intern_range(fmt::format("{}.step", type));
}

void OptimizerSteps::note_update_in_graph() {
  has_graph_updated = true;
}

void OptimizerSteps::end_step_of_graph(Engine& engine) {
  if (has_graph_updated.load(std::memory_order_relaxed) && has_graph_updated.exchange(false))
    engine.end_step();
}

}  // namespace nanwatch::paddle
