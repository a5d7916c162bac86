// Moments at which one of nanwatch's scans could fault the program, or at which it could lose its ring.
#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>

#include <fstream>
#include <functional>
#include <thread>

#include "scenario.h"

constexpr size_t kPage = 2 << 20;

// Nothing tells how far it writes.
__global__ void scatter(float* out, const int* places) {
  out[places[threadIdx.x]] = threadIdx.x * 0.5f;
}

static CUdeviceptr map_two_pages() {
  const CUmemAllocationProp where{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base = 0;
  CHECK(DRIVER(cuMemAddressReserve)(&base, 2 * kPage, 0, 0, 0));
  for (const CUdeviceptr page : {base, base + kPage}) {
    CUmemGenericAllocationHandle memory = 0;
    CHECK(DRIVER(cuMemCreate)(&memory, kPage, &where, 0));
    CHECK(DRIVER(cuMemMap)(page, kPage, 0, memory, 0));
    CHECK(DRIVER(cuMemSetAccess)(page, kPage, &access, 1));
  }
  CHECK(cudaMemset(reinterpret_cast<void*>(base), 0, 2 * kPage));
  return base;
}

// A CUPTI subscriber makes the timing repeatable: it runs `action` as the driver returns from that launch.
static void inside_launch_of_scatter(std::function<void()> action) {
  static std::function<void()> kept;
  kept = std::move(action);
  const auto callback = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* pointer) {
    const auto& data = *static_cast<const CUpti_CallbackData*>(pointer);
    const std::string kernel = data.symbolName ? data.symbolName : "";
    if (data.callbackSite == CUPTI_API_EXIT && kernel.find("scatter") != std::string::npos && kept)
      std::exchange(kept, nullptr)();
  };
  void* const cupti = dlopen("libcupti.so.13", RTLD_NOW);
  CHECK(cupti == nullptr);
  CUpti_SubscriberHandle subscriber = nullptr;
  CHECK(reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(cupti, "cuptiSubscribe"))(&subscriber, callback,
                                                                                    nullptr));
  CHECK(reinterpret_cast<decltype(&cuptiEnableDomain)>(dlsym(cupti, "cuptiEnableDomain"))(
      1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
}

SCENARIO(unmaps_a_neighbour_during_a_launch) {
  const int* const places = upload<int>({3, 2, 1, 0});
  const CUdeviceptr base = map_two_pages();
  CHECK(cudaDeviceSynchronize());
  inside_launch_of_scatter([base] {
    std::thread([base] {
      CHECK(cudaSetDevice(0));
      std::printf("unmap %d\n", DRIVER(cuMemUnmap)(base + kPage, kPage));
    }).join();
  });
  scatter<<<1, 4>>>(reinterpret_cast<float*>(base), places);
  CHECK(cudaDeviceSynchronize());
}

// Prints how many more mappings a child would not inherit, once nanwatch has set its ring up.
SCENARIO(counts_mappings_kept_from_children) {
  const auto count = [] {
    int kept = 0;
    std::ifstream maps("/proc/self/smaps");
    for (std::string line; std::getline(maps, line);)
      kept += line.starts_with("VmFlags:") && line.find(" dc") != std::string::npos;
    return kept;
  };
  const int before = count();
  float* const values = upload({1, 2, 3, 4});
  twice<<<1, 32>>>(values, values, 4);
  std::printf("%d\n", count() - before);
}
