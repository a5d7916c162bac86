#include "stacks/modules.h"

#include "base/cache.h"
#include "base/guarded.h"
#include "base/interner.h"
#include "base/keep_errno.h"
#include "stacks/python_frame.h"
#include "stacks/state_holders.h"
#include "stacks/submodules.h"

namespace nanwatch {
namespace {

using stacks::Address;

constexpr size_t kMaxNesting = 32;
constexpr size_t kMaxLinks = 16384;

// How one running module is reached from another. The trail shows when an address has been reused.
struct Link {
  uint32_t path = 0;  // 0 if it cannot be reached
  stacks::Trail trail;
};

struct ModuleTables {
  Interner paths{Limit::stacks, 8 << 20};
  Guarded<std::unordered_map<uint64_t, Link>> links;
};

ModuleTables& module_tables() {
  static auto* const instance = new ModuleTables;
  return *instance;
}

constinit IdCache joined_paths;

std::string_view class_name(Address object) {
  return stacks::load<const char*>(stacks::load(object + stacks::kObjectType) + stacks::kTypeName);
}

ModuleId class_name_id(Address module) {
  Fingerprint key;
  key.add(class_name(module));
  if (const auto known = joined_paths.find(key.value())) return *known;
  const ModuleId id = module_tables().paths.intern(class_name(module));
  joined_paths.store(key.value(), id);
  return id;
}

ModuleId join(ModuleId outer, ModuleId inner) {
  Fingerprint key;
  key.add(uint64_t{outer} << 32 | inner);
  if (const auto known = joined_paths.find(key.value())) return *known;
  const ModuleId id = module_tables().paths.intern(module_path(outer) + "." + module_path(inner));
  joined_paths.store(key.value(), id);
  return id;
}

ModuleId path_between(const stacks::PythonLayout& layout, Address parent, Address child) {
  Fingerprint key;
  for (const Address module : {parent, child}) {
    key.add(module);
    key.add(stacks::load(module + stacks::kObjectType));
  }
  {
    const auto links = module_tables().links.lock();
    const auto known = links->find(key.value());
    if (known != links->end() && known->second.trail.is_unchanged()) return known->second.path;
  }
  Link link;
  if (auto found = stacks::find_submodule(layout, parent, child)) {
    link = {module_tables().paths.intern(found->path), std::move(found->trail)};
  }
  const auto links = module_tables().links.lock();
  if (links->size() >= kMaxLinks) links->clear();
  return ((*links)[key.value()] = std::move(link)).path;
}

struct RunningModule {
  Address object;
  ModuleId path;
  bool is_registered;  // reached from the outermost module, or that module itself
};

// Gives running[0] its path. `running` is innermost first, and the others have their paths already.
void name_innermost(const stacks::PythonLayout& layout, std::span<RunningModule> running) {
  RunningModule& module = running.front();
  // The caller need not be the owner: a module can be handed to another, or run by a slice of a Sequential.
  for (const bool registered : {true, false}) {
    for (const RunningModule& outer : running.subspan(1)) {
      if (outer.is_registered != registered) continue;
      if (outer.object == module.object) {
        module = outer;
        return;
      }
      const ModuleId path = path_between(layout, outer.object, module.object);
      if (path == 0) continue;
      const bool is_outermost = outer.object == running.back().object;
      module.path = is_outermost ? path : join(outer.path, path);
      module.is_registered = registered;
      return;
    }
  }
  module.path = class_name_id(module.object);
  module.is_registered = running.size() == 1;
}

bool is_module_call(const stacks::PythonFrame& frame) {
  const stacks::PythonText function = frame.function();
  if (function.is("_call_impl")) return frame.file().ends_with("nn/modules/module.py");
  return function.is("__call__") && (frame.file().ends_with("paddle/nn/layer/layers.py") ||
                                     frame.file().ends_with("mindspore/nn/cell.py"));
}

bool is_module(Address object) {
  constexpr int kTypeMro = 344;
  static constinit Cache<bool, 256, 2> by_type;
  const Address type = stacks::load(object + stacks::kObjectType);
  if (const std::optional<bool> known = by_type.find(key_of_address(type))) return *known;
  const bool is_one =
      std::ranges::any_of(stacks::PythonHeap::items_of(stacks::load(type + kTypeMro)), [](Address base) {
        const std::string_view name = stacks::load<const char*>(base + stacks::kTypeName);
        return name == "Module" || name == "Layer" || name == "Cell";
      });
  by_type.store(key_of_address(type), is_one);
  return is_one;
}

// Among the first arguments of a frame and its callers, the outermost module that holds `part`, if one is
// given. 0 if there is none.
Address outermost_holder(std::optional<stacks::PythonFrame> frame, Address part) {
  Address holder = 0;
  for (; frame; frame = frame->caller()) {
    const Address self = frame->first_argument();
    if (!self || self == part || self == holder || !is_module(self)) continue;
    if (!part || path_between(frame->layout(), self, part) != 0) holder = self;
  }
  return holder;
}

}  // namespace

ModuleId current_module() {
  const auto innermost = stacks::PythonFrame::innermost();
  std::array<RunningModule, kMaxNesting + 1> running;
  auto outside_modules = innermost;
  size_t count = 0;
  for (auto frame = innermost; frame && count < kMaxNesting; frame = frame->caller()) {
    if (!is_module_call(*frame)) continue;
    if (const Address self = frame->first_argument()) running[count++] = {self, 0, false};
    outside_modules = frame->caller();
  }
  const KeepErrno keep_errno;
  const Address holder = outermost_holder(outside_modules, count > 0 ? running[count - 1].object : 0);
  if (count == 0) {
    if (holder) note_state_holder(holder, stacks::StateHolder::Kind::model);
    return 0;
  }
  if (holder) running[count++] = {holder, 0, false};
  note_state_holder(running[count - 1].object, stacks::StateHolder::Kind::model);
  for (size_t named = 1; named <= count; ++named) {
    name_innermost(innermost->layout(), std::span(running).subspan(count - named, named));
  }
  return running[0].path;
}

// Declared in module_paths.h.
ModuleId intern_module_path(std::string_view path) {
  return module_tables().paths.intern(path);
}

void hold_modules_across_forks() {
  module_tables().links.hold_across_forks();
}

std::string module_path(ModuleId id) {
  return std::string(module_tables().paths.bytes(id));
}

}  // namespace nanwatch
