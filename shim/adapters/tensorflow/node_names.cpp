#include "adapters/tensorflow/node_names.h"

#include <charconv>

namespace nanwatch::tensorflow {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// a/ArithmeticOptimizer/ReplaceMulWithSquare_mul was a/mul. The rewrite's name may have more words after it.
void add_without_rewrite(const std::string& name, std::vector<std::string>& names) {
  const size_t start = name.find("ArithmeticOptimizer/");
  if (start == kNowhere) return;
  for (size_t end = name.find('_', start); end != kNowhere; end = name.find('_', end + 1))
    names.push_back(name.substr(0, start) + name.substr(end + 1));
}

// ConstantFolding/a/truediv_recip was a/truediv.
void add_without_folding(std::string name, std::vector<std::string>& names) {
  constexpr std::string_view kFolding = "ConstantFolding/";
  const size_t start = name.find(kFolding);
  if (start == kNowhere) return;
  names.push_back(name.erase(start, kFolding.size()));
  if (const size_t suffix = name.rfind('_'); suffix != kNowhere) names.push_back(name.substr(0, suffix));
}

// a/conv-0-TransposeNHWCToNCHW-LayoutOptimizer and a/log/_3__cf__3 come from a/conv and a/log.
void add_without_suffix(const std::string& name, std::vector<std::string>& names) {
  const size_t last_part = name.rfind('/') + 1;
  if (const size_t dash = name.find('-', last_part); dash != kNowhere) {
    names.push_back(name.substr(0, dash));
  } else if (last_part > 0 && name[last_part] == '_') {
    names.push_back(name.substr(0, last_part - 1));
  }
}

}  // namespace

std::vector<std::string> earlier_names(std::string_view name) {
  constexpr size_t kMostNames = 32;
  std::vector<std::string> names{std::string(name)};
  // One pass may rewrite what another has made.
  for (size_t next = 0; next < names.size() && names.size() < kMostNames; ++next) {
    const std::string current = names[next];
    add_without_rewrite(current, names);
    add_without_folding(current, names);
    add_without_suffix(current, names);
  }
  return names;
}

InlinedName parse_inlined(std::string_view rest) {
  // Lowering gives names such as then/_4/Log, body/_1/while/Log and branch2/_7/Log.
  constexpr std::string_view kBranch = "branch";
  const size_t slash = rest.find('/');
  const size_t end =
      slash != kNowhere && rest.substr(slash).starts_with("/_") ? rest.find('/', slash + 1) : kNowhere;
  if (end == kNowhere) return {0, rest};
  const std::string_view part = rest.substr(0, slash);
  InlinedName inlined{part == "else" || part == "body", rest.substr(end + 1)};
  if (part.starts_with(kBranch)) std::from_chars(part.begin() + kBranch.size(), part.end(), inlined.function);
  return inlined;
}

}  // namespace nanwatch::tensorflow
