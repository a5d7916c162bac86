// Between the samples of --every, most outputs are never scanned. When a NaN is seen after all, it was born
// in the work that wrote it or in one of the unscanned pieces of work before that: its suspects.
#pragma once

#include "lineage/risk.h"

namespace nanwatch {

struct Suspect {
  // What its birth would be, but for the output.
  BirthRef if_nan;
  BirthRef if_inf;
  Risks risks;
};

struct Suspects {
  std::vector<Suspect> likeliest;  // in no order
  bool is_partial = false;         // something was left out, or is older than what was followed
};

// For an output that was passed over: notes its suspects, and the values that it may have been handed.
void follow_unscanned(const Work& work, int output_number);
// Makes a birth that was seen in this output that of its likeliest suspect.
void blame_likeliest(const Work& work, int output_number, Birth& birth);
// A value that was followed unscanned has been seen here. Gives its birth an output, if that has none.
void note_first_sight(Taint& taint, const Work& work, const Output& output);

}  // namespace nanwatch
