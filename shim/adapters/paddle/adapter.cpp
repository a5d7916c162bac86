// Paddle's adapter.
#include <cstring>

#include "adapters/late_attachment.h"
#include "adapters/paddle/host_reads.h"
#include "adapters/paddle/operator_run.h"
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
    if (std::strcmp(entry_point, "PyInit_libpaddle") == 0 && find_library()) attachment_.on_import();
  }

  void on_cuda_start(Engine&) override { attachment_.on_cuda_start(); }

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
  LateAttachment attachment_{attach};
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
