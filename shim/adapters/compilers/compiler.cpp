#include "adapters/compilers/compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/libraries.h"

namespace nanwatch {

Compiler::Compiler(const Call& call, std::string_view verb)
    : called_(call.real_function()),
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
  void* const found = find_local(called_, fmt::format("{}{}{}", prefix_, verb, suffix_).c_str());
  dlerror();
  return found;
}

}  // namespace nanwatch
