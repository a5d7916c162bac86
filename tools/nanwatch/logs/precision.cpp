#include "tools/nanwatch/logs/precision.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "config/values.h"

namespace nanwatch::logs {
namespace {

constexpr std::string_view kTag = "[PRECISION]";
constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestName = 1000;

template <class Number>
bool read_number(std::string_view text, Number& number) {
  const char* const begin = text.data();
  const auto [end, error] = std::from_chars(begin, begin + text.size(), number);
  return error == std::errc() && end == begin + text.size();
}

std::optional<int> leading_rank(std::string_view text) {
  int rank = 0;
  return read_number(text.substr(0, text.find_first_not_of(kDigits)), rank) ? std::optional(rank)
                                                                            : std::nullopt;
}

// [rank3]: and [default3]: (torchrun), [1,3]<stdout>: (Open MPI), [3] (MPICH, Horovod), 3: (srun).
std::optional<int> rank_in_prefix(std::string_view prefix) {
  const std::string lowered = lower_case(prefix);
  std::string_view text = lowered;
  for (const std::string_view mark : {"[rank", "[default"}) {
    const size_t at = text.find(mark);
    if (at == std::string_view::npos) continue;
    const size_t start = text.find_first_not_of(" :=", at + mark.size());
    return leading_rank(text.substr(std::min(start, text.size())));
  }
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  if (const size_t stream = text.find("]<std"); stream != std::string_view::npos) {
    text = text.substr(0, stream);
    return leading_rank(text.substr(text.find_last_not_of(kDigits) + 1));
  }
  const bool is_bracketed = remove_prefix(text, "[");
  const std::string_view after = text.substr(std::min(text.size(), text.find_first_not_of(kDigits)));
  // Not the hour of a time stamp.
  return after.starts_with(is_bracketed ? "]" : ": ") ? leading_rank(text) : std::nullopt;
}

// Takes NAME=VALUE words off a line, in the order in which they are printed.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> take(std::string_view key) {
    const size_t at = rest_.find(key);
    if (at == std::string_view::npos) return std::nullopt;
    rest_.remove_prefix(at + key.size());
    // A colour code, or the end of a JSON string, may follow the last value.
    const auto end = std::ranges::find_if(rest_, [](char c) {
      return c == ',' || c == ' ' || c == '\t' || c == ']' || c == '\033' || c == '"' || c == '\\';
    });
    last_ = rest_.substr(0, end - rest_.begin());
    rest_.remove_prefix(last_.size());
    return last_;
  }

  bool take(std::string_view key, std::string& name) {
    const auto value = take(key);
    if (value) name = value->substr(0, kLongestName);
    return value.has_value();
  }

  template <class Number>
  bool take(std::string_view key, Number& number) {
    return read_number(take(key).value_or(""), number);
  }

  // Whether the last value is all that %e prints.
  bool ends_whole() const {
    const size_t exponent = last_.find('e');
    return exponent == std::string_view::npos ? last_.find('n') != std::string_view::npos
                                              : last_.size() - exponent >= sizeof "e+00" - 1;
  }

 private:
  std::string_view rest_;
  std::string_view last_;
};

std::optional<PrecisionLine> parse(std::string_view text, bool is_terminated) {
  PrecisionLine line;
  Fields fields(text);
  if (!fields.take("device=", line.device) || !fields.take("op=", line.op) ||
      !fields.take("tensor=", line.tensor) || !fields.take("dtype=", line.dtype) ||
      !fields.take("numel=", line.numel))
    return std::nullopt;
  if (text.find("num_nan=") != std::string_view::npos &&
      (!fields.take("num_nan=", line.num_nan) || !fields.take("num_inf=", line.num_inf)))
    return std::nullopt;
  // Paddle has not always counted zeros.
  if (text.find("num_zero=") != std::string_view::npos && !fields.take("num_zero=", line.num_zero))
    return std::nullopt;
  if (!fields.take("max=", line.max) || !fields.take("min=", line.min) || !fields.take("mean=", line.mean))
    return std::nullopt;
  return is_terminated || fields.ends_whole() ? std::optional(line) : std::nullopt;
}

}  // namespace

double PrecisionLine::largest() const {
  return std::max(std::isfinite(max) ? std::abs(max) : 0, std::isfinite(min) ? std::abs(min) : 0);
}

std::optional<int> rank_in_path(const std::filesystem::path& file) {
  const std::string name = file.filename();
  const std::string folder = file.parent_path().filename();
  if (std::string_view rest = name; remove_prefix(rest, "workerlog.")) return leading_rank(rest);
  if (std::string_view rest = folder; remove_prefix(rest, "rank.")) return leading_rank(rest);
  return std::nullopt;
}

std::optional<PrecisionLine> PrecisionReader::next() {
  while (const std::optional<std::string_view> text = lines_.next()) {
    const size_t tag = text->find(kTag);
    if (tag == std::string_view::npos) continue;
    const std::string_view rest = text->substr(tag + kTag.size());
    const bool is_mixed = rest.find(kTag) != std::string_view::npos;
    std::optional<PrecisionLine> line = is_mixed ? std::nullopt : parse(rest, lines_.is_terminated());
    if (!line) {
      ++damaged_;
      continue;
    }
    line->number = lines_.line_number();
    line->rank = rank_in_prefix(text->substr(0, tag));
    return line;
  }
  return std::nullopt;
}

}  // namespace nanwatch::logs
