// From an instruction's metadata to the operator and the line that the user wrote.
#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "adapters/xla/listing.h"
#include "lineage/work_site.h"

namespace nanwatch::xla {

struct Origin {
  // Its place in automatic differentiation. A gradient includes what is computed again for it.
  enum class Pass : uint8_t { plain, differentiated, gradient };

  std::string_view op;  // JAX's primitive or TensorFlow's type of node; interned
  const Scope* scope = nullptr;
  StackId stack = 0;
  ModuleId module = 0;
  Phase phase = Phase::forward;
  Pass pass = Pass::plain;
  std::string_view scaler;  // the loss scaler whose test for overflow it is, if the framework says so

  // All but the stack, which is one of the site's sources.
  void apply_to(WorkSite& site) const;
  bool operator==(const Origin&) const = default;
};

// The framework's name for what the instruction computes. Empty if it has none.
std::string_view primitive_of(const Instruction& instruction);

class Origins {
 public:
  explicit Origins(const Listing& listing);

  // Otherwise the program is one operator that JAX runs eagerly. It is compiled once for all the lines that
  // use it, so its recorded stack is left out.
  bool is_users_function() const { return is_users_function_; }
  Origin of(const Instruction& instruction);

 private:
  const Scope* scope_of(std::string_view path);
  StackId stack_of(const Instruction& instruction);

  const Listing& listing_;
  bool is_users_function_ = false;
  std::set<std::pair<int, std::string_view>> roots_taken_;  // by frame and path
  std::set<std::string_view> repeated_tails_;
  std::unordered_map<std::string_view, const Scope*> scopes_;
  std::unordered_map<std::string_view, StackId> stacks_;
};

}  // namespace nanwatch::xla
