// PyTorch opens NVRTC by its soname, and its RPATH leads past the stand-in on the library path. So dlopen is
// given the stand-in's whole path instead.
#include <dlfcn.h>

#include <string>
#include <string_view>

namespace {

struct Route {
  void* open;
  const char* file;
};

const char* stand_in_for(std::string_view soname) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&stand_in_for), &self);
  const std::string_view own_path = self.dli_fname;
  // The caller has no frame of ours in which to keep it.
  thread_local char path[4096];
  const std::string whole = std::string(own_path.substr(0, own_path.rfind('/') + 1)).append(soname);
  path[whole.copy(path, sizeof path - 1)] = '\0';
  return path;
}

}  // namespace

extern "C" [[gnu::used]] Route route_dlopen(const char* file, int flags) {
  static void* const next = dlsym(RTLD_NEXT, "dlopen");
  const std::string_view name = file ? file : "";
  const bool is_replaced = (name == "libnvrtc.so.12" || name == "libnvrtc.so.13") && !(flags & RTLD_NOLOAD);
  return {next, is_replaced ? stand_in_for(name) : file};
}

// It jumps, since the loader searches the RPATH of whoever it returns to.
asm(R"(
  .pushsection .text
  .globl dlopen
  .type dlopen, @function
dlopen:
  .cfi_startproc
  endbr64
  push %rsi
  .cfi_adjust_cfa_offset 8
  call route_dlopen
  pop %rsi
  .cfi_adjust_cfa_offset -8
  mov %rdx, %rdi
  jmp *%rax
  .cfi_endproc
  .size dlopen, . - dlopen
  .popsection
)");
