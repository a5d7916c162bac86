#include "tools/nanwatch/logs/line_reader.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/log.h"
#include "tools/nanwatch/failure.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kBlockBytes = size_t{64} << 10;

// Leaves in `raw` the start of a character that the next block completes.
std::string decode(iconv_t converter, std::string& raw) {
  constexpr size_t kUnitBytes = 2;
  std::string text(2 * raw.size(), '\0');
  char* from = raw.data();
  char* to = text.data();
  size_t from_left = raw.size();
  size_t to_left = text.size();
  while (iconv(converter, &from, &from_left, &to, &to_left) == static_cast<size_t>(-1) && errno == EILSEQ) {
    from += kUnitBytes;
    from_left -= kUnitBytes;
  }
  raw.erase(0, raw.size() - from_left);
  text.resize(text.size() - to_left);
  return text;
}

}  // namespace

std::unique_ptr<std::istream> open_log(const std::filesystem::path& path) {
  const auto cannot_read = [&](const std::string& cause) {
    return Failure(kBadUsage, "cannot read " + printable(path.string()) + ": " + cause);
  };
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    throw cannot_read(error ? error.message() : "it is not a plain file");
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*file) throw cannot_read(std::strerror(errno));
  constexpr int kGzipMagic[] = {0x1f, 0x8b};
  if (file->get() == kGzipMagic[0] && file->get() == kGzipMagic[1])
    throw cannot_read("it is compressed; run gunzip on it first");
  file->clear();
  file->seekg(0);
  return file;
}

LineReader::LineReader(std::istream& input, Progress* progress) : input_(input), progress_(progress) {}

std::optional<std::string_view> LineReader::next() {
  line_.clear();
  is_terminated_ = false;
  while (!is_terminated_ && (!rest_.empty() || refill())) {
    if (std::exchange(follows_return_, false) && rest_.starts_with('\n')) rest_.remove_prefix(1);
    std::string_view piece = rest_.substr(0, rest_.find('\n'));
    piece = piece.substr(0, piece.find('\r'));
    line_ += piece.substr(0, kLongestLine - line_.size());
    rest_.remove_prefix(piece.size());
    if (rest_.empty()) continue;
    is_terminated_ = true;
    follows_return_ = rest_.front() == '\r';
    rest_.remove_prefix(1);
  }
  if (!is_terminated_ && line_.empty()) return std::nullopt;
  ++line_number_;
  return line_;
}

bool LineReader::refill() {
  const size_t kept = raw_.size();
  raw_.resize(kept + kBlockBytes);
  const auto count = static_cast<size_t>(input_.read(raw_.data() + kept, kBlockBytes).gcount());
  raw_.resize(kept + count);
  if (input_.bad()) throw Failure(kBadUsage, std::string("a log could not be read: ") + std::strerror(errno));
  if (progress_) progress_->advance(count);
  if (!std::exchange(has_begun_, true)) take_byte_order_mark();
  block_ = from_utf16_ ? decode(from_utf16_.get(), raw_) : std::exchange(raw_, {});
  rest_ = block_;
  return count > 0;
}

void LineReader::take_byte_order_mark() {
  if (raw_.starts_with("\xef\xbb\xbf")) {
    raw_.erase(0, 3);
  } else if (raw_.starts_with("\xff\xfe") || raw_.starts_with("\xfe\xff")) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == reinterpret_cast<iconv_t>(-1))
      throw Failure(kBadUsage, "a log is in UTF-16, which this system cannot convert: save it as UTF-8");
    from_utf16_.reset(converter);
  }
}

}  // namespace nanwatch::logs
