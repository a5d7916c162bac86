#include <cupti.h>

#include <functional>

#include "tests/simgpu/fixture.h"

namespace {

class Cupti : public Simulated {
 protected:
  static void receive(void* self, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
    static_cast<Cupti*>(self)->on_call_(*static_cast<const CUpti_CallbackData*>(data));
  }

  void SetUp() override {
    Simulated::SetUp();
    EXPECT_OK(cuptiSubscribe(&subscriber_, receive, this));
  }

  void TearDown() override {
    EXPECT_OK(cuptiUnsubscribe(subscriber_));
    Simulated::TearDown();
  }

  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::function<void(const CUpti_CallbackData&)> on_call_;
};

TEST_F(Cupti, HasOneSubscriber) {
  CUpti_SubscriberHandle second = nullptr;
  EXPECT_EQ(cuptiSubscribe(&second, receive, this), CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
}

TEST_F(Cupti, ARuntimeCallEnclosesItsDriverCall) {
  std::vector<std::string> seen;
  std::vector<uint32_t> ids;
  on_call_ = [&](const CUpti_CallbackData& call) {
    // Both parameter structs have the size second.
    EXPECT_EQ(static_cast<const cudaMalloc_v3020_params*>(call.functionParams)->size, size_t{1} << 50);
    seen.emplace_back(call.functionName);
    if (call.callbackSite == CUPTI_API_EXIT)
      seen.back() += " " + std::to_string(*static_cast<int*>(call.functionReturnValue));
    ids.push_back(call.correlationId);
  };
  EXPECT_OK(cuptiEnableCallback(1, subscriber_, CUPTI_CB_DOMAIN_RUNTIME_API,
                                CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020));
  EXPECT_OK(
      cuptiEnableCallback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2));
  void* pointer = nullptr;
  cudaMalloc(&pointer, size_t{1} << 50);
  ASSERT_EQ(seen,
            (std::vector<std::string>{"cudaMalloc", "cuMemAlloc_v2", "cuMemAlloc_v2 2", "cudaMalloc 2"}));
  EXPECT_EQ(ids, std::vector(4, ids[0]));
}

TEST_F(Cupti, ACallbackMayOnlySynchronise) {
  std::string symbol;
  on_call_ = [&](const CUpti_CallbackData& call) {
    symbol = call.symbolName;
    CUcontext current = nullptr;
    EXPECT_EQ(cuCtxGetCurrent(&current), CUDA_ERROR_NOT_PERMITTED);
    EXPECT_OK(cuCtxSynchronize());
  };
  EXPECT_OK(cuptiEnableCallback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  EXPECT_OK(launch("count", nullptr));
  EXPECT_EQ(symbol, "count");
}

}  // namespace
