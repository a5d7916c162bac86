#include "tests/probes/observer.h"

#include <cupti.h>

#include <mutex>
#include <set>
#include <string_view>
#include <vector>

#include "tests/probes/probe.h"

namespace {

std::mutex mutex;
std::set<CUfunction> handles;

void CUPTIAPI on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_EXIT) return;
  const std::lock_guard lock(mutex);
  // The per-thread forms have the same parameters.
  if (std::string_view(call.functionName).starts_with("cuLaunchKernelEx")) {
    handles.insert(static_cast<const cuLaunchKernelEx_params*>(call.functionParams)->f);
  } else {
    handles.insert(static_cast<const cuLaunchKernel_params*>(call.functionParams)->f);
  }
}

template <typename Handle>
CUresult read_sizes(CUresult (*query)(Handle, size_t, size_t*, size_t*), CUfunction function,
                    std::vector<size_t>& sizes) {
  size_t offset = 0;
  size_t size = 0;
  CUresult status = CUDA_SUCCESS;
  while ((status = query(reinterpret_cast<Handle>(function), sizes.size(), &offset, &size)) == CUDA_SUCCESS) {
    sizes.push_back(size);
  }
  return status;
}

}  // namespace

void observe() {
  const char* cupti = dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD) ? "libcupti.so.12" : "libcupti.so.13";
  CUpti_SubscriberHandle subscriber = nullptr;
  CHECK(FROM(cupti, cuptiSubscribe)(&subscriber, on_call, nullptr));
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz}) {
    CHECK(FROM(cupti, cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  }
}

void describe_kernels() {
  const std::lock_guard lock(mutex);
  int functions = 0;
  int kernels = 0;
  int named = 0;
  int ended_by_invalid_value = 0;
  int parameters = 0;
  for (CUfunction handle : handles) {
    std::vector<size_t> sizes;
    const char* name = nullptr;
    CUresult end = read_sizes(DRIVER(cuFuncGetParamInfo), handle, sizes);
    if (!sizes.empty()) {
      ++functions;
      DRIVER(cuFuncGetName)(&name, handle);
    } else {
      end = read_sizes(DRIVER(cuKernelGetParamInfo), handle, sizes);
      kernels += !sizes.empty();
      DRIVER(cuKernelGetName)(&name, reinterpret_cast<CUkernel>(handle));
    }
    named += name != nullptr;
    ended_by_invalid_value += end == CUDA_ERROR_INVALID_VALUE;
    parameters += sizes.size();
  }
  report("handles", handles.size());
  report("functions", functions);
  report("kernels", kernels);
  report("named", named);
  report("ended_by_invalid_value", ended_by_invalid_value);
  report("parameters", parameters);
}
