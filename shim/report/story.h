// The reports that people read: cause first, the user's own line, the next step last.
#pragma once

#include <optional>
#include <string>

#include "config/config.h"
#include "lineage/events.h"

namespace nanwatch {

// One sentence, with no prefix.
std::string headline_of(const Finding& finding);

// What follows the headline: where it was born, the path, and where it escaped.
std::string story_of(const Finding& finding, const Config& config);

// For the modes that report each birth and go on.
std::string story_of(const Birth& birth, const Config& config);

// aten::div (SqrtBackward0, train.py:57)
std::string brief_place_of(const WorkSite& site);

}  // namespace nanwatch
