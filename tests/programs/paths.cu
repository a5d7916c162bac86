// Every way to launch, allocate and copy. Each scenario makes one NaN and brings it to the host.
#include <cuda.h>

#include <thread>

#include "scenario.h"

struct Operands {
  float* in = one_negative();
  float* out = allocate<float>(4);
  int n = 4;
  void* list[3] = {&out, &in, &n};
  const void* kernel = reinterpret_cast<void*>(root);
};

SCENARIO(launch_by_call) {
  Operands operands;
  CHECK(cudaLaunchKernel(operands.kernel, 1, 32, operands.list, 0, nullptr));  // @launch_by_call
  print(operands.out, 4);
}

SCENARIO(launch_ex) {
  const Operands operands;
  const cudaLaunchConfig_t config{.gridDim = 1, .blockDim = 32};
  CHECK(cudaLaunchKernelEx(&config, root, operands.out, operands.in, 4));  // @launch_ex
  print(operands.out, 4);
}

SCENARIO(launch_cooperative) {
  Operands operands;
  CHECK(cudaLaunchCooperativeKernel(operands.kernel, 1, 32, operands.list));  // @launch_cooperative
  print(operands.out, 4);
}

SCENARIO(launch_with_packed_arguments) {
  const Operands operands;
  cudaFunction_t function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(root)));
  struct {
    float* out;
    const float* in;
    int n;
  } packed{operands.out, operands.in, 4};
  size_t size = 20;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  const auto launch = DRIVER(cuLaunchKernel);
  CHECK(launch(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra));  // @launch_with_packed_arguments
  print(operands.out, 4);
}

SCENARIO(other_thread) {
  const Operands operands;
  std::thread([&] {
    root<<<1, 32, 0, cudaStreamPerThread>>>(operands.out, operands.in, 4);  // @other_thread
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
  }).join();
  print(operands.out, 4);
}

SCENARIO(two_streams) {
  const Operands operands;
  float* const doubled = allocate<float>(4);
  float* host = nullptr;
  cudaStream_t streams[2];
  cudaEvent_t ready;
  CHECK(cudaMallocHost(&host, 4 * sizeof(float)));
  CHECK(cudaEventCreate(&ready));
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaDeviceSynchronize());

  root<<<1, 32, 0, streams[0]>>>(operands.out, operands.in, 4);  // @two_streams
  CHECK(cudaEventRecord(ready, streams[0]));
  CHECK(cudaStreamWaitEvent(streams[1], ready));
  twice<<<1, 32, 0, streams[1]>>>(doubled, operands.out, 4);
  CHECK(cudaMemcpyAsync(host, doubled, 4 * sizeof(float), cudaMemcpyDeviceToHost, streams[1]));
  while (cudaStreamQuery(streams[1]) == cudaErrorNotReady) std::this_thread::yield();
  std::printf("%g\n", host[2]);
}

__global__ void root_of_rows(float* out, size_t pitch, const float* in, int width, int height) {
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  if (x < width && y < height)
    reinterpret_cast<float*>(reinterpret_cast<char*>(out) + y * pitch)[x] = sqrtf(in[y * width + x]);
}

SCENARIO(pitched) {
  float* out = nullptr;
  size_t pitch = 0;
  float host[2][2];
  CHECK(cudaMallocPitch(&out, &pitch, sizeof host[0], 2));
  root_of_rows<<<1, dim3(8, 4)>>>(out, pitch, one_negative(), 2, 2);  // @pitched
  CHECK(cudaMemcpy2D(host, sizeof host[0], out, pitch, sizeof host[0], 1, cudaMemcpyDeviceToHost));
  std::printf("the first row is clean\n");
  CHECK(cudaMemcpy2D(host, sizeof host[0], out, pitch, sizeof host[0], 2, cudaMemcpyDeviceToHost));
}

SCENARIO(stream_ordered) {
  float* const in = one_negative();
  float* const out = allocate<float>(4);
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  float* roots = nullptr;
  CHECK(cudaMallocAsync(&roots, 4 * sizeof(float), stream));
  root<<<1, 32, 0, stream>>>(roots, in, 4);  // @stream_ordered
  twice<<<1, 32, 0, stream>>>(out, roots, 4);
  CHECK(cudaFreeAsync(roots, stream));
  CHECK(cudaStreamSynchronize(stream));
  print(out, 4);
}

SCENARIO(own_pool) {
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, 0}};
  cudaMemPool_t pool;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  float* out = nullptr;
  CHECK(cudaMallocFromPoolAsync(&out, 4 * sizeof(float), pool, nullptr));
  root<<<1, 32>>>(out, one_negative(), 4);  // @own_pool
  print(out, 4);
}

__global__ void root_at(float* out, const float* in, const int* where) {
  out[where[threadIdx.x]] = sqrtf(in[threadIdx.x]);
}

