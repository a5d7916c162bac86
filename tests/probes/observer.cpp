#include "tests/probes/observer.h"

#include <cupti.h>

#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/probes/probe.h"

namespace {

std::mutex mutex;
std::map<CUfunction, std::vector<size_t>> parameter_sizes;
std::set<std::string> tensor_maps;
int launches_with_a_map = 0;

bool holds_a_map(const void* bytes, size_t size) {
  for (const std::string& map : tensor_maps) {
    if (memmem(bytes, size, map.data(), map.size()) != nullptr) return true;
  }
  return false;
}

void on_launch(CUfunction function, void** parameters, void** extra) {
  const std::vector<size_t>& sizes = parameter_sizes[function];
  bool found = false;
  for (size_t i = 0; parameters != nullptr && i < sizes.size(); ++i)
    found |= holds_a_map(parameters[i], sizes[i]);
  const void* packed = nullptr;
  size_t packed_size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = extra[1];
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) packed_size = *static_cast<size_t*>(extra[1]);
  }
  launches_with_a_map += found || (packed != nullptr && holds_a_map(packed, packed_size));
}

void CUPTIAPI on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_EXIT) return;
  const std::lock_guard lock(mutex);
  const std::string_view name = call.functionName;
  // The per-thread forms have the same parameters.
  if (name.starts_with("cuLaunchKernelEx")) {
    const auto& launch = *static_cast<const cuLaunchKernelEx_params*>(call.functionParams);
    on_launch(launch.f, launch.kernelParams, launch.extra);
  } else if (name.starts_with("cuLaunchKernel")) {
    const auto& launch = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
    on_launch(launch.f, launch.kernelParams, launch.extra);
  } else {
    const auto& encode = *static_cast<const cuTensorMapEncodeTiled_params*>(call.functionParams);
    tensor_maps.emplace(reinterpret_cast<const char*>(encode.tensorMap), sizeof(CUtensorMap));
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
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled}) {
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
  for (auto& [handle, sizes] : parameter_sizes) {
    sizes.clear();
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
  report("handles", parameter_sizes.size());
  report("functions", functions);
  report("kernels", kernels);
  report("named", named);
  report("ended_by_invalid_value", ended_by_invalid_value);
  report("parameters", parameters);
}

void describe_tensor_maps() {
  const std::lock_guard lock(mutex);
  report("maps", tensor_maps.size());
  report("launches_with_a_map", launches_with_a_map);
}
