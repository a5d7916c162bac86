// `nanwatch report`: one answer from the event logs of many ranks.
#pragma once

#include <string>
#include <vector>

namespace nanwatch {

struct ReportRequest {
  std::vector<std::string> paths;
  std::string html_file;  // empty for none, and - for stdout
  bool is_complete = false;
  bool fails_if_found = false;
};

// Returns the exit status. Throws Failure.
int perform(const ReportRequest& request);

}  // namespace nanwatch
