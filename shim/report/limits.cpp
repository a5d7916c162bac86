#include "report/limits.h"

#include <limits>

#include "base/limits.h"
#include "base/log.h"

// The table is a switch with no default, so a missing row is an error.
#pragma GCC diagnostic error "-Wswitch"

namespace nanwatch {
namespace {

struct LimitWording {
  std::string_view name;
  std::string_view sentence;
};

LimitWording wording_of(Limit limit) {
  switch (limit) {
    case Limit::range_names:
      return {"range_names",
              "the table of range names is full, so reports leave out new names of ranges and checks"};
    case Limit::range_depth:
      return {"range_depth",
              "too many ranges are open at once, so --check and --skip do not see all of them"};
    case Limit::stacks:
      return {"stacks", "the table of stacks is full, so reports on new code may lack lines or callers"};
    case Limit::captured_scans:
      return {
          "captured_scans",
          "the table of scans in CUDA graphs is full, so work that is captured from now on goes unchecked "
          "until a graph is destroyed"};
    case Limit::copied_images:
      return {"copied_images",
              "the room for the PTX of loaded modules is full, so further kernels are known by their "
              "signatures alone"};
    case Limit::shared_values:
      return {"shared_values",
              "the table of non-finite results in managed memory is full, so the host may read older ones "
              "unseen"};
    case Limit::compiled_programs:
      return {"compiled_programs",
              "the table of compiled programs is full, so those that are compiled from now on are known by "
              "their kernels alone"};
    case Limit::graph_nodes:
      return {"graph_nodes", "the table of graph nodes is full, so reports on new graphs may lack lines"};
    case Limit::records:
      return {"records", "the table of findings is full, so nanwatch.findings() leaves out the oldest"};
  }
  return {};
}

// `bits` has one for each limit that is wanted.
std::vector<LimitWording> wordings_of(uint32_t bits) {
  std::vector<LimitWording> wordings;
  for (int number = 0; number < std::numeric_limits<uint32_t>::digits; ++number) {
    const auto limit = static_cast<Limit>(number);
    const LimitWording wording = wording_of(limit);
    if ((bits & bit_of(limit)) && !wording.name.empty()) wordings.push_back(wording);
  }
  return wordings;
}

}  // namespace

void announce_reached_limits() {
  static std::atomic<uint32_t> announced = 0;
  const uint32_t reached = reached_limits;
  if (reached == announced) return;
  for (const LimitWording& wording : wordings_of(reached & ~announced.fetch_or(reached)))
    warn(wording.sentence);
}

std::vector<std::string> names_of_reached_limits() {
  std::vector<std::string> names;
  for (const LimitWording& wording : wordings_of(reached_limits)) names.emplace_back(wording.name);
  return names;
}

std::string_view meaning_of_limit(std::string_view name) {
  for (const LimitWording& wording : wordings_of(UINT32_MAX)) {
    if (wording.name == name) return wording.sentence;
  }
  return {};
}

}  // namespace nanwatch
