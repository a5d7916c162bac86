#include "base/guarded.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

namespace nanwatch {
namespace {

TEST(Guarded, AForkWaitsForAChangeToEndAndTheChildFindsTheLockFree) {
  static auto* const number = new Guarded<int>(0);
  number->hold_across_forks();
  std::latch is_held(1);
  const std::jthread changer([&] {
    const auto locked = number->lock();
    is_held.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    *locked = 7;
  });
  is_held.wait();

  const pid_t child = fork();
  if (child == 0) {
    const auto locked = number->try_lock();
    _exit(locked ? *locked : 1);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 7);
  EXPECT_TRUE(number->try_lock());
}

}  // namespace
}  // namespace nanwatch
