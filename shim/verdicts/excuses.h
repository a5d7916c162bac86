// Applies the user's last word to births: --skip, suppressions files, and a `nanwatch: ok` comment.
// It resolves stacks and reads source files, so it must not run under the engine's lock. Not thread-safe.
#pragma once

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "config/config.h"
#include "config/name_pattern.h"
#include "report/location.h"

namespace nanwatch {

// The rules that a site is excused from.
class Excuse {
 public:
  void add(std::span<const Rule> rules);
  // With no rule, whether it is excused from all.
  bool covers(std::optional<Rule> rule) const {
    return rule ? rules_[static_cast<size_t>(*rule)] : rules_.all();
  }
  bool covers_any() const { return rules_.any(); }

 private:
  std::bitset<kRuleNames.size()> rules_;
};

class Excuses {
 public:
  explicit Excuses(const Config& config);

  Excuse excuse_for(const WorkSite& site, const Location& location);

  // Whether one of the user's entries has matched nothing so far.
  bool has_unmatched() const;
  // The entries of --skip that have matched, as typed.
  std::vector<std::string> matched_skips() const;
  // A sentence for each entry of a file that has not.
  std::vector<std::string> unmatched_in_files() const;

 private:
  struct Entry {
    Suppression suppression;
    NamePattern name;
    bool is_default = false;
    bool has_matched = false;
  };

  std::vector<Entry> entries_;
};

}  // namespace nanwatch
