// MindSpore's adapter. It looks at the release as Python imports it, and its hooks do nothing unless that is
// known.
#include <atomic>
#include <cstring>

#include "adapters/mindspore/operator.h"
#include "process/start.h"

namespace nanwatch::mindspore {
namespace {

constexpr const char* kModuleEntry = "PyInit__c_expression";

class MindSporeAdapter final : public OperatorAdapter {
 public:
  void on_python_import(const char* entry_point) noexcept override {
    if (std::strcmp(entry_point, kModuleEntry) != 0 || !has_library_loaded() || is_imported_.exchange(true))
      return;
    // Now, since the first operator may be queued before CUDA has started.
    with_engine(start_engine(), [&](Engine& engine) {
      if (const std::string problem = recognise_release(); !problem.empty())
        untold_problem_ = intern(problem).data();
      if (!engine.config().devices.cpu) return;
      tell_of_problem();
      listen_to_python();
    });
  }

  void on_cuda_start(Engine&) override { tell_of_problem(); }

  // Between operators a worker allocates and copies, which is also on behalf of some line.
  bool annotate(Selection& selection, WorkSite& site) override {
    if (!api()) return false;
    if (running()) return OperatorAdapter::annotate(selection, site);
    if (!Adoption::adopted() && runs_python()) return false;
    const Origin origin = current_origin();
    return locate(origin, origin.source.value_or(Source{}), site);
  }

 private:
  // Only once there is something to check.
  void tell_of_problem() {
    if (const char* problem = untold_problem_.exchange(nullptr))
      warn_of_unknown_version("MindSpore", problem);
  }

  std::atomic<bool> is_imported_ = false;
  std::atomic<const char*> untold_problem_ = nullptr;
};

}  // namespace

OperatorAdapter& operator_adapter() {
  static constinit MindSporeAdapter instance;
  return instance;
}

Adapter& adapter() {
  return operator_adapter();
}

}  // namespace nanwatch::mindspore
