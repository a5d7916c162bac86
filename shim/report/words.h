// Numbers, places and ranks, as every message spells them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "report/logged_operation.h"

namespace nanwatch {

// Adds " (rank 3)" under a launcher.
std::string with_rank(std::string sentence);

// 1,234,567
std::string with_commas(uint64_t number);
// 16.2 GiB
std::string rounded_bytes(uint64_t bytes);
// 17,374,927,872 bytes (16.2 GiB)
std::string exact_bytes(uint64_t bytes);
// "1 launch" or "2 launches". Without `plural`, an s is added.
std::string count_of(uint64_t count, std::string_view singular, std::string_view plural = {});

// train.py:57, relative to the working directory if it lies below it.
std::string file_and_line(const Frame& frame);
// The same, but an installed file goes by its path from site-packages.
std::string installed_file_and_line(Frame frame);
// div (SqrtBackward0, train.py:57), made printable.
std::string op_and_line(const LoggedOperation& operation);

}  // namespace nanwatch
