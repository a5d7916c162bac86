#include "runtime/copy.h"
#include "runtime/dispatch.h"
#include "runtime/registry.h"
#include "runtime_api.h"

namespace simgpu {
namespace {

CUDA_KERNEL_NODE_PARAMS describe_kernel(const cudaKernelNodeParams& kernel) {
  const dim3 grid = kernel.gridDim;
  const dim3 block = kernel.blockDim;
  return {
      function_of(kernel.func), grid.x,      grid.y, grid.z, block.x, block.y, block.z, kernel.sharedMemBytes,
      kernel.kernelParams,      kernel.extra};
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check(in_context().CtxGetCurrent(&context));
  return context;
}

}  // namespace

namespace api {

void cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  check(in_context().GraphCreate(graph, flags));
}

void cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  check(driver().GraphClone(clone, graph));
}

void cudaGraphDestroy(cudaGraph_t graph) {
  check(driver().GraphDestroy(graph));
}

void cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                           size_t count) {
  check(driver().GraphAddEmptyNode(node, graph, dependencies, count));
}

void cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                            size_t count, const cudaKernelNodeParams* kernel) {
  const CUDA_KERNEL_NODE_PARAMS twin = describe_kernel(deref(kernel));
  check(driver().GraphAddKernelNode(node, graph, dependencies, count, &twin));
}

void cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                            size_t count, const cudaMemcpy3DParms* copy) {
  const CUDA_MEMCPY3D twin = describe_copy(deref(copy));
  check(driver().GraphAddMemcpyNode(node, graph, dependencies, count, &twin, current_context()));
}

void cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                              size_t count, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms copy{.srcPtr = {const_cast<void*>(from), bytes, bytes, 1},
                               .dstPtr = {to, bytes, bytes, 1},
                               .extent = {bytes, 1, 1},
                               .kind = kind};
  api::cudaGraphAddMemcpyNode(node, graph, dependencies, count, &copy);
}

void cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                            size_t count, const cudaMemsetParams* fill) {
  check(driver().GraphAddMemsetNode(node, graph, dependencies, count, as<const CUDA_MEMSET_NODE_PARAMS>(fill),
                                    current_context()));
}

void cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                          size_t count, const cudaHostNodeParams* call) {
  check(driver().GraphAddHostNode(node, graph, dependencies, count, as<const CUDA_HOST_NODE_PARAMS>(call)));
}

void cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                                size_t count, cudaGraph_t child) {
  check(driver().GraphAddChildGraphNode(node, graph, dependencies, count, child));
}

void cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                              const cudaGraphEdgeData* edges, size_t count) {
  check(driver().GraphAddDependencies(graph, from, to, as<const CUgraphEdgeData>(edges), count));
}

void cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  check(driver().GraphGetNodes(graph, nodes, count));
}

void cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                       cudaGraphEdgeData* edges, size_t* count) {
  check(driver().GraphGetEdges(graph, from, to, as<CUgraphEdgeData>(edges), count));
}

void cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* dependencies,
                                  cudaGraphEdgeData* edges, size_t* count) {
  check(driver().GraphNodeGetDependencies(node, dependencies, as<CUgraphEdgeData>(edges), count));
}

void cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  check(driver().GraphNodeGetType(node, as<CUgraphNodeType>(type)));
}

void cudaGraphNodeFindInClone(cudaGraphNode_t* clone, cudaGraphNode_t original, cudaGraph_t graph) {
  check(driver().GraphNodeFindInClone(clone, original, graph));
}

void cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* kernel) {
  CUDA_KERNEL_NODE_PARAMS twin{};
  check(driver().GraphKernelNodeGetParams(node, &twin));
  deref(kernel) = {twin.func,
                   {twin.gridDimX, twin.gridDimY, twin.gridDimZ},
                   {twin.blockDimX, twin.blockDimY, twin.blockDimZ},
                   twin.sharedMemBytes,
                   twin.kernelParams,
                   twin.extra};
}

void cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* kernel) {
  const CUDA_KERNEL_NODE_PARAMS twin = describe_kernel(deref(kernel));
  check(driver().GraphKernelNodeSetParams(node, &twin));
}

void cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  check(in_context().GraphInstantiateWithFlags(executable, graph, flags));
}

void cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  api::cudaGraphInstantiate(executable, graph, flags);
}

void cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  check(in_context().GraphUpload(executable, stream));
}

void cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  check(in_context().GraphLaunch(executable, stream));
}

void cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                         cudaGraphExecUpdateResultInfo* outcome) {
  check(driver().GraphExecUpdate(executable, graph, as<CUgraphExecUpdateResultInfo>(outcome)));
}

void cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaKernelNodeParams* kernel) {
  const CUDA_KERNEL_NODE_PARAMS twin = describe_kernel(deref(kernel));
  check(driver().GraphExecKernelNodeSetParams(executable, node, &twin));
}

void cudaGraphExecDestroy(cudaGraphExec_t executable) {
  check(driver().GraphExecDestroy(executable));
}

}  // namespace api
}  // namespace simgpu
