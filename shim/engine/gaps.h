// A gap is the reason why some work went unchecked. These are the ones that several kinds of work can have.
#pragma once

#include <string_view>

namespace nanwatch {

inline constexpr std::string_view kWritesFloatsAsIntegers = "it writes floats through an integer view";
inline constexpr std::string_view kWritesUnscannableFormat =
    "it writes a floating-point format that cannot be scanned";
inline constexpr std::string_view kWritesUnscannableLayout = "its output has a layout that cannot be scanned";

}  // namespace nanwatch
