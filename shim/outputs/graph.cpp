#include "outputs/graph.h"

#include <algorithm>
#include <utility>

namespace nanwatch::outputs {
namespace {

constexpr size_t kMaxNodes = 300'000;

bool is_commutative(Op op) {
  return op == Op::add || op == Op::mul || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor ||
         op == Op::equal;
}

}  // namespace

uint64_t truncated(uint64_t bits, int width) {
  return width >= 64 ? bits : bits & ((uint64_t{1} << width) - 1);
}

int64_t sign_extended(uint64_t bits, int width) {
  if (width >= 64 || width <= 1) return truncated(bits, width);
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

std::optional<uint64_t> fold(Op op, int width, bool is_signed, uint64_t a, uint64_t b) {
  const auto exact = [&](uint64_t bits) {
    return is_signed ? __int128{sign_extended(bits, width)} : __int128{truncated(bits, width)};
  };
  switch (op) {
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return a * b;
    case Op::div:
    case Op::rem:
      if (exact(b) == 0) return std::nullopt;
      return op == Op::div ? exact(a) / exact(b) : exact(a) % exact(b);
    case Op::min:
      return std::min(exact(a), exact(b));
    case Op::max:
      return std::max(exact(a), exact(b));
    case Op::shl:
      return b < 64 ? a << b : 0;
    case Op::shr:
      return exact(a) >> std::min<uint64_t>(b, 64);
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::less:
      return exact(a) < exact(b);
    case Op::equal:
      return exact(a) == exact(b);
    default:
      return std::nullopt;
  }
}

size_t Graph::Hash::operator()(const Node& node) const {
  uint64_t hash = static_cast<uint64_t>(node.op) << 8 | node.width;
  for (const uint64_t word :
       {uint64_t{node.a}, uint64_t{node.b}, uint64_t{node.c} + node.region, node.bits}) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

std::optional<uint64_t> Graph::constant_of(NodeId id) const {
  return nodes_[id].op == Op::constant ? std::optional(nodes_[id].bits) : std::nullopt;
}

NodeId Graph::unique(const Node& node) {
  if (nodes_.size() == kMaxNodes) throw Unanalysable("is too large to analyse");
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

NodeId Graph::shared(const Node& node) {
  const auto [place, is_new] = known_.try_emplace(node, size());
  return is_new ? unique(node) : place->second;
}

NodeId Graph::constant(uint64_t bits, int width) {
  return shared({.op = Op::constant, .width = static_cast<uint8_t>(width), .bits = truncated(bits, width)});
}

NodeId Graph::simplify_with_constant(Op op, NodeId a, uint64_t b) {
  const Node left = nodes_[a];
  const uint64_t ones = truncated(UINT64_MAX, left.width);
  if (b == 0 && (op == Op::add || op == Op::shl || op == Op::shr || op == Op::bit_or || op == Op::bit_xor)) {
    return a;
  }
  if ((b == 1 && op == Op::mul) || (b == ones && op == Op::bit_and)) return a;
  if ((b == 0 && (op == Op::mul || op == Op::bit_and)) || (b == ones && op == Op::bit_or)) {
    return constant(b, left.width);
  }
  if (op == Op::sub) return binary(Op::add, a, constant(-b, left.width));
  if ((op == Op::add || op == Op::bit_xor) && left.op == op && constant_of(left.b)) {
    return binary(op, left.a, constant(*fold(op, left.width, false, nodes_[left.b].bits, b), left.width));
  }
  // The compiler adds to an aligned variable's address with an or.
  if (op == Op::bit_or && left.region != 0) return binary(Op::add, a, constant(b, left.width));
  // A bool that was made a number and is tested again, as unoptimised code does.
  if (op == Op::equal && left.op == Op::select && constant_of(left.b) && constant_of(left.c)) {
    return select(left.a, truth(nodes_[left.b].bits == b), truth(nodes_[left.c].bits == b));
  }
  return kNoNode;
}

// Whether low | high puts two halves side by side.
NodeId Graph::as_pack(NodeId low, NodeId high) {
  const Node a = nodes_[low];
  const Node b = nodes_[high];
  const int half = a.width / 2;
  if (a.op != Op::extend || a.is_signed || nodes_[a.a].width != half || half < 8) return kNoNode;
  return b.op == Op::shl && constant_of(b.b) == half ? pack(a.a, extract(b.a, 0, half)) : kNoNode;
}

NodeId Graph::binary(Op op, NodeId a, NodeId b, bool is_signed) {
  if (is_commutative(op) && constant_of(a)) std::swap(a, b);
  const Node left = nodes_[a];
  const Node right = nodes_[b];
  const uint8_t width = op == Op::less || op == Op::equal ? 1 : left.width;
  if (right.op == Op::constant) {
    if (left.op == Op::constant) {
      if (const auto bits = fold(op, left.width, is_signed, left.bits, right.bits))
        return constant(*bits, width);
    }
    if (const NodeId simpler = simplify_with_constant(op, a, right.bits)) return simpler;
  }
  if (a == b && (op == Op::bit_and || op == Op::bit_or)) return a;

  if (op == Op::bit_or) {
    if (const NodeId packed = std::max(as_pack(a, b), as_pack(b, a))) return packed;
  }

  uint32_t region = 0;
  if (op == Op::add || op == Op::bit_xor || op == Op::bit_or) region = std::max(left.region, right.region);
  if ((op == Op::sub || op == Op::bit_and) && right.region == 0) region = left.region;
  if (is_commutative(op) || op == Op::sub || op == Op::shl) is_signed = false;
  return shared({.op = op, .width = width, .is_signed = is_signed, .a = a, .b = b, .region = region});
}

NodeId Graph::resize(NodeId a, int width, bool is_signed) {
  const Node node = nodes_[a];
  if (width <= node.width) return extract(a, 0, width);
  if (node.op == Op::constant)
    return constant(is_signed ? sign_extended(node.bits, node.width) : node.bits, width);
  if (node.op == Op::select && constant_of(node.b) && constant_of(node.c)) {
    return select(node.a, resize(node.b, width, is_signed), resize(node.c, width, is_signed));
  }
  return shared({.op = Op::extend,
                 .width = static_cast<uint8_t>(width),
                 .is_signed = is_signed,
                 .a = a,
                 .region = node.region});
}

NodeId Graph::extract(NodeId a, int first_bit, int width) {
  const Node node = nodes_[a];
  const auto narrow = static_cast<uint8_t>(width);
  if (first_bit == 0 && width == node.width) return a;
  if (node.op == Op::constant) return constant(first_bit < 64 ? node.bits >> first_bit : 0, width);
  if (node.op == Op::parameter && width >= 8) {
    return shared({.op = Op::parameter, .width = narrow, .bits = node.bits + first_bit / 8});
  }
  if (node.op == Op::select && constant_of(node.b) && constant_of(node.c)) {
    return select(node.a, extract(node.b, first_bit, width), extract(node.c, first_bit, width));
  }
  const int inner_width = nodes_[node.a].width;
  if ((node.op == Op::extend || node.op == Op::pack) && first_bit + width <= inner_width) {
    return extract(node.a, first_bit, width);
  }
  if (node.op == Op::pack && first_bit >= inner_width) return extract(node.b, first_bit - inner_width, width);
  if (node.op == Op::extract) return extract(node.a, node.bits + first_bit, width);
  if (node.op == Op::shr && first_bit == 0 && width >= 8 && 2 * width == node.width &&
      constant_of(node.b) == width) {
    return extract(node.a, width, width);
  }
  return shared({.op = Op::extract,
                 .width = narrow,
                 .a = a,
                 .region = first_bit == 0 ? node.region : 0,
                 .bits = static_cast<uint64_t>(first_bit)});
}

NodeId Graph::pack(NodeId low, NodeId high) {
  const Node a = nodes_[low];
  const Node b = nodes_[high];
  const auto width = static_cast<uint8_t>(a.width + b.width);
  if (width <= 64 && a.op == Op::constant && b.op == Op::constant) {
    return constant(a.bits | b.bits << a.width, width);
  }
  if (width <= 64 && a.op == Op::parameter && b.op == Op::parameter && b.bits == a.bits + a.width / 8) {
    return shared({.op = Op::parameter, .width = width, .bits = a.bits});
  }
  if (a.op == Op::extract && b.op == Op::extract && a.a == b.a && b.bits == a.bits + a.width) {
    return extract(a.a, a.bits, width);
  }
  // A wide value goes between threads in halves.
  const auto is_exchanged = [&](const Node& half) {
    return half.op == Op::blend && half.b == kNoNode && nodes_[half.a].op != Op::blend;
  };
  if (width == 64 && is_exchanged(a) && is_exchanged(b)) {
    return unique({.op = Op::blend, .width = width, .a = pack(a.a, b.a)});
  }
  return shared({.op = Op::pack, .width = width, .a = low, .b = high});
}

NodeId Graph::select(NodeId condition, NodeId if_true, NodeId if_false) {
  if (if_true == if_false || if_false == kNoNode) return if_true;
  if (if_true == kNoNode) return if_false;
  if (const auto decided = constant_of(condition)) return *decided != 0 ? if_true : if_false;
  const Node b = nodes_[if_true];
  const Node c = nodes_[if_false];
  if (b.width == 1 && c.op == Op::constant) {
    return c.bits != 0 ? either(negation(condition), if_true) : both(condition, if_true);
  }
  if (b.width == 1 && b.op == Op::constant) {
    return b.bits != 0 ? either(condition, if_false) : both(negation(condition), if_false);
  }
  return shared({.op = Op::select,
                 .width = b.width,
                 .a = condition,
                 .b = if_true,
                 .c = if_false,
                 .region = b.region == c.region ? b.region : 0});
}

}  // namespace nanwatch::outputs
