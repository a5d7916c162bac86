// PyNative mode's deferred work: the tasks in its queues, and in 2.10 the nodes of its backward pass.
#include "adapters/mindspore/origin.h"
#include "adapters/mindspore/release.h"
#include "adapters/mindspore/virtual_methods.h"
#include "base/passing_exceptions.h"
#include "process/running.h"

#define PUSH_1_7 "_ZN9mindspore7runtime10OpExecutor13PushOpRunTaskERKSt10shared_ptrINS0_6OpTaskEE"
#define PUSH_2_0 "_ZN9mindspore8pynative10AsyncQueue4PushERKSt10shared_ptrINS0_9AsyncTaskEE"
#define PUSH_2_10 "_ZN9mindspore7runtime11AsyncRQueue4PushERKSt10shared_ptrINS0_9AsyncTaskEE"
#define ADD_OUTPUT \
  "_ZN9mindspore8pynative8autograd12BackwardNode19add_output_metadataERKSt10shared_ptrINS_6tensor6TensorEE"

namespace nanwatch::mindspore {
namespace {

// Of AsyncTask::Run() and BackwardNode::CallBackward().
constexpr int kRunSlot = 2;
constexpr size_t kNameInBackwardNode = 72;

void run_task(void* task) {
  const auto real = reinterpret_cast<decltype(&run_task)>(original_method(task, kRunSlot));
  while_holding<Adoption>([&](Adoption& adoption) {
    with_engine(watching_engine(), [&](Engine&) {
      if (const std::optional<Origin> origin = origin_left_with(task, false)) adoption.adopt(*origin);
    });
    real(task);
  });
}

void push(const char* symbol, const void* caller, void* queue, const Shared& task) {
  with_engine(task ? watching_engine() : nullptr, [&](Engine&) {
    leave_origin_with(task.get(), current_origin());
    replace_methods(task.get(), {{kRunSlot, reinterpret_cast<void*>(&run_task)}});
  });
  real_function<void(void*, const Shared&)>(symbol, caller)(queue, task);
}

Origin origin_of_formula(const void* node) {
  // An old-ABI string is a pointer to its characters.
  const std::string name =
      *reinterpret_cast<const char* const*>(static_cast<const char*>(node) + kNameInBackwardNode);
  const std::optional<Origin> forward = origin_left_with(node, true);
  return {.stack = current_origin().stack,
          .source = Source{.module = forward ? forward->module : 0,
                           .is_backward = true,
                           .formula = intern("Grad_" + name),
                           .forward_operator = intern(name),
                           .forward_stack = forward ? forward->stack : 0}};
}

// It returns a vector, whose place is a hidden first argument.
void* call_backward(void* result, void* node, const void* gradients) {
  const auto real = reinterpret_cast<decltype(&call_backward)>(original_method(node, kRunSlot));
  while_holding<Adoption>([&](Adoption& adoption) {
    with_engine(watching_engine(), [&](Engine&) { adoption.adopt(origin_of_formula(node)); });
    real(result, node, gradients);
  });
  return result;
}

}  // namespace

[[gnu::visibility("default")]] void push_1_7(void* queue, const Shared& task) asm(PUSH_1_7);
[[gnu::visibility("default")]] void push_2_0(void* queue, const Shared& task) asm(PUSH_2_0);
[[gnu::visibility("default")]] void push_2_10(void* queue, const Shared& task) asm(PUSH_2_10);
[[gnu::visibility("default")]] void add_output(void* node, const Shared& tensor) asm(ADD_OUTPUT);

void push_1_7(void* queue, const Shared& task) {
  push(PUSH_1_7, __builtin_return_address(0), queue, task);
}

void push_2_0(void* queue, const Shared& task) {
  push(PUSH_2_0, __builtin_return_address(0), queue, task);
}

void push_2_10(void* queue, const Shared& task) {
  push(PUSH_2_10, __builtin_return_address(0), queue, task);
}

// The first call that a backward node gets once it is whole, made on behalf of its forward operator.
void add_output(void* node, const Shared& tensor) {
  with_engine(watching_engine(), [&](Engine&) {
    leave_origin_with(node, current_origin());
    replace_methods(node, {{kRunSlot, reinterpret_cast<void*>(&call_backward)}});
  });
  real_function<decltype(add_output)>(ADD_OUTPUT, __builtin_return_address(0))(node, tensor);
}

}  // namespace nanwatch::mindspore
