#include "report/words.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <filesystem>

#include "base/log.h"
#include "report/rank.h"
#include "stacks/ownership.h"

namespace nanwatch {

std::string with_rank(std::string sentence) {
  if (const std::optional<int> rank = launcher_rank()) sentence += fmt::format(" (rank {})", *rank);
  return sentence;
}

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string rounded_bytes(uint64_t bytes) {
  if (bytes < 1024) return count_of(bytes, "byte");
  constexpr std::string_view kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const int power = (std::bit_width(bytes) - 1) / 10;
  return fmt::format("{:.1f} {}", std::ldexp(static_cast<double>(bytes), -10 * power), kUnits[power - 1]);
}

std::string exact_bytes(uint64_t bytes) {
  return bytes < 1024 ? rounded_bytes(bytes)
                      : fmt::format("{} bytes ({})", with_commas(bytes), rounded_bytes(bytes));
}

std::string count_of(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::string file_and_line(const Frame& frame) {
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored).string() + "/";
  std::string text =
      here.size() > 1 && frame.file.starts_with(here) ? frame.file.substr(here.size()) : frame.file;
  if (frame.line > 0) text += ":" + std::to_string(frame.line);
  return text;
}

std::string installed_file_and_line(Frame frame) {
  if (const std::string_view path = stacks::installed_path(frame.file); !path.empty())
    frame.file = std::string(path);
  return file_and_line(frame);
}

std::string op_and_line(const LoggedOperation& operation) {
  std::string where = operation.node;
  if (operation.site) where += (where.empty() ? "" : ", ") + file_and_line(*operation.site);
  return printable(where.empty() ? operation.op : fmt::format("{} ({})", operation.op, where));
}

}  // namespace nanwatch
