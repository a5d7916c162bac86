// Pools that leave no memory for anyone who comes later, and programs that only look at a device.
#include <cuda.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "scenario.h"

constexpr size_t kPage = 2 << 20;

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

void compute_in(void* pool) {
  float* const values = static_cast<float*>(pool);
  const float given[] = {1, 4, -9, 16};
  CHECK(cudaMemcpy(values, given, sizeof given, cudaMemcpyHostToDevice));
  root<<<1, 32>>>(values + 4, values, 4);  // @born
  print(values + 4, 4);
}

// Asks for all of the device, and then for less and less.
template <class Allocate>
size_t most_that_fits(Allocate try_to_allocate) {
  size_t bytes = 0;
  CHECK(DRIVER(cuDeviceTotalMem)(&bytes, 0));
  while (try_to_allocate(bytes) != 0) bytes -= kPage;
  cudaGetLastError();
  return bytes;
}

SCENARIO(takes_what_is_free) {
  void* pool = nullptr;
  CHECK(cudaMalloc(&pool, free_bytes()));
  compute_in(pool);
}

SCENARIO(takes_what_fits) {
  void* pool = nullptr;
  most_that_fits([&](size_t bytes) { return cudaMalloc(&pool, bytes); });
  compute_in(pool);
}

SCENARIO(takes_what_fits_in_stream_order) {
  void* pool = nullptr;
  most_that_fits([&](size_t bytes) { return cudaMallocAsync(&pool, bytes, nullptr); });
  compute_in(pool);
}

SCENARIO(maps_what_fits) {
  CHECK(cudaSetDevice(0));
  const CUmemAllocationProp where{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory = 0;
  CUdeviceptr pool = 0;
  const size_t bytes =
      most_that_fits([&](size_t size) { return DRIVER(cuMemCreate)(&memory, size, &where, 0); });
  CHECK(DRIVER(cuMemAddressReserve)(&pool, bytes, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(pool, bytes, 0, memory, 0));
  CHECK(DRIVER(cuMemSetAccess)(pool, bytes, &access, 1));
  compute_in(reinterpret_cast<void*>(pool));
}

SCENARIO(only_asks) {
  std::printf("%zu bytes\n", free_bytes());
  usleep(100'000);  // for a new thread to take its name
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    std::printf("thread %s\n", name.c_str());
  }
}
