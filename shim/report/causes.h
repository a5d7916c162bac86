// The `cause` and `cure` rows of a birth.
#pragma once

#include <string>

#include "lineage/birth.h"

namespace nanwatch {

// "division by zero". Empty if there is nothing to say.
std::string likely_cause(const Birth& birth);

// One line, where the remedy is well known. Empty otherwise.
std::string known_cure(const Birth& birth);

}  // namespace nanwatch
