// How the command ends when it cannot do what was asked.
#pragma once

#include <stdexcept>
#include <string>

namespace nanwatch {

inline constexpr int kAnswerIsNo = 1;
inline constexpr int kBadUsage = 2;
// From here on, as in env(1) and the shells.
inline constexpr int kBrokenInstallation = 125;
inline constexpr int kNotExecutable = 126;
inline constexpr int kNotFound = 127;

class Failure : public std::runtime_error {
 public:
  Failure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

}  // namespace nanwatch
