// Applies --check, --skip and the step marker to work. Thread-safe.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/guarded.h"
#include "config/config.h"
#include "config/op_filter.h"
#include "lineage/work_site.h"

namespace nanwatch {

class Selection {
 public:
  struct Match {
    bool checked = false;
    bool skipped = false;
    bool ends_step = false;

    bool is_left_out() const { return skipped || !checked; }
    // An operator goes by the names of all its kernels.
    void merge(Match other) {
      checked |= other.checked;
      skipped |= other.skipped;
      ends_step |= other.ends_step;
    }
  };

  explicit Selection(const Config& config);

  bool is_empty() const { return is_empty_; }
  Match match(const WorkSite& site);
  Match match_range(std::string_view name);
  // A sentence for each name that nothing has matched, here or as the line or module of a birth.
  std::vector<std::string> unmatched(std::span<const std::string> matched_skips);

  void hold_across_forks() { lists_.hold_across_forks(); }

 private:
  struct Lists {
    NameList checked;
    NameList skipped;
    NameList step_marker;
    std::map<std::tuple<const Scope*, const char*, const char*, const char*>, Match> known;
  };

  Match match_names(const WorkSite& site);

  bool is_empty_;
  Guarded<Lists> lists_;
};

}  // namespace nanwatch
