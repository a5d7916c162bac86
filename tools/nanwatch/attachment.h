// The environment that puts a program under nanwatch.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace nanwatch {

struct Attachment {
  std::vector<std::pair<std::string, std::string>> variables;  // the options, as NANWATCH_ names and values
  bool simulate = false;
  bool unpool = false;
};

// Where libnanwatch.so should be.
std::filesystem::path library_path();

// Changes this process's environment. Throws Failure.
void attach(const Attachment& attachment);

}  // namespace nanwatch
