#include "adapters/mindspore/virtual_methods.h"

#include <atomic>
#include <cstddef>
#include <memory>
#include <unordered_map>

#include "adapters/mindspore/lasting.h"
#include "base/safe_read.h"

namespace nanwatch::mindspore {
namespace {

using Vtable = void* const*;

// A vtable does not tell its length, so this takes more than any of these classes has, on both sides.
struct VtableCopy {
  Vtable original;
  void* before[8];  // offsets, and last the type_info
  void* slots[64];
};

struct VtableCopies {
  std::unordered_map<Vtable, std::unique_ptr<VtableCopy>> by_original;
};

Vtable vtable_of(const void* object) {
  return std::atomic_ref(*static_cast<Vtable*>(const_cast<void*>(object))).load(std::memory_order_acquire);
}

// Null if the vtable cannot be read.
const VtableCopy* copy_of(Vtable original, std::initializer_list<Replacement> replacements) {
  const auto copies = lasting<VtableCopies>().lock();
  const auto [entry, is_new] = copies->by_original.try_emplace(original);
  if (!is_new) return entry->second.get();
  auto copy = std::make_unique<VtableCopy>(VtableCopy{original});
  const auto address = reinterpret_cast<uintptr_t>(original);
  if (!safe_read(address - sizeof copy->before, static_cast<void*>(copy->before), sizeof copy->before) ||
      !safe_read(address, static_cast<void*>(copy->slots), sizeof copy->slots)) {
    return nullptr;
  }
  for (const Replacement& replacement : replacements) copy->slots[replacement.slot] = replacement.function;
  entry->second = std::move(copy);
  return entry->second.get();
}

}  // namespace

void replace_methods(void* object, std::initializer_list<Replacement> replacements) {
  const Vtable vtable = vtable_of(object);
  if (vtable[replacements.begin()->slot] == replacements.begin()->function) return;
  if (const VtableCopy* copy = copy_of(vtable, replacements))
    std::atomic_ref(*static_cast<Vtable*>(object)).store(copy->slots, std::memory_order_release);
}

void* original_method(const void* object, int slot) {
  const char* const slots = reinterpret_cast<const char*>(vtable_of(object));
  return reinterpret_cast<const VtableCopy*>(slots - offsetof(VtableCopy, slots))->original[slot];
}

}  // namespace nanwatch::mindspore
