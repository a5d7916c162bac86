// PyTorch's adapter.
#include <cstring>

#include "adapters/late_attachment.h"
#include "adapters/torch/attach.h"
#include "adapters/torch/state_census.h"
#include "adapters/torch/step_guard.h"
#include "adapters/torch/thread.h"
#include "base/safe_read.h"

namespace nanwatch::torch {
namespace {

// Python looks this symbol up when torch's libraries have been loaded and have registered their operators.
constexpr const char* kModuleEntry = "PyInit__C";
constexpr size_t kLongestMessage = 1 << 16;

class TorchAdapter final : public Adapter {
 public:
  void on_python_import(const char* entry_point) noexcept override {
    // Other packages have a module of that name too.
    if (std::strcmp(entry_point, kModuleEntry) != 0 || !has_library_loaded()) return;
    attachment_.on_import();
    guard_optimizer_steps();
  }

  void on_cuda_start(Engine&) override { attachment_.on_cuda_start(); }

  // Only an operator tells of a step that GradScaler skips.
  void set_operators_wanted(bool are_wanted) override {
    listen_to_operators(are_wanted || has_seen_loss_scaler());
  }

  bool annotate(Selection& selection, WorkSite& site) override {
    Thread* const thread = Thread::if_active();
    if (thread) thread->annotate(selection, site);
    return thread != nullptr;
  }

  bool is_in_operator() override { return Thread::if_active() && Thread::current().is_in_operator(); }

  WorkScope& scope_of_operator(Engine& engine, const StreamRef& stream) override {
    return Thread::current().scope_of_operator(engine, stream);
  }

  bool copies_untyped_bytes() override { return Thread::current().copies_untyped_bytes(); }

  std::optional<CopySource> source_of_copy(Range bytes) override {
    return Thread::if_active() ? Thread::current().source_of_copy(bytes) : std::nullopt;
  }

  void annotate_download(Range /*bytes*/, WorkSite& site) override {
    if (Thread::if_active() && note_checkpoint_being_saved()) site.checkpoint = Checkpoint::saving;
  }

  void list_state(std::vector<StateTensor>& tensors, bool with_checkpoints) override {
    torch::list_state(tensors, with_checkpoints);
  }

  bool retries_allocation(StackId stack) override { return passes_through(stack, "libc10_cuda"); }

  // The what() of a c10::Error would symbolise a backtrace. Its short message is the std::string after its
  // vtable.
  std::optional<std::string> message_of(const ThrownObject& thrown) override {
    const void* const error = thrown.as("N3c105ErrorE");
    if (!error) return std::nullopt;
    const auto string = reinterpret_cast<uintptr_t>(error) + sizeof(void*);
    const uintptr_t characters = safe_read<uintptr_t>(string).value_or(0);
    const size_t length = safe_read<size_t>(string + sizeof(void*)).value_or(0);
    std::string message(length <= kLongestMessage ? length : 0, '\0');
    return safe_read(characters, message.data(), message.size()) ? message : "";
  }

 private:
  LateAttachment attachment_{attach};
};

}  // namespace

Adapter& adapter() {
  static constinit TorchAdapter instance;
  return instance;
}

}  // namespace nanwatch::torch
