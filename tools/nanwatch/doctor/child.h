// Runs a program that may crash or hang, as anything that touches a broken driver may.
#pragma once

#include <string>
#include <vector>

namespace nanwatch {

struct ChildResult {
  int status = 0;  // as a shell gives it
  std::string output;
  std::string errors;

  // Its last words, or else how it ended.
  std::string complaint() const;
};

// `variables` are NAME=VALUE, and are added to ours. What the child prints passes through files in `scratch`.
ChildResult run_child(std::vector<std::string> command, std::vector<std::string> variables,
                      const std::string& scratch);

}  // namespace nanwatch