// The output's length is unknown and a hole follows it, so a scan that ran on would fault.
SCENARIO(virtual_memory) {
  float* const in = one_negative();
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page = 0;
  CUdeviceptr base = 0;
  CHECK(DRIVER(cuMemGetAllocationGranularity)(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CHECK(DRIVER(cuMemAddressReserve)(&base, 4 * page, 0, 0, 0));
  for (int number = 0; number < 3; ++number) {
    CUmemGenericAllocationHandle handle;
    CHECK(DRIVER(cuMemCreate)(&handle, page, &properties, 0));
    CHECK(DRIVER(cuMemMap)(base + number * page, page, 0, handle, 0));
  }
  CHECK(DRIVER(cuMemSetAccess)(base, 2 * page, &access, 1));

  float* const out = reinterpret_cast<float*>(base + page) - 2;
  root_at<<<1, 4>>>(out, in, upload<int>({0, 1, 2, 3}));  // @virtual_memory
  print(out, 4);
}

SCENARIO(managed_and_copied) {
  float* values = nullptr;
  CHECK(cudaMallocManaged(&values, 8 * sizeof(float)));
  for (int i = 0; i < 4; ++i) values[i] = i == 2 ? -1 : 1;
  root<<<1, 32>>>(values + 4, values, 4);  // @managed_and_copied
  print(values + 4, 4);
}

SCENARIO(managed_and_read_in_place) {
  float* out = nullptr;
  CHECK(cudaMallocManaged(&out, 4 * sizeof(float)));
  root<<<1, 32>>>(out, one_negative(), 4);  // @managed_and_read_in_place
  CHECK(cudaDeviceSynchronize());
  std::printf("%g\n", out[2]);
}

__device__ float kept_in[4];
__device__ float kept_out[4];
__managed__ float shared_out[4];

__global__ void root_of_variable() {
  kept_out[threadIdx.x] = sqrtf(kept_in[threadIdx.x]);
}

SCENARIO(variables) {
  float host[4] = {1, 4, -9, 16};
  CHECK(cudaMemcpyToSymbol(kept_in, host, sizeof host));
  root_of_variable<<<1, 4>>>();  // @variables
  CHECK(cudaMemcpyFromSymbol(host, kept_out, sizeof host));
}

SCENARIO(address_of_a_variable) {
  void* out = nullptr;
  CHECK(cudaGetSymbolAddress(&out, kept_out));
  root<<<1, 32>>>(static_cast<float*>(out), one_negative(), 4);  // @address_of_a_variable
  print(static_cast<float*>(out), 4);
}

SCENARIO(nan_sent_to_a_variable) {
  float host[4] = {1, NAN, 9, 16};
  CHECK(cudaMemcpyToSymbol(kept_in, host, sizeof host));  // @nan_sent_to_a_variable
  root_of_variable<<<1, 4>>>();
  CHECK(cudaMemcpyFromSymbol(host, kept_out, sizeof host));
}

__global__ void root_into_managed(const float* in) {
  shared_out[threadIdx.x] = sqrtf(in[threadIdx.x]);
}

SCENARIO(managed_variable) {
  root_into_managed<<<1, 4>>>(one_negative());  // @managed_variable
  CHECK(cudaDeviceSynchronize());
  std::printf("%g\n", shared_out[2]);
}

// The second layer of a 3-D copy, and then a copy in a plain batch, carry the NaN.
SCENARIO(batched_copies) {
  const Operands operands;
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  root<<<1, 32, 0, stream>>>(operands.out, operands.in, 4);  // @batched_copies
  float* const spread = upload(std::vector<float>(8));
  const auto address = [](const float* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); };
  CUDA_MEMCPY3D_BATCH_OP copy{.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{address(operands.out)}}},
                              .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{address(spread), 16, 1}}},
                              .extent = {8, 1, 2},
                              .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  CHECK(DRIVER(cuMemcpy3DBatchAsync)(1, &copy, 0, stream));
  CUdeviceptr to = address(operands.in);
  CUdeviceptr from = address(spread + 4);
  size_t bytes = sizeof(float);
  size_t first = 0;
  CUmemcpyAttributes attributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  CHECK(DRIVER(cuMemcpyBatchAsync)(&to, &from, &bytes, 1, &attributes, &first, 1, stream));
  CHECK(cudaStreamSynchronize(stream));
  print(operands.in, 1);
}

SCENARIO(after_a_device_reset) {
  const Operands before;
  root<<<1, 32>>>(before.out, before.in, 2);
  CHECK(cudaDeviceReset());
  const Operands after;
  root<<<1, 32>>>(after.out, after.in, 4);  // @after_a_device_reset
  print(after.out, 4);
}

SCENARIO(never_waited_for) {
  const Operands operands;
  root<<<1, 32>>>(operands.out, operands.in, 4);  // @never_waited_for
  CHECK(cudaGetLastError());
}

SCENARIO(freed_at_once) {
  for (int round = 0; round < 20; ++round) {
    const Operands operands;
    root_at<<<1, 2>>>(operands.out, operands.in, upload<int>({0, 1}));
    CHECK(cudaFree(operands.out));
    CHECK(cudaFree(operands.in));
  }
  CHECK(cudaDeviceSynchronize());
}

SCENARIO(rejected_launch) {
  const Operands operands;
  root_at<<<1, 4096>>>(operands.out, operands.in, upload<int>({0, 1}));  // @rejected_launch
  std::printf("%s\n", cudaGetLastError() == cudaSuccess ? "accepted" : "rejected");
  root<<<1, 32>>>(operands.out, operands.in, 2);
  print(operands.out, 2);
}
