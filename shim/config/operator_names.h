// The many spellings of one operator, in PyTorch and in Paddle.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

// An operator without its decorations: aten::add_ and aten::_foreach_add are both {"add"}, and PowBackward0
// is {"pow", true}.
struct OperatorKey {
  std::string stem;  // lower case, with no underscores
  bool gradient = false;

  bool operator==(const OperatorKey&) const = default;
};

// For a name that PyTorch gives to an operator or a backward node. Nothing for any other, such as a kernel's.
std::optional<OperatorKey> operator_key(std::string_view name);

// Every operator that a user may mean by this name.
std::vector<OperatorKey> operators_meant_by(std::string_view typed);

}  // namespace nanwatch
