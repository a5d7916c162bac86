// close() is not hooked. A file is known to be closed when its descriptor no longer leads to it.
#include "process/open_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/guarded.h"
#include "engine/engine.h"
#include "engine/results.h"
#include "engine/thread_activity.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A file that has not grown for this long is not waited for, by the thread that writes it and by any other.
constexpr auto kOwnPatience = 10s;
constexpr auto kOthersPatience = 1s;

struct OpenFile {
  int descriptor = -1;
  dev_t device = 0;
  ino_t inode = 0;
  pid_t thread = 0;
  // As it was opened.
  uint64_t step = 0;
  uint64_t launches_of_thread = 0;
  uint64_t submitted = 0;

  off_t bytes = 0;
  Clock::time_point last_growth;

  bool has_grown_within(Clock::duration patience) {
    struct stat status{};
    if (descriptor < 0) return false;
    if (fstat(descriptor, &status) != 0 || status.st_dev != device || status.st_ino != inode) {
      descriptor = -1;
      return false;
    }
    if (std::exchange(bytes, status.st_size) != status.st_size) last_growth = Clock::now();
    return Clock::now() - last_growth < patience;
  }
};

// By descriptor, in a fixed table: open() may be called from a signal handler.
auto& open_files() {
  static Guarded<std::array<OpenFile, 256>> files;
  return files;
}

}  // namespace

void note_opened_for_writing(Engine& engine, int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return;
  const OpenFile file{.descriptor = descriptor,
                      .device = status.st_dev,
                      .inode = status.st_ino,
                      .thread = gettid(),
                      .step = engine.step(),
                      .launches_of_thread = ThreadActivity::current().launches,
                      .submitted = engine.results().submitted(),
                      .last_growth = Clock::now()};
  const auto files = open_files().lock();
  (*files)[descriptor % files->size()] = file;
}

bool is_writing_a_file(Engine& engine) {
  const pid_t thread = gettid();
  const uint64_t launches = ThreadActivity::current().launches;
  const uint64_t birth = engine.results().stop_cause().birth_sequence;
  const uint64_t step = engine.step();
  return std::ranges::any_of(*open_files().lock(), [&](OpenFile& file) {
    const bool saves_earlier_work =
        file.launches_of_thread == launches || (birth > 0 && birth <= file.submitted);
    return file.thread == thread && file.step == step && saves_earlier_work &&
           file.has_grown_within(kOwnPatience);
  });
}

bool is_any_file_growing() {
  const pid_t thread = gettid();
  return std::ranges::any_of(*open_files().lock(), [&](OpenFile& file) {
    return file.thread != thread && file.has_grown_within(kOthersPatience);
  });
}

void hold_open_files_across_forks() {
  open_files().hold_across_forks();
}

}  // namespace nanwatch
