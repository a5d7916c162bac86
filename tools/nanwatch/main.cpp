#include <exception>
#include <iostream>

#include "base/log.h"
#include "tools/nanwatch/command_line.h"
#include "tools/nanwatch/failure.h"

int main(int argc, char** argv) {
  try {
    const auto request = nanwatch::parse_command_line({argv + 1, argv + argc});
    if (!request) return 0;
    const int status = std::visit([](const auto& asked) { return nanwatch::perform(asked); }, *request);
    if (!std::cout.flush()) throw nanwatch::Failure(nanwatch::kBadUsage, "cannot write to stdout");
    return status;
  } catch (const nanwatch::Failure& failure) {
    nanwatch::warn(failure.what());
    return failure.status();
  } catch (const std::exception& error) {
    nanwatch::warn(error.what());
    return nanwatch::kBrokenInstallation;
  }
}
