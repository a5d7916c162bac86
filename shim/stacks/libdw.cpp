#include "stacks/libdw.h"

#include <dlfcn.h>

#include <atomic>
#include <memory>

namespace nanwatch::stacks {
namespace {

constinit std::atomic<const Libdw*> opened = nullptr;
constinit std::atomic<bool> tried = false;

std::unique_ptr<Libdw> open_libdw() {
  void* library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) return nullptr;
  auto dw = std::make_unique<Libdw>();
  bool complete = true;
#define NANWATCH_RESOLVE(name)                                           \
  dw->name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name)); \
  complete = complete && dw->name != nullptr;
  NANWATCH_LIBDW_FUNCTIONS(NANWATCH_RESOLVE)
#undef NANWATCH_RESOLVE
  // This finder looks on the local disk only. The standard one would also ask debuginfod servers.
  dw->callbacks.find_debuginfo = dw->dwfl_build_id_find_debuginfo;
  return complete ? std::move(dw) : nullptr;
}

}  // namespace

// Threads may open it at the same time: a lock here could deadlock against the dynamic loader's.
const Libdw* libdw() {
  if (tried) return opened;
  std::unique_ptr<Libdw> dw = open_libdw();
  if (!dw) dlerror();
  const Libdw* known = nullptr;
  if (dw && opened.compare_exchange_strong(known, dw.get())) known = dw.release();
  tried = true;
  return known;
}

}  // namespace nanwatch::stacks
