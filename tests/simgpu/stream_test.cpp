#include <atomic>
#include <set>
#include <thread>

#include "tests/simgpu/fixture.h"

namespace {

using Streams = Simulated;

TEST_F(Streams, AWaitRunsOnlyWhatItRequires) {
  CUstream first = make_stream(), second = make_stream(), bystander = make_stream();
  EXPECT_OK(launch("store", bystander, mapped_ + 1, 1));
  EXPECT_OK(launch("append_digit", first, mapped_, 1));
  order(first, second);
  EXPECT_OK(launch("append_digit", first, mapped_, 9));
  EXPECT_OK(launch("append_digit", second, mapped_, 2));
  EXPECT_EQ(cuStreamQuery(second), CUDA_ERROR_NOT_READY);
  EXPECT_OK(cuStreamSynchronize(second));
  EXPECT_EQ(mapped_[0], 12);
  EXPECT_EQ(mapped_[1], 0);
}

TEST_F(Streams, TheLegacyStreamOrdersBlockingStreamsOnly) {
  CUstream blocking = make_stream(CU_STREAM_DEFAULT);
  EXPECT_OK(launch("append_digit", make_stream(), mapped_, 9));
  EXPECT_OK(launch("append_digit", CU_STREAM_PER_THREAD, mapped_, 1));
  EXPECT_OK(launch("append_digit", nullptr, mapped_, 2));
  EXPECT_OK(launch("append_digit", blocking, mapped_, 3));
  EXPECT_OK(cuStreamSynchronize(blocking));
  EXPECT_EQ(mapped_[0], 123);
}

TEST_F(Streams, IndependentStreamsRunInEitherOrder) {
  CUstream first = make_stream(), second = make_stream();
  std::set<int> orders;
  for (int round = 0; round < 32; ++round) {
    EXPECT_OK(launch("append_digit", first, mapped_, 1));
    EXPECT_OK(launch("append_digit", second, mapped_, 2));
    EXPECT_OK(cuCtxSynchronize());
    orders.insert(std::exchange(mapped_[0], 0));
  }
  EXPECT_EQ(orders, (std::set{12, 21}));
}

TEST_F(Streams, AFullQueueMakesProgress) {
  for (int i = 1; i <= 1030; ++i) EXPECT_OK(launch("store", nullptr, mapped_, i));
  EXPECT_EQ(mapped_[0], 6);
}

TEST_F(Streams, AHostFunctionMayNotCallCuda) {
  EXPECT_OK(cuLaunchHostFunc(
      nullptr, [](void* result) { *static_cast<int*>(result) = cuCtxSynchronize(); }, mapped_));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(mapped_[0], CUDA_ERROR_NOT_PERMITTED);
}

TEST(NeglectedWork, RunsByItself) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto poll_without_cuda = [] {
    static std::atomic<bool> ran = false;
    CUcontext context = nullptr;
    setenv("SIMGPU_DELAY_MS", "5", 1);
    alarm(60);
    cuInit(0);
    cuCtxCreate(&context, nullptr, 0, 0);
    cuLaunchHostFunc(nullptr, [](void*) { ran = true; }, nullptr);
    while (!ran) std::this_thread::yield();
    _exit(0);
  };
  EXPECT_EXIT(poll_without_cuda(), testing::ExitedWithCode(0), "");
}

}  // namespace
