#include "adapters/xla/dispatch.h"

namespace nanwatch::xla {
namespace {

auto& dispatches() {
  static auto* const all = new Guarded<std::vector<std::shared_ptr<Dispatch>>>;
  return *all;
}

}  // namespace

void begin_dispatch(std::shared_ptr<Dispatch> dispatch) {
  dispatches().lock()->push_back(std::move(dispatch));
}

void end_dispatch(const std::shared_ptr<Dispatch>& dispatch) {
  std::erase(*dispatches().lock(), dispatch);
}

std::shared_ptr<Dispatch> find_dispatch(const Program& program) {
  const auto all = dispatches().lock();
  std::shared_ptr<Dispatch> of_another_thread;
  int others = 0;
  for (const std::shared_ptr<Dispatch>& dispatch : *all) {
    if (dispatch->name != program.name()) continue;
    if (pthread_equal(dispatch->thread, pthread_self())) return dispatch;
    of_another_thread = dispatch;
    ++others;
  }
  return others == 1 ? of_another_thread : nullptr;
}

}  // namespace nanwatch::xla
