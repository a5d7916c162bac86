#include "base/log.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace nanwatch {
namespace {

// Puts a descriptor in the place of stderr for a scope.
class StderrTo {
 public:
  explicit StderrTo(int descriptor) {
    dup2(descriptor, STDERR_FILENO);
    close(descriptor);
  }
  ~StderrTo() {
    dup2(saved_, STDERR_FILENO);
    close(saved_);
  }

 private:
  int saved_ = dup(STDERR_FILENO);
};

TEST(Log, AReportIsOneWriteToStderr) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);  // keeps the borders between writes
  const std::string report = "first {}\n" + std::string(20000, 'x') + "\n";
  testing::internal::CaptureStdout();
  {
    const StderrTo redirect(ends[1]);
    print_report(report);
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  std::string received(2 * report.size(), '\0');
  received.resize(read(ends[0], received.data(), received.size()));
  EXPECT_EQ(received, report);
  close(ends[0]);
}

TEST(Log, ASocketThatNobodyReadsDoesNotHoldTheProgram) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  const std::string report(16 << 20, 'x');
  {
    const StderrTo redirect(ends[1]);
    print_report(report);
  }
  size_t received = 0;
  char chunk[4096];
  for (ssize_t count = 0; (count = read(ends[0], chunk, sizeof chunk)) > 0;) received += count;
  close(ends[0]);
  EXPECT_GT(received, 0U);
  EXPECT_LT(received, report.size());
}

TEST(Log, AWarningHasAPrefixAndCannotSteerTheTerminal) {
  testing::internal::CaptureStderr();
  warn("a\x1b[2J\rb\n\tc");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "nanwatch: a\\x1b[2J\\x0db\n\tc\n");
}

TEST(Log, PrintableKeepsOnlyValidTextOnOneLine) {
  EXPECT_EQ(printable("caf\u00e9 \u8bad\u7ec3 \U0001f600.py"), "caf\u00e9 \u8bad\u7ec3 \U0001f600.py");
  EXPECT_EQ(printable(std::string("a\nb\0\x7f", 5)), "a\\x0ab\\x00\\x7f");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");                    // a C1 control
  EXPECT_EQ(printable("\xc0\xaf"), "\\xc0\\xaf");                    // overlong
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");           // a surrogate
  EXPECT_EQ(printable("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");  // past Unicode's end
  EXPECT_EQ(printable("\xff!\xe8\xae"), "\\xff!\\xe8\\xae");         // cut short
}

TEST(Log, AClosedPipeNeitherKillsNorChangesErrno) {
  std::signal(SIGPIPE, SIG_DFL);
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  close(ends[0]);
  const StderrTo redirect(ends[1]);
  errno = EDOM;
  warn("nobody is reading");
  EXPECT_EQ(errno, EDOM);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGPIPE), 0);
}

TEST(Log, AFullNonBlockingPipeStillGetsAllOfIt) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  fcntl(ends[1], F_SETFL, O_NONBLOCK);
  const std::string report = std::string(300000, 'x') + "\n";
  size_t received = 0;
  std::thread reader([&] {
    char chunk[4096];
    for (ssize_t count = 0; (count = read(ends[0], chunk, sizeof chunk)) > 0;) received += count;
  });
  {
    const StderrTo redirect(ends[1]);
    print_report(report);
  }
  reader.join();
  close(ends[0]);
  EXPECT_EQ(received, report.size());
}

void warn_now_and_at_exit() {
  ASSERT_EQ(std::atexit([] { warn("late"); }), 0);
  warn("early");
  std::exit(0);
}

TEST(Log, WorksInAForkedChildAndAtExit) {
  EXPECT_EXIT(warn_now_and_at_exit(), testing::ExitedWithCode(0), "nanwatch: early\nnanwatch: late\n");
}

}  // namespace
}  // namespace nanwatch
