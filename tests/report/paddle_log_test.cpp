#include "report/paddle_log.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <cmath>

#include "tests/report/sink_fixture.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// The figures are those in Paddle's documentation and tests.
PaddleLine pow_gradient() {
  return {
      0, "pow_grad", "", DType::f32, {.numel = 3, .num_nan = 1, .min = 0.2, .max = 0.2886751, .mean = -NAN}};
}

PaddleLine sum() {
  return {1, "aten::add", "out0", DType::f16, {.numel = 4, .num_zero = 1, .min = 0, .max = 8, .mean = 4.25}};
}

TEST(PaddleLine, HasPaddlesErrorForm) {
  EXPECT_EQ(format_paddle_line(pow_gradient()),
            "[PRECISION] [ERROR] in [device=gpu:0, op=pow_grad, tensor=, dtype=fp32], numel=3, num_nan=1, "
            "num_inf=0, num_zero=0, max=2.886751e-01, min=2.000000e-01, mean=nan");
}

TEST(PaddleLine, HasPaddlesPlainForm) {
  EXPECT_EQ(format_paddle_line(sum()),
            "[PRECISION] in [device=gpu:1, op=aten::add, tensor=out0, dtype=fp16], numel=4, num_zero=1, "
            "max=8.000000e+00, min=0.000000e+00, mean=4.250000e+00");
}

TEST(PaddleLine, CountsBothInfinitiesAndDoesNotNarrowDoubles) {
  const Stats stats{.num_pos_inf = 1, .num_neg_inf = 2, .min = -INFINITY, .max = INFINITY, .mean = 1e300};
  EXPECT_THAT(format_paddle_line({.stats = stats}),
              HasSubstr("num_nan=0, num_inf=3, num_zero=0, max=inf, min=-inf, mean=1.000000e+300"));
}

TEST(PaddleLine, NoValueHoldsPaddlesSyntax) {
  EXPECT_THAT(format_paddle_line({.op = "k<unsigned int, N=2>", .tensor = "my x[0]\n"}),
              HasSubstr("op=k<unsigned_int;N_2>, tensor=my_x_0__, dtype"));
}

using WorkerFilesTest = SinkTest;

TEST_F(WorkerFilesTest, AppendsToAFileForEachDevice) {
  for (int run = 0; run < 2; ++run) {
    WorkerFiles files(folder_ / "new");
    files.write(pow_gradient());
    files.write(sum());
  }
  const std::string line = format_paddle_line(sum());
  EXPECT_THAT(lines_of(folder_ / "new/worker_gpu.1"), ElementsAre(line, line));
  EXPECT_EQ(lines_of(folder_ / "new/worker_gpu.0").size(), 2);
}

TEST_F(WorkerFilesTest, EachRankHasAFolderEvenRankZero) {
  setenv("RANK", "0", 1);
  WorkerFiles(folder_).write(sum());
  EXPECT_EQ(lines_of(folder_ / "rank.0/worker_gpu.1").size(), 1);
}

TEST_F(WorkerFilesTest, FollowsOnlyTheLinkThatTheUserNamed) {
  fs::create_directory(folder_ / "real");
  fs::create_directory(folder_ / "elsewhere");
  fs::create_symlink("real", folder_ / "named");
  fs::create_symlink("../elsewhere/file", folder_ / "real/worker_gpu.0");
  fs::create_symlink("../elsewhere", folder_ / "real/rank.3");

  testing::internal::CaptureStderr();
  WorkerFiles files(folder_ / "named");
  files.write(pow_gradient());
  files.write(sum());
  setenv("RANK", "3", 1);
  WorkerFiles(folder_ / "named").write(sum());
  const std::string said = testing::internal::GetCapturedStderr();

  EXPECT_THAT(said, HasSubstr("worker_gpu.0 is a symbolic link"));
  EXPECT_THAT(said, HasSubstr("rank.3 is a symbolic link"));
  EXPECT_TRUE(fs::is_empty(folder_ / "elsewhere"));
  EXPECT_EQ(lines_of(folder_ / "real/worker_gpu.1").size(), 1);
}

TEST_F(WorkerFilesTest, ANamedPipeDoesNotHangTheProgram) {
  ASSERT_EQ(mkfifo((folder_ / "worker_gpu.1").c_str(), 0600), 0);
  testing::internal::CaptureStderr();
  WorkerFiles(folder_).write(sum());
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("cannot write"));
}

TEST_F(WorkerFilesTest, PlainLinesCannotCrowdOutAnError) {
  PaddleLine error = pow_gradient();
  error.device = sum().device;
  WorkerFiles files(folder_, 2 * format_paddle_line(sum()).size());
  testing::internal::CaptureStderr();
  for (int i = 0; i < 10; ++i) files.write(sum());
  files.write(error);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("further plain lines are left out"));
  EXPECT_THAT(lines_of(folder_ / "worker_gpu.1"), ElementsAre(testing::_, testing::_, HasSubstr("[ERROR]")));
}

}  // namespace
}  // namespace nanwatch
