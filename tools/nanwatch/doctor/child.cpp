#include "tools/nanwatch/doctor/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/log.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/run.h"

namespace nanwatch {
namespace {

// Importing PyTorch from a cold network disk takes minutes.
constexpr unsigned kPatienceSeconds = 300;
constexpr int kKilledBy = 128;

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::string trimmed = text.str();
  trimmed.erase(trimmed.find_last_not_of(" \n") + 1);
  return trimmed;
}

}  // namespace

std::string ChildResult::complaint() const {
  if (status == kKilledBy + SIGALRM) return "no answer in " + std::to_string(kPatienceSeconds) + " s";
  if (status > kKilledBy) return std::string("killed: ") + strsignal(status - kKilledBy);
  if (errors.empty()) return "it ended with status " + std::to_string(status);
  const std::string last_line = errors.substr(errors.rfind('\n') + 1);
  constexpr std::string_view kOurName = "nanwatch: ";
  return last_line.starts_with(kOurName) ? last_line.substr(kOurName.size()) : last_line;
}

ChildResult run_child(std::vector<std::string> command, std::vector<std::string> variables,
                      const std::string& scratch) {
  const std::string output = scratch + "/stdout";
  const std::string errors = scratch + "/stderr";
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw Failure(kBrokenInstallation, std::string("cannot fork: ") + std::strerror(errno));
  if (child == 0) {
    if (!std::freopen(output.c_str(), "w", stdout) || !std::freopen(errors.c_str(), "w", stderr))
      _exit(kNotExecutable);
    for (std::string& variable : variables) putenv(variable.data());
    alarm(kPatienceSeconds);
    try {
      become(std::move(command));
    } catch (const Failure& failure) {
      warn(failure.what());
      _exit(failure.status());
    }
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return {WIFSIGNALED(status) ? kKilledBy + WTERMSIG(status) : WEXITSTATUS(status), contents_of(output),
          contents_of(errors)};
}

}  // namespace nanwatch
