// Attaches to a framework once it has been imported and CUDA has started, whichever comes last. A process
// that never uses CUDA keeps its full speed, unless it is to have its CPU tensors checked.
#pragma once

#include <unistd.h>

#include <atomic>

#include "config/load.h"
#include "process/start.h"

namespace nanwatch {

class LateAttachment {
 public:
  // `attach` may be called more than once.
  constexpr explicit LateAttachment(void (*attach)()) : attach_(attach) {}

  void on_import() noexcept {
    is_imported_ = true;
    if (!has_cuda_started_ && !load_config(environ).config.devices.cpu) return;
    with_engine(start_engine(), [&](Engine&) {
      attach_();
      listen_to_python();
    });
  }

  void on_cuda_start() {
    has_cuda_started_ = true;
    if (is_imported_) attach_();
  }

 private:
  void (*attach_)();
  std::atomic<bool> is_imported_ = false;
  std::atomic<bool> has_cuda_started_ = false;
};

}  // namespace nanwatch
