// The user's code, as it is on this machine now.
#pragma once

#include <string>
#include <vector>

#include "stacks/stacks.h"

namespace nanwatch::logs {

struct SourceLine {
  int number = 0;
  std::string text;
};

// The site's line and `context` lines on either side. Nothing if the file is not here.
std::vector<SourceLine> source_around(const Frame& site, int context);

// That line alone, without its indentation.
std::string source_at(const Frame& site);

}  // namespace nanwatch::logs
