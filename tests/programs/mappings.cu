// A tensor-parallel all-reduce, which is handed a multicast address as if it were an array of floats.
#include <cuda.h>
#include <fcntl.h>
#include <unistd.h>

#include "scenario.h"

constexpr size_t kPage = 2 << 20;
constexpr auto kByFile = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
using Handle = CUmemGenericAllocationHandle;

// The simulated GPU has no multimem instructions, so it is given no lines. Only the device knows that.
__global__ void reduce(const int* lines, void** flags, float4* multicast) {
  if (threadIdx.x == 0) *static_cast<volatile int*>(flags[0]) = 1;
  for (int i = thread_index(); i < *lines; i += blockDim.x * gridDim.x) {
    uint4 v;
    asm("multimem.ld_reduce.global.add.v4.bf16x2 {%0,%1,%2,%3}, [%4];"
        : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
        : "l"(multicast + i)
        : "memory");
    asm volatile("multimem.st.global.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(multicast + i), "r"(v.x), "r"(v.y),
                 "r"(v.z), "r"(v.w)
                 : "memory");
  }
}

Handle make_memory() {
  CHECK(cudaSetDevice(0));
  const CUmemAllocationProp where{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .requestedHandleTypes = kByFile,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  Handle memory = 0;
  CHECK(DRIVER(cuMemCreate)(&memory, kPage, &where, 0));
  return memory;
}

Handle make_multicast() {
  CHECK(cudaSetDevice(0));
  const CUmulticastObjectProp properties{.numDevices = 2, .size = kPage, .handleTypes = kByFile};
  Handle object = 0;
  CHECK(DRIVER(cuMulticastCreate)(&object, &properties));
  for (const int device : {0, 1}) CHECK(DRIVER(cuMulticastAddDevice)(object, device));
  CHECK(DRIVER(cuMulticastBindMem)(object, 0, make_memory(), 0, kPage, 0));
  return object;
}

float* map(Handle handle, CUdeviceptr address = 0) {
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  if (!address) CHECK(DRIVER(cuMemAddressReserve)(&address, 2 * kPage, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(address, kPage, 0, handle, 0));
  CHECK(DRIVER(cuMemSetAccess)(address, kPage, &access, 1));
  return reinterpret_cast<float*>(address);
}

void reduce_at(float* address) {
  reduce<<<1, 32>>>(upload<int>({0}), upload<void*>({allocate<int>(1)}), reinterpret_cast<float4*>(address));
  CHECK(cudaDeviceSynchronize());
}

void make_a_nan_at(float* address) {
  root<<<1, 32>>>(address, one_negative(), 4);  // @born
  print(address, 4);
}

// Becomes another program, which knows nothing of the handle but its file.
void hand_over(Handle handle, const char* scenario) {
  int file = -1;
  CHECK(DRIVER(cuMemExportToShareableHandle)(&file, handle, kByFile, 0));
  CHECK(fcntl(file, F_SETFD, 0));
  CHECK(execl("/proc/self/exe", "mappings", scenario, std::to_string(file).c_str(), nullptr));
}

Handle receive() {
  CHECK(cudaSetDevice(0));
  Handle handle = 0;
  CHECK(
      DRIVER(cuMemImportFromShareableHandle)(&handle, reinterpret_cast<void*>(std::atol(argument)), kByFile));
  return handle;
}

SCENARIO(own_multicast) {
  reduce_at(map(make_multicast()));
}

SCENARIO(imported_multicast) {
  if (!*argument) hand_over(make_multicast(), "imported_multicast");
  reduce_at(map(receive()));
}

// A search that starts in the memory must end where the multicast object begins.
SCENARIO(multicast_after_memory) {
  float* const memory = map(make_memory());
  map(make_multicast(), reinterpret_cast<CUdeviceptr>(memory) + kPage);
  reduce_at(memory + kPage / sizeof(float) - 4);
}

SCENARIO(multicast_with_a_used_handle) {
  CHECK(DRIVER(cuMemRelease)(make_memory()));
  reduce_at(map(make_multicast()));
}

SCENARIO(loads_from_multicast) {
  twice<<<1, 32>>>(allocate<float>(4), map(make_multicast()), 4);
  CHECK(cudaDeviceSynchronize());
}

SCENARIO(imported_memory) {
  if (!*argument) hand_over(make_memory(), "imported_memory");
  make_a_nan_at(map(receive()));
}

SCENARIO(memory_mapped_again) {
  Handle memory = make_memory();
  float* const first = map(memory);
  CHECK(DRIVER(cuMemRelease)(memory));
  CHECK(DRIVER(cuMemRetainAllocationHandle)(&memory, first));
  make_a_nan_at(map(memory));
}
