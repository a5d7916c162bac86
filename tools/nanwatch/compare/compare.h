// `nanwatch compare`: where two CHECK_ALL runs part.
#pragma once

#include <string>

#include "tools/nanwatch/compare/difference.h"

namespace nanwatch {

struct CompareRequest {
  std::string a;
  std::string b;
  logs::Leeway leeway;
  bool fails_if_parted = false;
};

// Returns the exit status. Throws Failure.
int perform(const CompareRequest& request);

}  // namespace nanwatch
