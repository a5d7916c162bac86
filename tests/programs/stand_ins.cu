// Stands in for NCCL and for cuDNN's graph API, neither of which the simulated GPU has. Like theirs, its
// kernels hide their pointers. This process is rank 0 of 2, and a communicator is the other rank's buffer.
#include <cudnn.h>
#include <nccl.h>

#include <functional>
#include <vector>

namespace {

struct Job {
  const float* first;
  const float* second;
  float* out;
};

__global__ void nccl_sum(const Job* job) {
  job->out[threadIdx.x] = (job->first ? job->first[threadIdx.x] : 0) + job->second[threadIdx.x];
}

__global__ void dnn_divide(const Job* job) {
  job->out[threadIdx.x] = job->first[threadIdx.x] / job->second[threadIdx.x];
}

void launch(void (*kernel)(const Job*), const void* first, const void* second, void* out, size_t count,
            cudaStream_t stream) {
  const Job job{static_cast<const float*>(first), static_cast<const float*>(second),
                static_cast<float*>(out)};
  Job* on_device = nullptr;
  cudaMalloc(&on_device, sizeof job);
  cudaMemcpy(on_device, &job, sizeof job, cudaMemcpyHostToDevice);
  kernel<<<1, count, 0, stream>>>(on_device);
}

int group_depth = 0;
std::vector<std::function<void()>> grouped;

ncclResult_t enqueue(const void* mine, ncclComm_t theirs, void* out, size_t count, cudaStream_t stream) {
  if (!theirs) return ncclInvalidArgument;
  ncclGroupStart();
  grouped.emplace_back([=] { launch(nccl_sum, mine, theirs, out, count, stream); });
  return ncclGroupEnd();
}

}  // namespace

extern "C" {

const char* ncclGetErrorString(ncclResult_t) {
  return "invalid argument";
}

ncclResult_t ncclCommCount(ncclComm_t, int* count) {
  *count = 2;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t, int* rank) {
  *rank = 0;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++group_depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (--group_depth > 0) return ncclSuccess;
  for (const auto& work : grouped) work();
  grouped.clear();
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t, ncclRedOp_t,
                           ncclComm_t ranks, cudaStream_t stream) {
  return enqueue(from, ranks, to, count, stream);
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t, ncclComm_t ranks,
                           cudaStream_t stream) {
  cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  return enqueue(nullptr, ranks, static_cast<float*>(to) + count, count, stream);
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int, ncclComm_t ranks,
                      cudaStream_t stream) {
  return enqueue(nullptr, ranks, to, type == ncclUint8 ? count / sizeof(float) : count, stream);
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t, cudaStream_t* stream) {
  *stream = nullptr;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new std::vector<void*>;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete static_cast<std::vector<void*>*>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, int64_t count, const void* elements) {
  const auto* const pointers = static_cast<void* const*>(elements);
  if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
    static_cast<std::vector<void*>*>(descriptor)->assign(pointers, pointers + count);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t, cudnnBackendAttributeName_t,
                                       cudnnBackendAttributeType_t, int64_t, int64_t* count, void*) {
  *count = 1;
  return CUDNN_STATUS_SUCCESS;
}

// Whatever the plan, it divides four numbers. The pack lists the result first.
cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t, cudnnBackendDescriptor_t pack) {
  const auto& pointers = *static_cast<std::vector<void*>*>(pack);
  launch(dnn_divide, pointers[1], pointers[2], pointers[0], 4, nullptr);
  return CUDNN_STATUS_SUCCESS;
}

}  // extern "C"
