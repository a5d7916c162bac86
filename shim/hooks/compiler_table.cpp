// Every call of NVRTC and nvJitLink that we watch, once. The driver's own linker is in driver_table.cpp.
#include "adapters/compilers/links.h"
#include "adapters/compilers/nvrtc.h"
#include "hooks/hook.h"

// nvJitLink's header turns each name into one that ends in the toolkit's version. dlsym is asked for either.
// clang-format off
#define LINKER(HOOK, prefix, suffix) \
  HOOK(kNvJitLink, prefix##Create##suffix,   LinkCreate,   on_link_create) \
  HOOK(kNvJitLink, prefix##AddData##suffix,  LinkAddData,  on_link_data) \
  HOOK(kNvJitLink, prefix##AddFile##suffix,  LinkAddFile,  on_link_file) \
  HOOK(kNvJitLink, prefix##Complete##suffix, LinkComplete, on_link_complete)
#define MINORS(HOOK, major) \
  LINKER(HOOK, __nvJitLink, major##_0) LINKER(HOOK, __nvJitLink, major##_1) LINKER(HOOK, __nvJitLink, major##_2) \
  LINKER(HOOK, __nvJitLink, major##_3) LINKER(HOOK, __nvJitLink, major##_4) LINKER(HOOK, __nvJitLink, major##_5) \
  LINKER(HOOK, __nvJitLink, major##_6) LINKER(HOOK, __nvJitLink, major##_7) LINKER(HOOK, __nvJitLink, major##_8) \
  LINKER(HOOK, __nvJitLink, major##_9)

#define COMPILER_HOOKS(HOOK) \
  HOOK(kNvrtc, nvrtcGetCUBIN, GetOutput, on_get_cubin) \
  LINKER(HOOK, nvJitLink, ) \
  MINORS(HOOK, _12) \
  MINORS(HOOK, _13)
// clang-format on

namespace nanwatch {

#define DEFINE(library, symbol, Function, handler) \
  NANWATCH_DEFINE_HOOK(hook_##symbol, #symbol, Function, handler, &library, #symbol, #symbol)
COMPILER_HOOKS(DEFINE)

#define LIST(library, symbol, Function, handler) &hook_##symbol,

std::span<Hook* const> compiler_hooks() {
  static constexpr Hook* kAll[] = {COMPILER_HOOKS(LIST)};
  return kAll;
}

}  // namespace nanwatch
