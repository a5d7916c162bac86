#include <exception>

#include "report/log.h"
#include "tools/nanwatch/command_line.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/run.h"

int main(int argc, char** argv) {
  try {
    auto request = nanwatch::parse_command_line({argv + 1, argv + argc});
    if (request) nanwatch::run(*std::move(request));
    return 0;
  } catch (const nanwatch::Failure& failure) {
    nanwatch::warn(failure.what());
    return failure.status();
  } catch (const std::exception& error) {
    nanwatch::warn(error.what());
    return nanwatch::kBrokenInstallation;
  }
}
