// Our dlsym. Every process under the preload comes through here, perhaps before any constructor has run.
//
// RTLD_NEXT and RTLD_DEFAULT depend on the caller's return address, so a look-up that does not concern us
// reaches the real dlsym by a jump, with that address still on top of the stack.
#include <dlfcn.h>

#include <cstring>

#include "frameworks/torch.h"
#include "hooks/hook.h"
#include "watch/guard.h"

namespace nanwatch {
namespace {

// Returned in two registers.
struct Route {
  DlsymFunction jump_to;
  void* result;  // if there is no jump
};

bool could_be_hooked(const char* symbol) {
  return std::strncmp(symbol, "cu", 2) == 0 || std::strncmp(symbol, "nccl", 4) == 0;
}

Hook* find_hook(const char* symbol) {
  for (const std::span<Hook* const> table : {driver_hooks(), library_hooks(), profiler_hooks()}) {
    for (Hook* hook : table) {
      if (std::strcmp(hook->about.symbol, symbol) == 0) return hook;
    }
  }
  return nullptr;
}

void* look_up_hooked(Hook& hook, void* handle, const void* caller) {
  const Library& library = *hook.about.library;
  const char* const symbol = hook.about.symbol;
  const void* const found = real_dlsym(handle, symbol);
  if (!found) return nullptr;

  // Programs ask for a symbol in order to learn whether its library is there, so our export alone is not it.
  if (is_ours(found) && !hook.real_function(Hook::kExported)) return real_dlsym(RTLD_NEXT, symbol);
  const bool is_internal =
      Guard::is_inside() || is_in_file(caller, library.own_prefix) || is_in_file(caller, kCupti.own_prefix);
  // Asked once more, so that dlerror() tells of this look-up and not of ours.
  void* const address = real_dlsym(handle, symbol);
  return is_internal ? address : hook.wrap(address);
}

}  // namespace

extern "C" [[gnu::used]] Route nanwatch_route_dlsym(void* handle, const char* symbol, const void* caller) {
  if (!symbol || handle == RTLD_NEXT) return {real_dlsym_function()};
  if (std::strcmp(symbol, kTorchModuleEntry) == 0) on_torch_imported();
  Hook* const hook = could_be_hooked(symbol) ? find_hook(symbol) : nullptr;
  if (!hook) return {real_dlsym_function()};
  return {nullptr, look_up_hooked(*hook, handle, caller)};
}

}  // namespace nanwatch

asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call nanwatch_route_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  test %rax, %rax
  jz 1f
  jmp *%rax
1:
  mov %rdx, %rax
  ret
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
