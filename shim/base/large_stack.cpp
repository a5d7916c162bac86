#include "base/large_stack.h"

#include <sys/mman.h>

#include <cstddef>
#include <exception>
#include <new>

// Not swapcontext(), which the sanitizers intercept and which unwinders cannot see through.
extern "C" [[gnu::visibility("hidden")]] void nanwatch_call_on_stack(void* argument, void (*function)(void*),
                                                                     void* top);
asm(R"(
  .pushsection .text
  .globl nanwatch_call_on_stack
  .hidden nanwatch_call_on_stack
  .type nanwatch_call_on_stack, @function
nanwatch_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size nanwatch_call_on_stack, . - nanwatch_call_on_stack
  .popsection
)");

namespace nanwatch {
namespace {

constexpr size_t kStackBytes = 8 << 20;
constexpr size_t kGuardBytes = 64 << 10;

#ifdef __SANITIZE_ADDRESS__
constexpr bool kMaySwitch = false;  // instrumented code has to stay on the stack that the sanitizer knows
#else
constexpr bool kMaySwitch = true;
#endif

[[gnu::tls_model("initial-exec")]] thread_local bool has_switched = false;

struct Task {
  const std::function<void()>& work;
  std::exception_ptr error;
};

void run(void* pointer) {
  auto& task = *static_cast<Task*>(pointer);
  try {
    task.work();
  } catch (const std::exception&) {
    task.error = std::current_exception();
  }
}

}  // namespace

void on_large_stack(const std::function<void()>& work) {
  if (has_switched || !kMaySwitch) return work();
  void* const stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack, kGuardBytes, PROT_NONE);

  Task task{work};
  has_switched = true;
  nanwatch_call_on_stack(&task, run, static_cast<std::byte*>(stack) + kStackBytes);
  has_switched = false;
  munmap(stack, kStackBytes);
  if (task.error) std::rethrow_exception(task.error);
}

}  // namespace nanwatch
