// Words a birth or a finding: the cause first, with the user's own line, and then what came of it.
#pragma once

#include <string>

#include "report/finding_event.h"
#include "report/story.h"

namespace nanwatch {

// One sentence, with no prefix and no rank.
std::string headline_of(const BirthEvent& birth);
std::string headline_of(const FindingEvent& finding);

Story story_of(const BirthEvent& birth);
Story story_of(const FindingEvent& finding);

}  // namespace nanwatch
