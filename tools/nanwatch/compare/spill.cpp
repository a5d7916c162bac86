#include "tools/nanwatch/compare/spill.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/log.h"
#include "tools/nanwatch/failure.h"

namespace nanwatch::logs {
namespace {

template <class Line, class Visitor>
void visit_fields(Line& line, Visitor visit) {
  for (auto* count : {&line.number, &line.numel, &line.num_nan, &line.num_inf, &line.num_zero}) visit(*count);
  for (auto* value : {&line.max, &line.min, &line.mean}) visit(*value);
  for (auto* name : {&line.op, &line.tensor, &line.dtype}) visit(*name);
}

struct Packer {
  std::string& packed;

  void operator()(auto number) const { packed.append(reinterpret_cast<const char*>(&number), sizeof number); }
  void operator()(const std::string& text) const {
    (*this)(static_cast<uint32_t>(text.size()));
    packed += text;
  }
};

struct Unpacker {
  std::string_view& rest;

  void operator()(auto& number) const {
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&number), sizeof number));
  }
  void operator()(std::string& text) const {
    uint32_t length = 0;
    (*this)(length);
    text = rest.substr(0, length);
    rest.remove_prefix(text.size());
  }
};

}  // namespace

void Spill::pack(const PrecisionLine& line, std::string& packed) {
  visit_fields(line, Packer{packed});
}

Spill::Block Spill::write(std::string_view packed) {
  if (!file_.is_open()) open();
  check(file_.seekp(size_).write(packed.data(), packed.size()).flush().good());
  size_ += packed.size();
  return {size_ - packed.size(), packed.size()};
}

std::vector<PrecisionLine> Spill::read(Block block) const {
  std::string packed(block.bytes, '\0');
  check(file_.seekg(block.offset).read(packed.data(), packed.size()).good());
  std::vector<PrecisionLine> lines;
  for (std::string_view rest = packed; !rest.empty();) visit_fields(lines.emplace_back(), Unpacker{rest});
  return lines;
}

void Spill::open() {
  const char* const chosen = std::getenv("TMPDIR");
  folder_ = chosen && *chosen ? chosen : P_tmpdir;
  std::string path = folder_ + "/nanwatch-compare-XXXXXX";
  const int descriptor = mkstemp(path.data());
  check(descriptor >= 0);
  file_.open(path, std::ios::in | std::ios::out | std::ios::binary);
  unlink(path.c_str());
  close(descriptor);
}

void Spill::check(bool has_worked) const {
  if (has_worked) return;
  const std::string cause = std::strerror(errno);
  throw Failure(kBadUsage, "several workers share a log, and sorting it needs a temporary file in " +
                               printable(folder_) + ": " + cause + ". Set TMPDIR to another folder");
}

}  // namespace nanwatch::logs
