// Reads a log of any size line by line, however it was saved: any line ending, a byte order mark, UTF-16.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tools/nanwatch/logs/progress.h"

namespace nanwatch::logs {

// Throws Failure unless the path is a plain file that can be read.
std::unique_ptr<std::istream> open_log(const std::filesystem::path& path);

class LineReader {
 public:
  // What a line has beyond this is dropped.
  static constexpr size_t kLongestLine = size_t{2} << 20;

  explicit LineReader(std::istream& input, Progress* progress = nullptr);

  // Valid until the next call.
  std::optional<std::string_view> next();
  uint64_t line_number() const { return line_number_; }
  // False for a last line that nothing ends, which may have been cut short.
  bool is_terminated() const { return is_terminated_; }

 private:
  bool refill();
  void take_byte_order_mark();

  std::istream& input_;
  Progress* progress_;
  std::unique_ptr<void, int (*)(iconv_t)> from_utf16_{nullptr, iconv_close};
  std::string raw_;  // read, and not yet decoded
  std::string block_;
  std::string_view rest_;  // of block_
  std::string line_;
  uint64_t line_number_ = 0;
  bool has_begun_ = false;
  bool follows_return_ = false;
  bool is_terminated_ = true;
};

}  // namespace nanwatch::logs
