// An empty folder and an environment with no rank, for the tests of the files that nanwatch writes.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "report/rank.h"

namespace nanwatch {

class SinkTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "sinks-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    forget_rank();
  }
  void TearDown() override {
    std::filesystem::remove_all(folder_);
    forget_rank();
  }

  static void forget_rank() {
    for (const char* variable : kRankVariables) unsetenv(variable);
  }

  static std::vector<std::string> lines_of(const std::filesystem::path& file) {
    std::vector<std::string> lines;
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
  }

  std::filesystem::path folder_;
};

}  // namespace nanwatch
