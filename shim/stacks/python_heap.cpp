#include "stacks/python_heap.h"

#include <algorithm>

#include "base/safe_read.h"
#include "stacks/python_frame.h"

namespace nanwatch::stacks {
namespace {

constexpr size_t kMaxItems = 1 << 16;
constexpr size_t kMaxTextLength = 1024;
constexpr size_t kMaxSlots = 16;
constexpr size_t kWord = sizeof(Address);

constexpr int kTypeSize = 32;
constexpr int kTypeFlags = 168;
constexpr int kTypeBase = 256;
constexpr int kTypeDictOffset = 288;
constexpr Address kInlineValuesFlag = 1 << 2;
constexpr Address kManagedDictFlag = 1 << 4;
constexpr Address kHeapTypeFlag = 1 << 9;
constexpr Address kListFlag = 1 << 25;
constexpr Address kTupleFlag = 1 << 26;
constexpr Address kStringFlag = 1 << 28;
constexpr Address kDictFlag = 1 << 29;
constexpr int kManagedDict = -24;
constexpr int kManagedValues = -32;  // in 3.11
constexpr int kListItems = 24;
constexpr int kDictKeys = 32;
constexpr int kDictValues = 40;
constexpr int kKeysShape = 8;

Address flags_of(Address object, Trail* trail = nullptr) {
  return object ? PythonHeap::word(PythonHeap::follow(object + kObjectType, trail) + kTypeFlags) : 0;
}

std::vector<Address> words_at(Address first, size_t count) {
  std::vector<Address> words(count <= 3 * kMaxItems ? count : 0);
  if (!safe_read(first, words.data(), words.size() * kWord)) words.clear();
  return words;
}

struct KeysShape {
  Address entries;
  size_t count;
  size_t words_per_entry;  // the key and the value are the last two
};

KeysShape shape_of(const PythonLayout& layout, Address keys, Trail* trail) {
  const Address shape = PythonHeap::follow(keys + kKeysShape, trail);
  if (layout.minor_version <= 10) {
    const size_t index_width = shape <= 0xff ? 1 : (shape <= 0xffff ? 2 : 4);
    return {keys + 40 + shape * index_width, PythonHeap::word(keys + 32), 3};
  }
  const size_t index_bytes = size_t{1} << (shape >> 8 & 0x3f);
  const bool has_only_strings = (shape >> 16 & 0xff) != 0;
  return {keys + 32 + index_bytes, PythonHeap::word(keys + 24), has_only_strings ? size_t{2} : size_t{3}};
}

}  // namespace

bool Trail::is_unchanged() const {
  return std::ranges::all_of(words_, [](const auto& word) { return load(word.first) == word.second; });
}

Address PythonHeap::word(Address address) {
  return safe_read<Address>(address).value_or(0);
}

Address PythonHeap::follow(Address address, Trail* trail) {
  const std::optional<Address> value = safe_read<Address>(address);
  if (value && trail) trail->add(address, *value);
  return value.value_or(0);
}

const std::string& PythonHeap::text_of(Address string) {
  const auto [known, is_new] = texts_.try_emplace(string);
  if (!is_new || !(flags_of(string) & kStringFlag)) return known->second;
  const size_t length = std::min(word(string + kObjectSize), kMaxTextLength);
  const StringState state(static_cast<uint8_t>(word(string + StringState::kOffset)));
  Address text = string + (state.compact && state.ascii ? layout_.ascii_text : layout_.unicode_text);
  if (!state.compact) text = word(text);
  std::string bytes(length * state.width, '\0');
  if (safe_read(text, bytes.data(), bytes.size())) known->second = PythonText{bytes, state.width}.utf8();
  return known->second;
}

std::vector<Address> PythonHeap::items_of(Address sequence) {
  const Address flags = flags_of(sequence);
  if (!(flags & (kListFlag | kTupleFlag))) return {};
  // A tuple's items follow its fixed part, whose size depends on the version.
  const Address first =
      flags & kListFlag
          ? word(sequence + kListItems)
          : sequence + word(reinterpret_cast<Address>(global_symbol("PyTuple_Type")) + kTypeSize);
  return words_at(first, word(sequence + kObjectSize));
}

std::vector<DictEntry> PythonHeap::entries_of(Address dict, Trail* trail) const {
  if (!(flags_of(dict, trail) & kDictFlag)) return {};
  const Address keys = follow(dict + kDictKeys, trail);
  return entries_in(keys, follow(dict + kDictValues, trail), trail);
}

std::vector<DictEntry> PythonHeap::attributes_of(Address object, Trail* trail) const {
  const Address type = follow(object + kObjectType, trail);
  if (layout_.minor_version >= 11 && (word(type + kTypeFlags) & kManagedDictFlag))
    return managed_attributes_of(object, type, trail);
  const auto offset = static_cast<ptrdiff_t>(word(type + kTypeDictOffset));
  return entries_of(offset > 0 ? follow(object + offset, trail) : 0, trail);
}

std::vector<Address> PythonHeap::slots_of(Address object) {
  const Address type = word(object + kObjectType);
  Address built_in = type;
  for (size_t depth = 0; depth < kMaxSlots && (word(built_in + kTypeFlags) & kHeapTypeFlag); ++depth)
    built_in = word(built_in + kTypeBase);
  const size_t start = word(built_in + kTypeSize);
  return words_at(object + start, std::min((word(type + kTypeSize) - start) / kWord, kMaxSlots));
}

std::optional<DictEntry> PythonHeap::find(std::span<const DictEntry> entries, std::string_view key) {
  const auto found =
      std::ranges::find_if(entries, [&](const DictEntry& entry) { return text_of(entry.key) == key; });
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

Address PythonHeap::value_of(std::span<const DictEntry> entries, std::string_view key) {
  return find(entries, key).value_or(DictEntry{}).value;
}

std::vector<DictEntry> PythonHeap::entries_in(Address keys, Address values, Trail* trail) const {
  const KeysShape shape = shape_of(layout_, keys, trail);
  if (shape.count > kMaxItems) return {};
  const std::vector<Address> words = words_at(shape.entries, shape.count * shape.words_per_entry);
  if (values && layout_.minor_version >= 13) values += kWord;
  const std::vector<Address> own_values = words_at(values, values ? shape.count : 0);
  if (words.empty() || (values && own_values.empty())) return {};

  std::vector<DictEntry> entries;
  for (size_t i = 0; i < shape.count; ++i) {
    const size_t key = (i + 1) * shape.words_per_entry - 2;
    const Address key_slot = shape.entries + key * kWord;
    const DictEntry entry{key_slot, words[key], values ? values + i * kWord : key_slot + kWord,
                          values ? own_values[i] : words[key + 1]};
    if (entry.key && entry.value) entries.push_back(entry);
  }
  return entries;
}

// From 3.11 an object has no dict until `__dict__` is used, but only values for its class's keys.
std::vector<DictEntry> PythonHeap::managed_attributes_of(Address object, Address type, Trail* trail) const {
  const Address dict = follow(object + kManagedDict, trail);
  if (dict != 0 && dict % 2 == 0) return entries_of(dict, trail);
  const int version = layout_.minor_version;
  Address values = 0;
  if (version == 11) values = follow(object + kManagedValues, trail);
  if (version == 12 && dict != 0) values = dict + 1;
  if (version >= 13 && (word(type + kTypeFlags) & kInlineValuesFlag))
    values = object + word(type + kTypeSize);
  const int shared_keys = version == 11 ? 872 : 880;  // PyHeapTypeObject::ht_cached_keys
  return values ? entries_in(word(type + shared_keys), values, trail) : std::vector<DictEntry>{};
}

}  // namespace nanwatch::stacks
