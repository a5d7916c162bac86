#include "adapters/paddle/graph_nodes.h"

#include <atomic>

#include "adapters/paddle/abi.h"
#include "adapters/paddle/kept_lines.h"
#include "adapters/paddle/recorded_stacks.h"
#include "base/cache.h"
#include "base/log.h"
#include "base/safe_read.h"

namespace nanwatch::paddle {
namespace {

constexpr std::string_view kDialect = "pd_op.";

// A std::unordered_map from names to attributes, of which only the keys have a known type.
class AttributeMap {
 public:
  AttributeMap(const void* map, size_t alignment) : map_(map), key_offset_(alignment) {}

  const void* find(std::string_view name) const {
    for (const void* node = field_at<const void*>(map_, kFirstNode); node;
         node = field_at<const void*>(node, 0)) {
      const auto& key = field_at<std::string>(node, key_offset_);
      if (key == name) return &key + 1;
    }
    return nullptr;
  }

  // Follows it with reads that cannot fault.
  bool is_readable() const {
    constexpr size_t kMost = 1000;
    size_t count = 0;
    for (auto node = field_at<uintptr_t>(map_, kFirstNode); node != 0 && count < kMost; ++count) {
      const uintptr_t text = safe_read<uintptr_t>(node + key_offset_).value_or(0);
      const size_t length = safe_read<size_t>(node + key_offset_ + sizeof(void*)).value_or(kMost);
      if (length >= kMost || safe_read<char>(text + length) != '\0') return false;
      node = safe_read<uintptr_t>(node).value_or(0);
    }
    return count > 0 && count == field_at<size_t>(map_, kSize);
  }

 private:
  static constexpr size_t kFirstNode = 16;
  static constexpr size_t kSize = 24;

  const void* map_;
  size_t key_offset_;
};

// The first node of each kind shows whether they are as we assume.
class FirstCheck {
 public:
  bool passes(bool has_functions, const AttributeMap& attributes) {
    if (state_ != State::untried) return state_ == State::passed;
    const bool is_known = has_functions && attributes.is_readable();
    if (state_.exchange(is_known ? State::passed : State::failed) == State::untried && !is_known)
      warn(
          "this Paddle's graphs are not as nanwatch knows them. Their operators are checked, but get no "
          "line.");
    return is_known;
  }

 private:
  enum class State : uint8_t { untried, passed, failed };
  std::atomic<State> state_ = State::untried;
};

std::optional<Builder> builder_of_operation(const void* operation) {
  static constinit FirstCheck check;
  const Abi& abi = Abi::get();
  const AttributeMap attributes(operation, 8);
  const bool has_functions =
      abi.instruction_name && abi.instruction_operation && abi.array_size && abi.array_at && abi.text_of;
  if (!check.passes(has_functions, attributes)) return std::nullopt;
  const auto* const stack = static_cast<const PirHandle*>(attributes.find(kStackAttribute));
  if (!stack) return Builder{};
  // Equal attributes share their storage, which is never freed.
  static constinit Cache<Builder, 8192, 8> known;
  if (const std::optional<Builder> builder = known.find(key_of_object(stack->storage))) return builder;
  std::vector<std::string> texts(abi.array_size(stack));
  for (size_t number = 0; number < texts.size(); ++number) {
    const PirHandle text = abi.array_at(stack, number);
    texts[number] = abi.text_of(&text);
  }
  const Builder builder = builder_of(texts);
  known.store(key_of_object(stack->storage), builder);
  return builder;
}

// By the address of the operation.
constinit Cache<bool, 64, 8> gives_loss;

}  // namespace

std::optional<GraphNode> node_of_operator(const void* op) {
  constexpr size_t kType = 8;
  constexpr size_t kAttributes = 136;
  constexpr int kBackwardRole = 1;
  constexpr int kOptimizerRole = 2;
  constexpr int kLossRole = 0x100;
  static constinit FirstCheck check;
  const Abi& abi = Abi::get();
  const AttributeMap attributes(&field_at<std::byte>(op, kAttributes), 16);
  if (!check.passes(abi.integer_attribute && abi.texts_attribute, attributes)) return std::nullopt;

  GraphNode node{intern(field_at<std::string>(op, kType))};
  if (attributes.find(kStackAttribute))
    node.sources = builder_of(abi.texts_attribute(op, std::string(kStackAttribute))).sources;
  const int role = attributes.find("op_role") ? abi.integer_attribute(op, "op_role") : 0;
  if (role & kBackwardRole) node.phase = Phase::backward;
  if (role & kOptimizerRole) node.phase = Phase::optimizer;
  node.gives_loss = role == kLossRole;
  return node;
}

std::optional<GraphNode> node_of_instruction(const void* instruction) {
  const Abi& abi = Abi::get();
  const void* const operation = abi.instruction_operation ? abi.instruction_operation(instruction) : nullptr;
  const std::optional<Builder> builder = builder_of_operation(operation);
  if (!builder) return std::nullopt;
  std::string_view name = abi.instruction_name(instruction);
  // Paddle's checker leaves out the dialect too.
  if (name.starts_with(kDialect)) name.remove_prefix(kDialect.size());
  const SourcesId kept = kept_line_of(operation);
  return GraphNode{intern(name), kept != 0 ? kept : builder->sources, builder->phase,
                   gives_loss.find(key_of_object(operation)).value_or(false), true};
}

// A backward pass starts with a node that fills a tensor like the loss. By the time that it runs, the loss
// itself may have been freed.
void note_new_operation(const void* operation) {
  const Abi& abi = Abi::get();
  if (gives_loss.find(key_of_object(operation))) gives_loss.store(key_of_object(operation), false);
  const std::optional<Builder> builder = builder_of_operation(operation);
  if (!builder || !builder->starts_backward || !abi.operand_of || !abi.producer_of) return;
  const auto* const name = static_cast<const PirHandle*>(AttributeMap(operation, 8).find("op_name"));
  if (!name || abi.text_of(name) != "pd_op.full_like") return;
  const PirHandle loss = abi.operand_of(operation, 0);
  if (loss.storage) gives_loss.store(key_of_object(abi.producer_of(&loss)), true);
}

}  // namespace nanwatch::paddle
