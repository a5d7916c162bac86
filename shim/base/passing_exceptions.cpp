#include "base/passing_exceptions.h"

#include <unwind.h>

namespace nanwatch {
namespace {

struct PendingUndo {
  void (*undo)(void*);
  void* argument;
  const PendingUndo* outer;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local const PendingUndo* innermost_undo = nullptr;

void undo_innermost() {
  const PendingUndo& pending = *innermost_undo;
  innermost_undo = pending.outer;
  pending.undo(pending.argument);
}

}  // namespace

// The unwinder calls a frame's personality as it passes. This one needs nothing of that unwinder's.
extern "C" [[gnu::used]] _Unwind_Reason_Code nanwatch_undo_personality(int, _Unwind_Action actions) {
  if (actions & _UA_CLEANUP_PHASE) undo_innermost();
  return _URC_CONTINUE_UNWIND;
}

extern "C" void nanwatch_call_with_undo(void* argument, void (*call)(void*));

asm(R"(
  .pushsection .text
  .globl nanwatch_call_with_undo
  .hidden nanwatch_call_with_undo
  .type nanwatch_call_with_undo, @function
nanwatch_call_with_undo:
  .cfi_startproc
  .cfi_personality 0x1b, nanwatch_undo_personality
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  call *%rsi
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size nanwatch_call_with_undo, . - nanwatch_call_with_undo
  .popsection
)");

void call_then_undo(void (*call)(void*), void (*undo)(void*), void* argument) {
  const PendingUndo pending{undo, argument, innermost_undo};
  innermost_undo = &pending;
  nanwatch_call_with_undo(argument, call);
  undo_innermost();
}

}  // namespace nanwatch
