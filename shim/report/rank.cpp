#include "report/rank.h"

#include <climits>
#include <cstdlib>

#include "config/values.h"

namespace nanwatch {

std::optional<int> launcher_rank() {
  for (const char* variable : kRankVariables) {
    const char* text = std::getenv(variable);
    const auto rank = text == nullptr ? std::nullopt : parse_count(text);
    if (rank && *rank <= INT_MAX) return static_cast<int>(*rank);
  }
  return std::nullopt;
}

}  // namespace nanwatch
