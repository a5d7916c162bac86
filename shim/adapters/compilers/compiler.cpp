#include "adapters/compilers/compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace nanwatch {
namespace {

// Null if several majors are loaded: a handle of one would crash another.
void* find_in_only_copy(const Library& library, const char* symbol) {
  void* found = nullptr;
  int copies = 0;
  for (const char* soname : library.sonames) {
    void* const copy = soname ? dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (!copy) continue;
    ++copies;
    found = real_dlsym(copy, symbol);
    dlclose(copy);
  }
  return copies == 1 ? found : nullptr;
}

}  // namespace

Compiler::Compiler(const Library& library, const Call& call, std::string_view verb)
    : library_(library),
      called_(call.real_function()),
      prefix_(call.name().substr(0, call.name().find(verb))),
      suffix_(call.name().substr(prefix_.size() + verb.size())) {}

size_t Compiler::size_of(void* handle, std::string_view verb) const {
  const auto get_size = function<GetSize>(fmt::format("{}Size", verb));
  size_t size = 0;
  return get_size && get_size(handle, &size) == 0 ? size : 0;
}

std::string Compiler::output(void* handle, std::string_view verb) const {
  std::string bytes(size_of(handle, verb), '\0');
  const auto get = function<GetOutput>(verb);
  if (bytes.empty() || !get || get(handle, bytes.data()) != 0) return {};
  return bytes;
}

void* Compiler::find(std::string_view verb) const {
  const std::string symbol = fmt::format("{}{}{}", prefix_, verb, suffix_);
  void* found = find_local(called_, symbol.c_str());
  // The call may have gone to another preload, which wraps only some of the functions.
  if (!found && !is_in_file(called_, library_.own_prefix))
    found = find_in_only_copy(library_, symbol.c_str());
  dlerror();
  return found;
}

}  // namespace nanwatch
