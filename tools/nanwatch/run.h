// `nanwatch run` becomes the user's command. `nanwatch env` prints the same environment for a shell.
#pragma once

#include <string>
#include <vector>

#include "tools/nanwatch/attachment.h"

namespace nanwatch {

struct RunRequest {
  Attachment attachment;
  std::vector<std::string> command;
};

struct EnvRequest {
  Attachment attachment;
};

// These throw Failure.
[[noreturn]] void become(std::vector<std::string> command);
[[noreturn]] int perform(const RunRequest& request);
int perform(const EnvRequest& request);

}  // namespace nanwatch
