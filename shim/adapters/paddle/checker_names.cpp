#include "adapters/paddle/checker_names.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "adapters/paddle/abi.h"
#include "base/interner.h"

namespace nanwatch::paddle {
namespace {

// The names of all symbols of the library that has Paddle's C++ functions.
std::string_view symbol_names() {
  Dl_info object;
  link_map* library = nullptr;
  if (!dladdr1(reinterpret_cast<void*>(Abi::get().impl_of), &object, reinterpret_cast<void**>(&library),
               RTLD_DL_LINKMAP))
    return {};
  uintptr_t address = 0;
  size_t bytes = 0;
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  return address > library->l_addr ? std::string_view(reinterpret_cast<const char*>(address), bytes) : "";
}

std::string_view look_up_checkers_name(std::string_view function) {
  static const std::string_view symbols = symbol_names();
  const bool is_in_place = function.ends_with('_');
  const std::string name = fmt::format("{}_intermediate{}", function.substr(0, function.size() - is_in_place),
                                       is_in_place ? "_" : "");
  // The rest of the symbol is its parameters, so dlsym cannot be asked.
  const std::string start = fmt::format("_ZN6paddle12experimental{}{}E", name.size(), name);
  return memmem(symbols.data(), symbols.size(), start.data(), start.size()) ? intern(name) : function;
}

}  // namespace

std::string_view checkers_name_of(std::string_view function) {
  static constinit Cache<std::string_view, 256, 8> known;
  const uint64_t key = key_of_object(function.data());
  if (const std::optional<std::string_view> name = known.find(key)) return *name;
  const std::string_view name = look_up_checkers_name(function);
  known.store(key, name);
  return name;
}

}  // namespace nanwatch::paddle
