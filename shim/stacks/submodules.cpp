#include "stacks/submodules.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <unordered_set>

#include "stacks/python_frame.h"

#include "base/safe_read.h"

namespace nanwatch::stacks {
namespace {

constexpr size_t kMaxModulesSearched = 512;
constexpr size_t kMaxDictEntries = 16384;
constexpr size_t kMaxNameLength = 256;
constexpr size_t kWord = sizeof(Address);

constexpr int kTypeFlags = 168;
constexpr int kTypeDictOffset = 288;
constexpr Address kManagedDictFlag = 1 << 4;
constexpr Address kDictSubclassFlag = 1 << 29;
constexpr int kManagedDict = -24;
constexpr int kDictKeys = 32;
constexpr int kDictValues = 40;
constexpr int kKeysShape = 8;

// The interned name of the framework's dict of submodules, once seen. Only a hint for which key to read
// first.
constinit std::atomic<Address> modules_key = 0;

struct DictEntry {
  Address key_slot;
  Address key;
  Address value_slot;
  Address value;
};

class Reader {
 public:
  explicit Reader(const PythonLayout& layout) : layout_(layout) {}

  std::vector<DictEntry> submodules_of(Address module, Trail& trail) const {
    const std::vector<DictEntry> attributes = entries_of(instance_dict(module, trail), trail);
    const auto is_modules = [&](const DictEntry& entry) {
      const std::string name = text_of(entry.key);
      return name == "_modules" || name == "_sub_layers" || name == "_cells";
    };
    auto entry = std::ranges::find(attributes, modules_key.load(), &DictEntry::key);
    if (entry == attributes.end() || !is_modules(*entry))
      entry = std::ranges::find_if(attributes, is_modules);
    if (entry == attributes.end()) return {};
    modules_key = entry->key;
    trail.add(entry->value_slot, entry->value);
    return entries_of(entry->value, trail);
  }

  // Extends `parent` by one of its entries.
  Submodule descend(Submodule parent, const DictEntry& entry) const {
    parent.trail.add(entry.value_slot, entry.value);
    parent.trail.add(entry.key_slot, entry.key);
    follow(entry.key + kStringHash, parent.trail);
    parent.path += (parent.path.empty() ? "" : ".") + text_of(entry.key);
    return parent;
  }

 private:
  // 0 if it cannot be read.
  Address word(Address address) const {
    Address value = 0;
    return safe_read(address, &value, sizeof value) ? value : 0;
  }

  Address follow(Address address, Trail& trail) const {
    Address value = 0;
    if (!safe_read(address, &value, sizeof value)) return 0;
    trail.add(address, value);
    return value;
  }

  std::string text_of(Address string) const {
    const size_t length = word(string + kObjectSize);
    const StringState state(static_cast<uint8_t>(word(string + StringState::kOffset)));
    if (length > kMaxNameLength) return {};
    Address text = string + (state.compact && state.ascii ? layout_.ascii_text : layout_.unicode_text);
    if (!state.compact) text = word(text);
    std::string bytes(length * state.width, '\0');
    return safe_read(text, bytes.data(), bytes.size()) ? PythonText{bytes, state.width}.utf8()
                                                       : std::string();
  }

  // Newer versions make the dict only when `__dict__` is used, which adding a submodule does.
  Address instance_dict(Address object, Trail& trail) const {
    const Address type = follow(object + kObjectType, trail);
    if (layout_.minor_version >= 11 && (word(type + kTypeFlags) & kManagedDictFlag)) {
      const Address dict = follow(object + kManagedDict, trail);
      return dict % 2 ? 0 : dict;
    }
    const auto offset = static_cast<ptrdiff_t>(word(type + kTypeDictOffset));
    return offset > 0 ? follow(object + offset, trail) : 0;
  }

  struct KeysShape {
    Address entries;
    size_t count;
    size_t words_per_entry;  // the key and the value are the last two
  };

  KeysShape shape_of(Address keys, Trail& trail) const {
    const Address shape = follow(keys + kKeysShape, trail);
    if (layout_.minor_version <= 10) {
      const size_t index_width = shape <= 0xff ? 1 : (shape <= 0xffff ? 2 : 4);
      return {keys + 40 + shape * index_width, word(keys + 32), 3};
    }
    const size_t index_bytes = size_t{1} << (shape >> 8 & 0x3f);
    const bool has_only_strings = (shape >> 16 & 0xff) != 0;
    return {keys + 32 + index_bytes, word(keys + 24), has_only_strings ? size_t{2} : size_t{3}};
  }

  std::vector<DictEntry> entries_of(Address dict, Trail& trail) const {
    if (!dict || !(word(follow(dict + kObjectType, trail) + kTypeFlags) & kDictSubclassFlag)) return {};
    const KeysShape keys = shape_of(follow(dict + kDictKeys, trail), trail);
    if (keys.count == 0 || keys.count > kMaxDictEntries) return {};
    std::vector<Address> words(keys.count * keys.words_per_entry);
    if (!safe_read(keys.entries, words.data(), words.size() * kWord)) return {};

    // The instances of a class share their keys, and each has an array of values.
    Address values = follow(dict + kDictValues, trail);
    if (values && layout_.minor_version >= 13) values += kWord;
    std::vector<Address> own_values(values ? keys.count : 0);
    if (values && !safe_read(values, own_values.data(), own_values.size() * kWord)) return {};

    std::vector<DictEntry> entries;
    for (size_t i = 0; i < keys.count; ++i) {
      const size_t key = (i + 1) * keys.words_per_entry - 2;
      const Address key_slot = keys.entries + key * kWord;
      const DictEntry entry{key_slot, words[key], values ? values + i * kWord : key_slot + kWord,
                            values ? own_values[i] : words[key + 1]};
      if (entry.key && entry.value) entries.push_back(entry);
    }
    return entries;
  }

  const PythonLayout& layout_;
};

// A module waiting to be searched. Its name is read only if it turns out to be needed.
struct Candidate {
  const Submodule* parent;
  DictEntry entry;
};

}  // namespace

bool Trail::is_unchanged() const {
  return std::ranges::all_of(words_, [](const auto& word) { return load(word.first) == word.second; });
}

std::optional<Submodule> find_submodule(const PythonLayout& layout, Address parent, Address child) {
  const Reader reader(layout);
  std::deque<Submodule> searched(1);
  std::deque<Candidate> waiting;
  std::unordered_set<Address> seen;
  Address module = parent;
  while (searched.size() <= kMaxModulesSearched) {
    for (const DictEntry& entry : reader.submodules_of(module, searched.back().trail)) {
      if (entry.value == child) return reader.descend(searched.back(), entry);
      if (seen.insert(entry.value).second) waiting.push_back({&searched.back(), entry});
    }
    if (waiting.empty()) break;
    const Candidate next = waiting.front();
    waiting.pop_front();
    searched.push_back(reader.descend(*next.parent, next.entry));
    module = next.entry.value;
  }
  return std::nullopt;
}

}  // namespace nanwatch::stacks
