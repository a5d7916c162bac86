// XLA and Triton run ptxas as a program, from wherever they find it. It inherits the preload, so it is taken
// over here as it starts: run again with line information, and its cubin's PTX hidden.
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "common/hidden_ptx.h"
#include "compilers/options.h"

namespace simgpu {
namespace {

const char* output_of(Options arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if ((argument == "-o" || argument == "--output-file") && i + 1 < arguments.size())
      return arguments[i + 1];
    if (argument.starts_with("-o=") || argument.starts_with("--output-file="))
      return arguments[i] + argument.find('=') + 1;
  }
  return nullptr;
}

void hide_ptx_in_file(const char* path) {
  const int file = open(path, O_RDWR);
  const off_t size = lseek(file, 0, SEEK_END);
  void* const bytes =
      size > 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (bytes != MAP_FAILED) hide_ptx({static_cast<char*>(bytes), static_cast<size_t>(size)});
}

[[gnu::constructor]] void take_over_ptxas(int count, char** words) {
  if (!std::string_view(program_invocation_short_name).starts_with("ptxas")) return;
  const Options arguments(words, count);
  const char* const output = output_of(arguments);
  if (!output || embeds_ptx(arguments)) return;

  std::vector<const char*> command = with_line_info(arguments);
  command.push_back(nullptr);
  pid_t child = 0;
  if (posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, const_cast<char**>(command.data()), environ) !=
      0)
    return;
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status == 0) hide_ptx_in_file(output);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace
}  // namespace simgpu
