// Infers each value's type from the instructions that use it, and from those that made it.
#pragma once

#include <vector>

#include "outputs/trace.h"
#include "outputs/type_set.h"

namespace nanwatch::outputs {

// The types that a value is made of.
struct Makeup {
  TypeSet made = 0;     // the result types of the instructions that it came from
  TypeSet carried = 0;  // the known types of its sources that were loaded or passed in

  TypeSet floats() const { return (made | carried) & kFloats; }
  bool operator==(const Makeup&) const = default;
};

// Whether the element of that type in the low bits is a NaN, +Inf or -Inf.
enum class FloatClass : uint8_t { finite, nan, positive_infinity, negative_infinity };
FloatClass classify_float(uint64_t bits, DType dtype);

class ValueTypes {
 public:
  explicit ValueTypes(const Trace& trace);

  TypeSet used_as(NodeId id) const { return uses_[id]; }
  Makeup makeup(NodeId id) const { return makeups_[id]; }

 private:
  void add_use(NodeId id, TypeSet types);
  void pass_uses_back(NodeId id);
  void add_makeup(Makeup& held, Makeup found);
  Makeup derive(NodeId id) const;
  Makeup derive_bitwise(const Node& node) const;

  const Trace& trace_;
  std::vector<TypeSet> uses_;
  std::vector<TypeSet> pool_uses_;
  std::vector<Makeup> makeups_;
  std::vector<Makeup> pool_makeups_;
  bool changed_ = false;
};

}  // namespace nanwatch::outputs
