// Words a birth or a finding: the cause first, with the user's own line, and then what came of it.
#pragma once

#include <string>

#include "report/finding_event.h"
#include "report/story.h"

namespace nanwatch {

// One sentence, with no prefix and no rank.
std::string headline_of(const BirthEvent& birth);
std::string headline_of(const FindingEvent& finding);

// "NaN born in div (train.py:57) in layers.3, at lib/loss.py:9", made printable.
std::string headline_of(const LoggedSite& site);
// "3 times, in steps 3, 7 and 10". Empty for once in a program that has no steps.
std::string how_often(const Tally& tally);

Story story_of(const BirthEvent& birth);
Story story_of(const FindingEvent& finding);

}  // namespace nanwatch
