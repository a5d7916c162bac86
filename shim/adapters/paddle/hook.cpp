#include "adapters/paddle/hook.h"

#include <dlfcn.h>

#include "base/libraries.h"

namespace nanwatch::paddle {
namespace {

constexpr Library kPaddle{{"libpaddle.so"}, "libpaddle", 0};

}  // namespace

void* find_library() {
  void* const library = find_loaded(kPaddle);
  dlerror();
  return library;
}

void* find_original(const char* symbol) {
  const KeepErrno keep;
  void* function = real_dlsym(RTLD_NEXT, symbol);
  if (void* const library = function ? nullptr : find_library()) function = real_dlsym(library, symbol);
  dlerror();
  // A program in C++ may have Paddle under another name.
  return function ? function : binding_for(kPaddle, symbol, nullptr).function;
}

}  // namespace nanwatch::paddle
