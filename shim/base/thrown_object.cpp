#include "base/thrown_object.h"

#include <cstdint>
#include <cstring>
#include <span>

namespace nanwatch {
namespace {

// std::type_info, and what the ABI adds for a class with bases.
struct TypeInfo {
  struct Base {
    const TypeInfo* type;
    int64_t offset_and_flags;
  };

  const TypeInfo* const* vtable;
  const char* raw_name;
  union {
    const TypeInfo* only_base;
    struct {
      uint32_t flags;
      uint32_t count;
    } several;
  };
  Base bases[1];

  std::string_view name() const { return raw_name + (*raw_name == '*'); }
  std::string_view kind() const { return vtable[-1] ? vtable[-1]->name() : ""; }
};

const char* base_of(const char* object, const TypeInfo& type, std::string_view wanted) {
  if (type.name() == wanted) return object;
  if (type.kind() == "N10__cxxabiv120__si_class_type_infoE") return base_of(object, *type.only_base, wanted);
  if (type.kind() != "N10__cxxabiv121__vmi_class_type_infoE") return nullptr;
  for (const TypeInfo::Base& base : std::span(&type.bases[0], type.several.count)) {
    int64_t offset = base.offset_and_flags >> 8;
    const bool is_virtual = base.offset_and_flags & 1;
    if (is_virtual)
      std::memcpy(&offset, *reinterpret_cast<const char* const*>(object) + offset, sizeof offset);
    if (const char* found = base_of(object + offset, *base.type, wanted)) return found;
  }
  return nullptr;
}

}  // namespace

std::string_view ThrownObject::type_name() const {
  return static_cast<const TypeInfo*>(type_info_)->name();
}

const void* ThrownObject::as(std::string_view class_name) const {
  return base_of(static_cast<const char*>(object_), *static_cast<const TypeInfo*>(type_info_), class_name);
}

}  // namespace nanwatch
