// Text in aligned columns.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace nanwatch {

// Each line is indented. The first `text_columns` go to the left, and the others, being figures, to the
// right. Whatever could steer a terminal is made harmless.
std::string in_columns(std::span<const std::vector<std::string>> rows, size_t text_columns);

}  // namespace nanwatch
