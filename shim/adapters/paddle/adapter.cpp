// Paddle's adapter. It attaches once Paddle has been imported and CUDA has started, whichever comes last. A
// process that never uses CUDA keeps its full speed, unless it is to have its CPU tensors checked.
#include <unistd.h>

#include <cstring>

#include "adapters/paddle/host_reads.h"
#include "adapters/paddle/operator_run.h"
#include "config/load.h"
#include "process/start.h"
#include "report/paddle_log.h"

namespace nanwatch::paddle {
namespace {

void attach() {
  static constinit std::atomic<bool> has_tried = false;
  if (has_tried.exchange(true)) return;
  try {
    Abi::calibrate(find_library());
  } catch (const UnknownPaddle& error) {
    return warn_of_unknown_version("Paddle", error.what());
  }
  wrap_reading_methods();
  leave_tensors_unnamed();
  is_attached = true;
}

class PaddleAdapter final : public OperatorAdapter {
 public:
  void on_python_import(const char* entry_point) noexcept override {
    if (std::strcmp(entry_point, "PyInit_libpaddle") != 0 || !find_library()) return;
    is_imported_ = true;
    if (!has_cuda_started_ && !load_config(environ).config.devices.cpu) return;
    with_engine(start_engine(), [](Engine&) {
      attach();
      listen_to_python();
    });
  }

  void on_cuda_start(Engine&) override {
    has_cuda_started_ = true;
    if (is_imported_) attach();
  }

  // A library call or a kernel outside any operator may still belong to a node.
  bool annotate(Selection& selection, WorkSite& site) override {
    if (running()) return OperatorAdapter::annotate(selection, site);
    const Thread* const thread = Thread::if_active();
    const bool is_in_node = thread && (thread->graph_node() || thread->backward_pass());
    if (is_in_node) thread->annotate(site);
    return is_in_node;
  }

  std::optional<CopySource> source_of_copy(Range bytes) override { return paddle::source_of_copy(bytes); }

 private:
  std::atomic<bool> is_imported_ = false;
  std::atomic<bool> has_cuda_started_ = false;
};

constinit PaddleAdapter the_adapter;

}  // namespace

OperatorAdapter& operator_adapter() {
  return the_adapter;
}

Adapter& adapter() {
  return the_adapter;
}

}  // namespace nanwatch::paddle
