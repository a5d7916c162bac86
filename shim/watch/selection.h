// Applies --check, --skip and the step marker to work. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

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

  bool is_empty() const { return checked_.empty() && skipped_.empty() && step_marker_.empty(); }
  Match match(const WorkSite& site);
  Match match_range(std::string_view name);
  std::mutex& mutex() { return mutex_; }  // for fork() alone
  // A sentence for each name that nothing has matched.
  std::vector<std::string> unmatched();

 private:
  Match match_names(const WorkSite& site);

  std::mutex mutex_;
  NameList checked_;
  NameList skipped_;
  NameList step_marker_;
  std::map<std::tuple<const Scope*, const char*, const char*, const char*>, Match> known_;
};

}  // namespace nanwatch
