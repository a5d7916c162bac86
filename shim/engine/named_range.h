// A range that the program has named, through NVTX or its framework's profiler.
#pragma once

#include <optional>
#include <string_view>

#include "engine/selection.h"
#include "lineage/work_site.h"

namespace nanwatch {

// If there is no room to keep its name, --check and --skip are applied to it as it opens.
class NamedRange {
 public:
  constexpr NamedRange() = default;
  // `selection` is null for a range that opens before CUDA has started.
  NamedRange(Selection* selection, std::string_view name);

  std::string_view name() const { return name_; }
  // Notes in a site that its work lies inside this range.
  void enclose(Selection& selection, WorkSite& site);

 private:
  std::string_view name_;
  std::optional<Selection::Match> match_;
};

}  // namespace nanwatch
