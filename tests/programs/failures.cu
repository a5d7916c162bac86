// Allocations that fail, faults, rejected calls, exceptions and stalls.
#include <cuda.h>
#include <unistd.h>

#include <cassert>
#include <stdexcept>

#include "scenario.h"

constexpr size_t kMiB = 1 << 20;

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

// Leaves about 100 MiB.
void fill_the_device() {
  twice<<<1, 32>>>(allocate<float>(4), one_negative(), 4);
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, 200 * kMiB));                 // @second_largest
  CHECK(cudaMalloc(&memory, free_bytes() - 100 * kMiB));  // @largest
  std::printf("%zu\n", free_bytes());
}

// The error is ignored, and the program dies of it later.
[[noreturn]] void go_on_regardless(int status) {
  std::fprintf(stderr, "returned %d, last error %d\n", status, cudaGetLastError());
  allocate<float>(4);
  std::exit(1);
}

SCENARIO(plain) {
  fill_the_device();
  void* memory = nullptr;
  go_on_regardless(cudaMalloc(&memory, 512 * kMiB));  // @plain
}

SCENARIO(pitched) {
  fill_the_device();
  void* memory = nullptr;
  size_t pitch = 0;
  go_on_regardless(cudaMallocPitch(&memory, &pitch, kMiB, 512));  // @pitched
}

SCENARIO(stream_ordered) {
  fill_the_device();
  void* memory = nullptr;
  go_on_regardless(cudaMallocAsync(&memory, 512 * kMiB, nullptr));  // @stream_ordered
}

SCENARIO(virtual_memory) {
  fill_the_device();
  const auto create = DRIVER(cuMemCreate);
  const CUmemAllocationProp where{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  CUmemGenericAllocationHandle memory = 0;
  go_on_regardless(create(&memory, 512 * kMiB, &where, 0));  // @virtual_memory
}

SCENARIO(pinned) {
  void* memory = nullptr;
  go_on_regardless(cudaMallocHost(&memory, size_t{1} << 50));  // @pinned
}

SCENARIO(beside_another_process) {
  void* memory = nullptr;
  go_on_regardless(cudaMalloc(&memory, free_bytes() + kMiB));
}

// As XLA's allocator does, a thousand times over.
SCENARIO(shrinks_until_it_fits) {
  fill_the_device();
  for (int time = 0; time < 1000; ++time) {
    void* memory = nullptr;
    for (size_t bytes = 200 * kMiB; cudaMalloc(&memory, bytes) != cudaSuccess;) bytes = bytes / 10 * 9;
    CHECK(cudaFree(memory));
  }
  cudaGetLastError();
}

__global__ void store_at(float* out, const long long* place) {
  out[*place] = 1;
}

__global__ void insist(const float* value) {
  assert(*value < 0);
}

SCENARIO(illegal_address) {
  float* const values = upload({1, 2, 3, 4});
  const long long* const far = upload<long long>({1LL << 40});
  twice<<<1, 32>>>(values, values, 4);
  store_at<<<1, 1>>>(values, far);             // @illegal_address
  twice<<<1, 32>>>(values, values, 4);         // @after_the_fault
  const int status = cudaDeviceSynchronize();  // @surfaced
  std::printf("error %d, then %d\n", status, cudaDeviceSynchronize());
  std::exit(1);
}

SCENARIO(assertion_never_asked_about) {
  const float* const value = upload({1});
  insist<<<1, 1>>>(value);  // @assertion_never_asked_about
}

SCENARIO(rejected) {
  float* const values = upload({1, 2, 3, 4});
  float host[8] = {};
  for (int time = 0; time < 100; ++time) {
    twice<<<0, 32>>>(values, values, 0);                            // @empty_grid
    cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice);  // @long_copy
  }
  std::printf("last error %d\n", cudaGetLastError());
}

struct Tagged {
  virtual ~Tagged() = default;
  int tag = 0;
};

struct PoolError : Tagged, virtual std::runtime_error {
  using std::runtime_error::runtime_error;
};

SCENARIO(throws) {
  twice<<<1, 32>>>(allocate<float>(4), one_negative(), 4);
  const auto caught = [](auto thrown) {
    try {
      throw thrown;  // @throws
    } catch (const decltype(thrown)&) {
      return std::uncaught_exceptions() == 0;
    }
  };
  const bool all = caught(7) && caught("CUDA error") && caught(Tagged()) &&
                   caught(std::out_of_range("no such key")) &&
                   caught(PoolError("banner\nMalloc for kernel output failed, Memory isn't enough"));
  std::printf("caught %d\n", all);
}

void run_steadily(float* values) {
  for (int step = 0; step < 5; ++step) {
    const float batch[4] = {};
    CHECK(cudaMemcpy(values, batch, (step < 4 ? 4 : 3) * sizeof(float), cudaMemcpyHostToDevice));  // @batch
    twice<<<1, 32>>>(values, values, 4);  // @last_kernel
    CHECK(cudaDeviceSynchronize());
  }
}

SCENARIO(starved) {
  run_steadily(upload({1, 2, 3, 4}));
  sleep(3);
}

SCENARIO(steady_to_the_end) {
  run_steadily(upload({1, 2, 3, 4}));
}

SCENARIO(idle_from_the_start) {
  twice<<<1, 32>>>(allocate<float>(4), one_negative(), 4);
  sleep(2);
}

SCENARIO(stuck) {
  float* const values = upload({1, 2, 3, 4});
  run_steadily(values);
  CHECK(cudaLaunchHostFunc(nullptr, [](void*) { sleep(2); }, nullptr));
  root<<<1, 32>>>(values, values, 4);  // @stuck
  CHECK(cudaDeviceSynchronize());
}
