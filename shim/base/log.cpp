#include "base/log.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "base/keep_errno.h"
#include "base/standard_error.h"

namespace nanwatch {
namespace {

bool is_control(char32_t code) {
  const bool line_or_direction = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || line_or_direction;
}

// The length of the character that starts `text`, or 0 if it is a control character or not valid UTF-8.
size_t printable_length(std::string_view text) {
  constexpr char32_t kSmallestOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return is_control(lead) ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7f >> length);
  for (char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool valid = code >= kSmallestOfLength[length] && code <= 0x10ffff && !surrogate;
  return valid && !is_control(code) ? length : 0;
}

std::string escape(std::string_view text, std::string_view kept) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const size_t length = kept.find(text.front()) != std::string_view::npos ? 1 : printable_length(text);
    if (length == 0) {
      result += {'\\', 'x', kHexDigits[byte >> 4], kHexDigits[byte & 0xf]};
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

void emit(std::string_view prefix, std::string_view text) noexcept {
  const KeepErrno keep_errno;
  try {
    std::string message = std::string(prefix) + escape(text, "\n\t");
    if (!message.ends_with('\n')) message += '\n';
    write_to_standard_error(message);
  } catch (const std::exception&) {
    write_to_standard_error("nanwatch: out of memory while printing a message\n");
  }
}

}  // namespace

void print_report(std::string_view text) noexcept {
  if (!text.empty()) emit("", text);
}

void warn(std::string_view message) noexcept {
  emit("nanwatch: ", message);
}

std::string printable(std::string_view name) {
  return escape(name, "");
}

}  // namespace nanwatch
