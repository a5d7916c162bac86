#include "tools/nanwatch/columns.h"

#include <algorithm>

#include "base/log.h"

namespace nanwatch {

std::string in_columns(std::span<const std::vector<std::string>> rows, size_t text_columns) {
  constexpr size_t kWidest = 60;  // one long name must not push every row aside
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], std::min(kWidest, row[i].size()));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - std::min(widths[i], cell.size()), ' ');
      line.append("  ").append(i < text_columns ? cell + padding : padding + cell);
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace nanwatch
