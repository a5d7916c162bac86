// `nanwatch run`: sets the environment and becomes the user's command.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace nanwatch {

struct RunRequest {
  std::vector<std::pair<std::string, std::string>> variables;  // the options, as NANWATCH_ names and values
  bool simulate = false;
  bool unpool = false;
  std::vector<std::string> command;
};

// Throws Failure if the command cannot be started.
[[noreturn]] void run(RunRequest request);

}  // namespace nanwatch
