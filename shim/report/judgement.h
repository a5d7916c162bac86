// What there is to tell, once the user's suppressions and rules have been applied to the judge's findings.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "lineage/events.h"

namespace nanwatch {

// A site as the user tells them apart, and how often a value from there has escaped.
struct ToldSite {
  size_t number = 0;  // unique in the process
  BirthRef first;
  Verdict verdict = Verdict::ignore;  // the gravest; `ignore` if none has escaped, and the tally is of births
  Tally tally;
};

struct Judgement {
  Finding finding;
  ToldSite site;
  bool is_told_in_full = false;  // or else it only adds to its site's count
  bool is_in_new_step = false;   // for its site
  bool stops = false;
  bool is_held = false;  // a test runner takes the stop, so that it ends no process
  // What the program calls the tensor that it was born in, and the one that it escaped into.
  std::string origin_tensor;
  std::string escape_tensor;
};

using Telling = std::variant<Born, Judgement, Measured>;

struct SiteLists {
  std::vector<ToldSite> told;
  std::vector<ToldSite> lingering;  // not seen to do harm
  bool has_routine_births = false;  // computed ones, which are in neither list
};

}  // namespace nanwatch
