// Every call of cuBLAS, cuDNN and NCCL that we watch, once. CUPTI sees none of them.
#include "adapters/cublas/cublas.h"
#include "adapters/cudnn/cudnn.h"
#include "adapters/nccl/nccl.h"
#include "hooks/hook.h"

// Its batch norm calls are deprecated, and programs use them all the same.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// HOOK(library, symbol, handler). BOTH is for a cuBLAS call and its twin that takes 64-bit integers.
// clang-format off
#define BOTH(HOOK, symbol, handler) HOOK(kCublas, symbol, handler) HOOK(kCublas, symbol##_64, handler)
#define PRODUCTS(HOOK, prefix, suffix, type) \
  BOTH(HOOK, cublas##prefix##gemm##suffix,        on_gemm<type>) \
  BOTH(HOOK, cublas##prefix##gemmStridedBatched,  on_gemm_strided<type>) \
  BOTH(HOOK, cublas##prefix##gemmBatched,         on_gemm_batched)

#define LIBRARY_HOOKS(HOOK) \
  HOOK(kCublas, cublasCreate_v2,                  only_if_it_fails) \
  PRODUCTS(HOOK, H,    , CUDA_R_16F) \
  PRODUCTS(HOOK, S, _v2, CUDA_R_32F) \
  PRODUCTS(HOOK, D, _v2, CUDA_R_64F) \
  PRODUCTS(HOOK, C, _v2, CUDA_C_32F) \
  PRODUCTS(HOOK, Z, _v2, CUDA_C_64F) \
  BOTH(HOOK, cublasSgemmEx,                       on_sgemm_ex) \
  BOTH(HOOK, cublasGemmEx,                        on_gemm_ex) \
  BOTH(HOOK, cublasGemmStridedBatchedEx,          on_gemm_strided_ex) \
  BOTH(HOOK, cublasGemmBatchedEx,                 on_gemm_batched) \
  BOTH(HOOK, cublasSgemv_v2,                      on_gemv<CUDA_R_32F>) \
  BOTH(HOOK, cublasDgemv_v2,                      on_gemv<CUDA_R_64F>) \
  BOTH(HOOK, cublasCgemv_v2,                      on_gemv<CUDA_C_32F>) \
  BOTH(HOOK, cublasZgemv_v2,                      on_gemv<CUDA_C_64F>) \
  HOOK(kCublasLt, cublasLtCreate,                 only_if_it_fails) \
  HOOK(kCublasLt, cublasLtMatmul,                 on_lt_matmul) \
  \
  HOOK(kCudnn, cudnnCreate,                       only_if_it_fails) \
  HOOK(kCudnn, cudnnSetTensor4dDescriptor,        on_set_tensor_4d) \
  HOOK(kCudnn, cudnnSetTensorNdDescriptor,        on_set_tensor) \
  HOOK(kCudnn, cudnnBatchNormalizationForwardInference,  on_batch_norm_inference) \
  HOOK(kCudnn, cudnnBatchNormalizationForwardTraining,   on_batch_norm_training) \
  HOOK(kCudnn, cudnnBatchNormalizationForwardTrainingEx, on_batch_norm_training_ex) \
  HOOK(kCudnn, cudnnBatchNormalizationBackward,          on_batch_norm_backward) \
  HOOK(kCudnn, cudnnBatchNormalizationBackwardEx,        on_batch_norm_backward_ex) \
  HOOK(kCudnn, cudnnBackendSetAttribute,          on_set_attribute) \
  HOOK(kCudnn, cudnnBackendGetAttribute,          on_get_attribute) \
  HOOK(kCudnn, cudnnBackendDestroyDescriptor,     on_destroy_descriptor) \
  HOOK(kCudnn, cudnnBackendExecute,               on_execute) \
  \
  HOOK(kNccl, ncclCommInitRank,                   only_if_it_fails) \
  HOOK(kNccl, ncclCommInitRankConfig,             only_if_it_fails) \
  HOOK(kNccl, ncclCommInitAll,                    only_if_it_fails) \
  HOOK(kNccl, ncclGroupStart,                     on_group_start) \
  HOOK(kNccl, ncclGroupEnd,                       on_group_end) \
  HOOK(kNccl, ncclAllReduce,                      on_all_reduce) \
  HOOK(kNccl, ncclReduce,                         on_reduce) \
  HOOK(kNccl, ncclReduceScatter,                  on_reduce_scatter) \
  HOOK(kNccl, ncclBroadcast,                      on_broadcast) \
  HOOK(kNccl, ncclBcast,                          on_broadcast_in_place) \
  HOOK(kNccl, ncclAllGather,                      on_all_gather) \
  HOOK(kNccl, ncclAlltoAll,                       on_all_to_all) \
  HOOK(kNccl, ncclGather,                         on_gather) \
  HOOK(kNccl, ncclScatter,                        on_scatter) \
  HOOK(kNccl, ncclSend,                           on_send) \
  HOOK(kNccl, ncclRecv,                           on_receive)
// clang-format on

namespace nanwatch {
namespace {

constexpr auto only_if_it_fails = [](Call&, auto...) {};

}  // namespace

// Three of cuBLAS's products have an inline overload beside the function that is exported. The declarations
// below pick the right one, and are never called.
template <class... Middle>
using ExProduct = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                     const void*, Middle..., cublasComputeType_t, cublasGemmAlgo_t);
using Type = cudaDataType;
using GemmEx = ExProduct<const void*, Type, int, const void*, Type, int, const void*, void*, Type, int>;
using StridedEx = ExProduct<const void*, Type, int, long long, const void*, Type, int, long long, const void*,
                            void*, Type, int, long long, int>;
using BatchedEx = ExProduct<const void* const*, Type, int, const void* const*, Type, int, const void*,
                            void* const*, Type, int, int>;

template <class Function>
Function exported(Function);
GemmEx exported(GemmEx);
StridedEx exported(StridedEx);
BatchedEx exported(BatchedEx);

#define DEFINE(library, symbol, handler)                                                                \
  NANWATCH_DEFINE_HOOK(hook_##symbol, #symbol, decltype(exported(&symbol)), handler, &library, #symbol, \
                       #symbol)
LIBRARY_HOOKS(DEFINE)

#define LIST(library, symbol, handler) &hook_##symbol,

std::span<Hook* const> library_hooks() {
  static constexpr Hook* kAll[] = {LIBRARY_HOOKS(LIST)};
  return kAll;
}

}  // namespace nanwatch
