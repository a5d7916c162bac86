// free_early free|free_async|unmap CYCLES: frees a buffer while a slow kernel, and behind it one that is
// handed the buffer but leaves it alone, are still queued. Only a scan would read the freed memory.
#include <functional>

#include "tests/probes/probe.h"

__global__ void slow(long cycles) {
  spin(cycles);
}

__global__ void may_write(float* out, float value) {
  if (value > 0) *out = value * 2;
}

struct Buffer {
  CUdeviceptr address = 0;
  std::function<CUresult()> free;
};

Buffer map_buffer() {
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t bytes = 0;
  CUmemGenericAllocationHandle memory = 0;
  CUdeviceptr address = 0;
  CHECK(DRIVER(cuMemGetAllocationGranularity)(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CHECK(DRIVER(cuMemCreate)(&memory, bytes, &properties, 0));
  CHECK(DRIVER(cuMemAddressReserve)(&address, bytes, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(address, bytes, 0, memory, 0));
  CHECK(DRIVER(cuMemSetAccess)(address, bytes, &access, 1));
  return {address, [=] { return DRIVER(cuMemUnmap)(address, bytes); }};
}

Buffer make_buffer(std::string_view mode) {
  if (mode == "unmap") return map_buffer();
  CUdeviceptr address = 0;
  if (mode == "free") {
    CHECK(DRIVER(cuMemAlloc)(&address, 4096));
    return {address, [=] { return DRIVER(cuMemFree)(address); }};
  }
  cudaStream_t other = new_stream();
  CHECK(DRIVER(cuMemAllocAsync)(&address, 4096, other));
  CHECK(cudaStreamSynchronize(other));
  // The pool gives its memory back at a synchronisation.
  return {address, [=] {
            CHECK(DRIVER(cuMemFreeAsync)(address, other));
            return DRIVER(cuStreamSynchronize)(other);
          }};
}

int main(int argc, char** argv) {
  cudaStream_t stream = new_stream();
  const Buffer buffer = make_buffer(argument(argc, argv, 1));
  cudaFuncAttributes loaded;
  CHECK(cudaFuncGetAttributes(&loaded, may_write));
  slow<<<1, 1, 0, stream>>>(number_argument(argc, argv, 2));
  may_write<<<1, 1, 0, stream>>>(reinterpret_cast<float*>(buffer.address), 0);
  const double start = seconds_now();
  CHECK(buffer.free());
  report("milliseconds", (seconds_now() - start) * 1e3);
  report("waited", cudaStreamQuery(stream) == cudaSuccess);
  report("status", cudaStreamSynchronize(stream));
}
