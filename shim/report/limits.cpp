#include "report/limits.h"

#include "base/limits.h"
#include "base/log.h"

namespace nanwatch {
namespace {

struct Wording {
  Limit limit;
  std::string_view name;
  std::string_view sentence;
};

constexpr Wording kWordings[] = {
    {Limit::range_names, "range_names",
     "the table of range names is full, so reports leave out new names of ranges and checks"},
    {Limit::range_depth, "range_depth",
     "too many ranges are open at once, so --check and --skip do not see all of them"},
    {Limit::stacks, "stacks",
     "the table of stacks is full, so reports on new code may lack lines or callers"},
    {Limit::captured_scans, "captured_scans",
     "the table of scans in CUDA graphs is full, so work that is captured from now on goes unchecked until "
     "a graph is destroyed"},
    {Limit::copied_images, "copied_images",
     "the room for the PTX of loaded modules is full, so further kernels are known by their signatures "
     "alone"},
    {Limit::shared_values, "shared_values",
     "the table of non-finite results in managed memory is full, so the host may read older ones unseen"},
};

}  // namespace

void announce_reached_limits() {
  static std::atomic<uint32_t> announced = 0;
  const uint32_t reached = reached_limits;
  if (reached == announced) return;
  const uint32_t fresh = reached & ~announced.fetch_or(reached);
  for (const Wording& wording : kWordings) {
    if (fresh & bit_of(wording.limit)) warn(wording.sentence);
  }
}

std::vector<std::string_view> names_of_reached_limits() {
  std::vector<std::string_view> names;
  for (const Wording& wording : kWordings) {
    if (reached_limits & bit_of(wording.limit)) names.push_back(wording.name);
  }
  return names;
}

}  // namespace nanwatch
