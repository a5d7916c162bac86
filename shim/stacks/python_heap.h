// Reads Python's objects without the GIL. Another thread may be changing or freeing them, so every read goes
// through safe_read(), for which a stale pointer is an error and not a crash.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "stacks/python_runtime.h"

namespace nanwatch::stacks {

// The pointers that were followed from one object to another, in order. While none has changed, what was
// found is still right.
class Trail {
 public:
  void add(Address address, Address value) { words_.emplace_back(address, value); }

  // The object that the trail starts at must be alive. Reads directly, but each word only after the pointer
  // that leads to it has been found unchanged.
  bool is_unchanged() const;

 private:
  std::vector<std::pair<Address, Address>> words_;
};

struct DictEntry {
  Address key_slot;
  Address key;
  Address value_slot;
  Address value;
};

// What cannot be read, or is of another type, comes back as 0 or empty. Keep one only briefly: it remembers
// strings by their addresses.
class PythonHeap {
 public:
  explicit PythonHeap(const PythonLayout& layout) : layout_(layout) {}

  static Address word(Address address);
  static Address follow(Address address, Trail* trail);

  // Of a short str.
  const std::string& text_of(Address string);
  // Of a list or a tuple.
  static std::vector<Address> items_of(Address sequence);
  std::vector<DictEntry> entries_of(Address dict, Trail* trail = nullptr) const;
  // What `vars(object)` holds.
  std::vector<DictEntry> attributes_of(Address object, Trail* trail = nullptr) const;
  // The values of its class's `__slots__`.
  static std::vector<Address> slots_of(Address object);

  // The entry whose key is that str.
  std::optional<DictEntry> find(std::span<const DictEntry> entries, std::string_view key);
  Address value_of(std::span<const DictEntry> entries, std::string_view key);

 private:
  // With `values`, only the keys are in the table: the instances of a class share those.
  std::vector<DictEntry> entries_in(Address keys, Address values, Trail* trail) const;
  std::vector<DictEntry> managed_attributes_of(Address object, Address type, Trail* trail) const;

  const PythonLayout& layout_;
  std::unordered_map<Address, std::string> texts_;
};

}  // namespace nanwatch::stacks
