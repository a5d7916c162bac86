#include "adapters/torch/state_census.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "adapters/torch/abi.h"
#include "stacks/python_frame.h"
#include "stacks/python_heap.h"
#include "stacks/state_holders.h"

namespace nanwatch::torch {
namespace {

using stacks::Address;
using stacks::DictEntry;
using stacks::PythonHeap;
using stacks::StateHolder;
using State = Output::State;

constexpr size_t kMaxObjects = 1 << 18;
constexpr int kMaxContainerDepth = 5;

std::string joined(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

class Census {
 public:
  explicit Census(const stacks::PythonLayout& layout) : heap_(layout) {}

  std::vector<StateTensor> take(bool with_checkpoints) {
    std::vector<StateHolder> holders = stacks::state_holders();
    // An optimizer's state is named after the models' parameters.
    std::ranges::stable_sort(holders, {}, &StateHolder::kind);
    for (const auto [object, type, kind] : holders) {
      if (kind == StateHolder::Kind::model) add_model(object);
      if (kind == StateHolder::Kind::optimizer) add_optimizer(object);
      if (kind == StateHolder::Kind::checkpoint && with_checkpoints)
        add_contents(object, State::none, "", kMaxContainerDepth);
    }
    return std::move(tensors_);
  }

 private:
  void add_model(Address model) {
    std::vector<std::pair<Address, std::string>> modules{{model, ""}};
    std::unordered_set<Address> seen{model};
    for (size_t at = 0; at < modules.size() && has_room(); ++at) {
      const auto [module, path] = modules[at];
      const std::vector<DictEntry> attributes = heap_.attributes_of(module);
      const auto table = [&](std::string_view name) {
        return heap_.entries_of(heap_.value_of(attributes, name));
      };
      for (const DictEntry& entry : table("_parameters"))
        add_named(entry.value, State::parameter, joined(path, heap_.text_of(entry.key)));
      for (const DictEntry& entry : table("_buffers"))
        add_named(entry.value, State::buffer, joined(path, heap_.text_of(entry.key)));
      for (const DictEntry& entry : table("_modules")) {
        if (seen.insert(entry.value).second)
          modules.emplace_back(entry.value, joined(path, heap_.text_of(entry.key)));
      }
    }
  }

  // A part of a model may have been met as a model too, and the longer name is that in the whole.
  void add_named(Address tensor, State state, const std::string& name) {
    const auto [known, is_new] = numbers_.try_emplace(tensor, tensors_.size(), tensors_.size());
    auto& [first, end] = known->second;
    if (is_new) {
      add_tensor(tensor, state, name);
      end = tensors_.size();
    }
    for (StateTensor& listed : std::span(tensors_).subspan(first, end - first)) {
      if (name.ends_with("." + listed.name)) listed.name = name;
    }
  }

  void add_optimizer(Address optimizer) {
    const std::vector<DictEntry> attributes = heap_.attributes_of(optimizer);
    size_t count = 0;
    for (const Address group : PythonHeap::items_of(heap_.value_of(attributes, "param_groups"))) {
      for (const Address parameter : PythonHeap::items_of(heap_.value_of(heap_.entries_of(group), "params")))
        add_named(parameter, State::parameter, fmt::format("the optimizer's parameter {}", count++));
    }
    for (const DictEntry& of_parameter : heap_.entries_of(heap_.value_of(attributes, "state"))) {
      const auto [first, end] = numbers_[of_parameter.key];
      const std::string owner = first < end ? " of " + tensors_[first].name : "";
      for (const DictEntry& entry : heap_.entries_of(of_parameter.value))
        add_contents(entry.value, State::optimizer, heap_.text_of(entry.key) + owner, 1);
    }
  }

  // A tensor, or all those in nested dicts and lists.
  void add_contents(Address object, State state, const std::string& name, int depth) {
    if (!has_room() || add_tensor(object, state, name) || depth == 0) return;
    size_t position = 0;
    for (const DictEntry& entry : heap_.entries_of(object)) {
      const std::string key = heap_.text_of(entry.key);
      add_contents(entry.value, state, joined(name, key.empty() ? std::to_string(position) : key), depth - 1);
      ++position;
    }
    for (const Address item : PythonHeap::items_of(object))
      add_contents(item, state, fmt::format("{}[{}]", name, position++), depth - 1);
  }

  // False if it is no tensor.
  bool add_tensor(Address object, State state, const std::string& name, bool may_be_wrapper = true) {
    const Address tensor = Abi::get().tensor_behind(object);
    if (tensor == 0) return false;
    if (const Tensor seen = Abi::get().inspect_from_afar(tensor); seen.kind != Tensor::Kind::of_no_concern) {
      tensors_.push_back({seen.view, seen.kind == Tensor::Kind::host_floats, state, name});
    } else if (may_be_wrapper) {
      // A subclass such as DTensor has no memory of its own, and keeps its shard as an attribute.
      std::vector<Address> members = PythonHeap::slots_of(object);
      for (const DictEntry& entry : heap_.attributes_of(object)) members.push_back(entry.value);
      for (const Address member : members) add_tensor(member, state, name, false);
    }
    return true;
  }

  bool has_room() { return ++objects_read_ < kMaxObjects; }

  PythonHeap heap_;
  std::vector<StateTensor> tensors_;
  std::unordered_map<Address, std::pair<size_t, size_t>>
      numbers_;  // by object: where in tensors_ it is listed
  size_t objects_read_ = 0;
};

bool is_saving(const stacks::PythonFrame& frame) {
  const stacks::PythonText function = frame.function();
  if (function.is("save") && frame.file().ends_with("torch/serialization.py")) {
    // Pickling a tensor, to send it to another process, comes this way too.
    const auto caller = frame.caller();
    return !caller || !caller->function().is("__reduce__");
  }
  return (function.is("save") || function.is("save_file") || function.is("async_save")) &&
         (frame.file().ends_with("safetensors/torch.py") ||
          frame.file().ends_with("checkpoint/state_dict_saver.py"));
}

}  // namespace

void list_state(std::vector<StateTensor>& tensors, bool with_checkpoints) {
  const stacks::PythonRuntime* const python = stacks::python_runtime();
  if (!Abi::is_calibrated() || !python || !python->layout || !python->is_initialized()) return;
  std::ranges::move(Census(*python->layout).take(with_checkpoints), std::back_inserter(tensors));
}

bool note_running_optimizer() {
  bool is_found = false;
  // One optimizer's step may call another's.
  for (auto frame = stacks::PythonFrame::innermost(); frame; frame = frame->caller()) {
    const Address self = frame->function().is("step") ? frame->first_argument() : 0;
    if (self) note_state_holder(self, StateHolder::Kind::optimizer);
    is_found |= self != 0;
  }
  return is_found;
}

bool is_copying_a_parameter() {
  const auto frame = stacks::PythonFrame::innermost();
  return frame && frame->function().is("__deepcopy__") && frame->file().ends_with("torch/nn/parameter.py");
}

bool note_checkpoint_being_saved() {
  for (auto frame = stacks::PythonFrame::innermost(); frame; frame = frame->caller()) {
    if (!is_saving(*frame)) continue;
    if (const Address saved = frame->first_argument())
      note_state_holder(saved, StateHolder::Kind::checkpoint);
    return true;
  }
  return false;
}

}  // namespace nanwatch::torch
