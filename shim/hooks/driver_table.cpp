// Every driver call that we watch, once. Exports, dlsym, cuGetProcAddress and CUPTI's callbacks all come
// from this list.
#include <cudaTypedefs.h>
#include <cupti_driver_cbid.h>

#include "adapters/compilers/links.h"
#include "adapters/driver/context_calls.h"
#include "adapters/driver/copy_calls.h"
#include "adapters/driver/graph_calls.h"
#include "adapters/driver/graph_edits.h"
#include "adapters/driver/graph_nodes.h"
#include "adapters/driver/launch_calls.h"
#include "adapters/driver/memory_calls.h"
#include "adapters/driver/module_calls.h"
#include "adapters/driver/tensor_maps.h"
#include "adapters/driver/transfers.h"
#include "hooks/cuda_start.h"
#include "hooks/hook.h"
#include "hooks/newer_cuda.h"
#include "hooks/resolver.h"

// The headers keep these older forms for the driver's own build, but programs still ask for them.
using PFN_cuDevicePrimaryCtxRelease_v7000 = PFN_cuDevicePrimaryCtxRelease_v11000;
using PFN_cuDevicePrimaryCtxReset_v7000 = PFN_cuDevicePrimaryCtxReset_v11000;
using PFN_cuIpcOpenMemHandle_v4010 = PFN_cuIpcOpenMemHandle_v11000;
using PFN_cuStreamBeginCapture_v10000 = CUresult (*)(CUstream);
using PFN_cuGraphInstantiate_v10000 = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*, size_t);
using PFN_cuGraphInstantiate_v11000 = PFN_cuGraphInstantiate_v10000;

// ONE(name, suffix of its symbol, version, order, handler)
// TWO(name, suffix, version, suffix and version of its twin for the per-thread default stream, order,
// handler) The order is one of Order's: whether the batch of scans has to be launched before the call.
// clang-format off
#define DRIVER_HOOKS(ONE, TWO) \
  ONE(cuGetProcAddress,                     ,    11030,               none,  on_get_proc_address) \
  ONE(cuGetProcAddress,                     _v2, 12000,               none,  on_get_proc_address_v2) \
  ONE(cuInit,                               ,    2000,                none,  on_init) \
  ONE(cuDevicePrimaryCtxRetain,             ,    7000,                none,  on_primary_retain) \
  ONE(cuDevicePrimaryCtxRelease,            ,    7000,                flush, on_primary_release) \
  ONE(cuDevicePrimaryCtxRelease,            _v2, 11000,               flush, on_primary_release) \
  ONE(cuDevicePrimaryCtxReset,              ,    7000,                flush, on_primary_reset) \
  ONE(cuDevicePrimaryCtxReset,              _v2, 11000,               flush, on_primary_reset) \
  ONE(cuCtxDestroy,                         _v2, 4000,                flush, on_context_destroy) \
  \
  ONE(cuCtxSynchronize,                     ,    2000,                flush, on_context_wait) \
  ONE(cuCtxSynchronize,                     _v2, 13000,               flush, on_context_wait_v2) \
  TWO(cuStreamSynchronize,                  ,    2000,  _ptsz, 7000,  flush, on_stream_wait) \
  TWO(cuStreamQuery,                        ,    2000,  _ptsz, 7000,  flush, on_stream_wait) \
  ONE(cuEventSynchronize,                   ,    2000,                none,  on_event_wait) \
  TWO(cuEventRecord,                        ,    2000,  _ptsz, 7000,  flush, on_ordering) \
  TWO(cuEventRecordWithFlags,               ,    11010, _ptsz, 11010, flush, on_ordering) \
  TWO(cuLaunchHostFunc,                     ,    10000, _ptsz, 10000, flush, on_host_function) \
  TWO(cuLaunchHostFunc,                     _v2, 13010, _ptsz, 13010, flush, on_host_function) \
  TWO(cuStreamAddCallback,                  ,    5000,  _ptsz, 7000,  flush, on_host_function) \
  TWO(cuStreamWriteValue32,                 _v2, 11070, _ptsz, 11070, flush, on_write_value) \
  TWO(cuStreamWriteValue64,                 _v2, 11070, _ptsz, 11070, flush, on_write_value) \
  TWO(cuStreamBatchMemOp,                   _v2, 11070, _ptsz, 11070, flush, on_memory_operations) \
  TWO(cuSignalExternalSemaphoresAsync,      ,    10000, _ptsz, 10000, flush, on_ordering) \
  ONE(cuStreamDestroy,                      _v2, 4000,                flush, on_ordering) \
  ONE(cuEventQuery,                         ,    2000,                none,  on_event_wait) \
  \
  ONE(cuModuleLoad,                         ,    2000,                none,  on_load_file<CUmodule>) \
  ONE(cuModuleLoadData,                     ,    2000,                none,  on_load<CUmodule>) \
  ONE(cuModuleLoadDataEx,                   ,    2010,                none,  on_module_load_data_ex) \
  ONE(cuModuleLoadFatBinary,                ,    2000,                none,  on_load<CUmodule>) \
  ONE(cuModuleUnload,                       ,    2000,                flush, on_unload) \
  ONE(cuModuleGetFunction,                  ,    2000,                none,  on_module_get_function) \
  ONE(cuModuleGetGlobal,                    _v2, 3020,                none,  on_get_variable<CUmodule>) \
  ONE(cuLibraryLoadData,                    ,    12000,               none,  on_library_load_data) \
  ONE(cuLibraryLoadFromFile,                ,    12000,               none,  on_library_load_from_file) \
  ONE(cuLibraryUnload,                      ,    12000,               flush, on_unload) \
  ONE(cuLibraryGetKernel,                   ,    12000,               none,  on_library_get_kernel) \
  ONE(cuLibraryGetModule,                   ,    12000,               none,  on_library_get_module) \
  ONE(cuLibraryGetGlobal,                   ,    12000,               none,  on_get_variable<CUlibrary>) \
  ONE(cuLibraryGetManaged,                  ,    12000,               none,  on_get_variable<CUlibrary>) \
  ONE(cuKernelGetFunction,                  ,    12000,               none,  on_kernel_get_function) \
  ONE(cuTensorMapEncodeTiled,               ,    12000,               none,  on_tensor_map_encode) \
  ONE(cuTensorMapReplaceAddress,            ,    12000,               none,  on_tensor_map_replace_address) \
  ONE(cuLinkCreate,                         _v2, 6050,                none,  on_driver_link_create) \
  ONE(cuLinkAddData,                        _v2, 6050,                none,  on_driver_link_data) \
  ONE(cuLinkAddFile,                        _v2, 6050,                none,  on_driver_link_file) \
  ONE(cuLinkComplete,                       ,    5050,                none,  on_driver_link_complete) \
  \
  TWO(cuLaunchKernel,                       ,    4000,  _ptsz, 7000,  flush, on_launch_kernel) \
  TWO(cuLaunchKernelEx,                     ,    11060, _ptsz, 11060, flush, on_launch_kernel_ex) \
  TWO(cuLaunchCooperativeKernel,            ,    9000,  _ptsz, 9000,  flush, on_launch_cooperative) \
  ONE(cuLaunchCooperativeKernelMultiDevice, ,    9000,                flush, on_launch_multi_device) \
  ONE(cuLaunch,                             ,    2000,                flush, on_legacy_launch) \
  ONE(cuLaunchGrid,                         ,    2000,                flush, on_legacy_launch_grid) \
  ONE(cuLaunchGridAsync,                    ,    2000,                flush, on_legacy_launch_grid_async) \
  \
  ONE(cuMemGetInfo,                         _v2, 3020,                none,  on_memory_query) \
  ONE(cuMemAlloc,                           _v2, 3020,                none,  on_alloc) \
  ONE(cuMemAllocPitch,                      _v2, 3020,                none,  on_alloc_pitch) \
  ONE(cuMemAllocManaged,                    ,    6000,                none,  on_alloc_managed) \
  TWO(cuMemAllocAsync,                      ,    11020, _ptsz, 11020, none,  on_alloc_async) \
  TWO(cuMemAllocFromPoolAsync,              ,    11020, _ptsz, 11020, none,  on_alloc_from_pool) \
  ONE(cuMemAllocHost,                       _v2, 3020,                none,  on_alloc_host) \
  ONE(cuMemHostAlloc,                       ,    2020,                none,  on_host_alloc) \
  ONE(cuMemHostRegister,                    _v2, 6050,                none,  on_host_register) \
  ONE(cuMemCreate,                          ,    10020,               none,  on_create) \
  ONE(cuMemRetainAllocationHandle,          ,    11000,               none,  on_retain_handle) \
  ONE(cuMemRelease,                         ,    10020,               none,  on_release_handle) \
  ONE(cuMemMap,                             ,    10020,               none,  on_map) \
  ONE(cuMemSetAccess,                       ,    10020,               flush, on_set_access) \
  ONE(cuMemUnmap,                           ,    10020,               flush, on_unmap) \
  ONE(cuIpcOpenMemHandle,                   ,    4010,                none,  on_ipc_open) \
  ONE(cuIpcOpenMemHandle,                   _v2, 11000,               none,  on_ipc_open) \
  ONE(cuMemPoolImportPointer,               ,    11020,               none,  on_pool_import) \
  ONE(cuIpcCloseMemHandle,                  ,    4010,                flush, on_free) \
  ONE(cuMemFree,                            _v2, 3020,                flush, on_free) \
  TWO(cuMemFreeAsync,                       ,    11020, _ptsz, 11020, flush, on_free_async) \
  ONE(cuMemFreeHost,                        ,    2000,                flush, on_free_host) \
  ONE(cuMemHostUnregister,                  ,    4000,                flush, on_free_host) \
  \
  TWO(cuMemcpy,                             ,    4000,  _ptds, 7000,  flush, on_copy) \
  TWO(cuMemcpyHtoD,                         _v2, 3020,  _ptds, 7000,  flush, on_upload) \
  TWO(cuMemcpyDtoH,                         _v2, 3020,  _ptds, 7000,  flush, on_download) \
  TWO(cuMemcpyDtoD,                         _v2, 3020,  _ptds, 7000,  flush, on_copy) \
  TWO(cuMemcpyPeer,                         ,    4000,  _ptds, 7000,  flush, on_copy_peer) \
  TWO(cuMemcpy2D,                           _v2, 3020,  _ptds, 7000,  flush, on_copy_2d) \
  TWO(cuMemcpy2DUnaligned,                  _v2, 3020,  _ptds, 7000,  flush, on_copy_2d) \
  TWO(cuMemcpy3D,                           _v2, 3020,  _ptds, 7000,  flush, on_copy_3d<CUDA_MEMCPY3D>) \
  TWO(cuMemcpy3DPeer,                       ,    4000,  _ptds, 7000,  flush, on_copy_3d<CUDA_MEMCPY3D_PEER>) \
  TWO(cuMemcpyAsync,                        ,    4000,  _ptsz, 7000,  flush, on_copy_async) \
  TWO(cuMemcpyHtoDAsync,                    _v2, 3020,  _ptsz, 7000,  flush, on_upload_async) \
  TWO(cuMemcpyDtoHAsync,                    _v2, 3020,  _ptsz, 7000,  flush, on_download_async) \
  TWO(cuMemcpyDtoDAsync,                    _v2, 3020,  _ptsz, 7000,  flush, on_copy_async) \
  TWO(cuMemcpyPeerAsync,                    ,    4000,  _ptsz, 7000,  flush, on_copy_peer_async) \
  TWO(cuMemcpy2DAsync,                      _v2, 3020,  _ptsz, 7000,  flush, on_copy_2d_async) \
  TWO(cuMemcpy3DAsync,                      _v2, 3020,  _ptsz, 7000,  flush, on_copy_3d_async<CUDA_MEMCPY3D>) \
  TWO(cuMemcpy3DPeerAsync,                  ,    4000,  _ptsz, 7000,  flush, on_copy_3d_async<CUDA_MEMCPY3D_PEER>) \
  TWO(cuMemcpyBatchAsync,                   ,    12080, _ptsz, 12080, flush, on_copy_batch) \
  TWO(cuMemcpyBatchAsync,                   _v2, 13000, _ptsz, 13000, flush, on_copy_batch_v2) \
  TWO(cuMemcpy3DBatchAsync,                 ,    12080, _ptsz, 12080, flush, on_copy_3d_batch) \
  TWO(cuMemcpy3DBatchAsync,                 _v2, 13000, _ptsz, 13000, flush, on_copy_3d_batch_v2) \
  TWO(cuMemcpyWithAttributesAsync,          ,    13020, _ptsz, 13020, flush, on_copy_with_attributes) \
  TWO(cuMemcpy3DWithAttributesAsync,        ,    13020, _ptsz, 13020, flush, on_copy_3d_with_attributes) \
  TWO(cuMemsetD8,                           _v2, 3020,  _ptds, 7000,  flush, on_memset<unsigned char>) \
  TWO(cuMemsetD16,                          _v2, 3020,  _ptds, 7000,  flush, on_memset<unsigned short>) \
  TWO(cuMemsetD32,                          _v2, 3020,  _ptds, 7000,  flush, on_memset<unsigned>) \
  TWO(cuMemsetD2D8,                         _v2, 3020,  _ptds, 7000,  flush, on_memset_2d<unsigned char>) \
  TWO(cuMemsetD2D16,                        _v2, 3020,  _ptds, 7000,  flush, on_memset_2d<unsigned short>) \
  TWO(cuMemsetD2D32,                        _v2, 3020,  _ptds, 7000,  flush, on_memset_2d<unsigned>) \
  TWO(cuMemsetD8Async,                      ,    3020,  _ptsz, 7000,  flush, on_memset_async<unsigned char>) \
  TWO(cuMemsetD16Async,                     ,    3020,  _ptsz, 7000,  flush, on_memset_async<unsigned short>) \
  TWO(cuMemsetD32Async,                     ,    3020,  _ptsz, 7000,  flush, on_memset_async<unsigned>) \
  TWO(cuMemsetD2D8Async,                    ,    3020,  _ptsz, 7000,  flush, on_memset_2d_async<unsigned char>) \
  TWO(cuMemsetD2D16Async,                   ,    3020,  _ptsz, 7000,  flush, on_memset_2d_async<unsigned short>) \
  TWO(cuMemsetD2D32Async,                   ,    3020,  _ptsz, 7000,  flush, on_memset_2d_async<unsigned>) \
  \
  TWO(cuStreamBeginCapture,                 ,    10000, _ptsz, 10000, flush, on_begin_capture) \
  TWO(cuStreamBeginCapture,                 _v2, 10010, _ptsz, 10010, flush, on_begin_capture) \
  TWO(cuStreamBeginCaptureToGraph,          ,    12030, _ptsz, 12030, flush, on_begin_capture) \
  TWO(cuStreamEndCapture,                   ,    10000, _ptsz, 10000, flush, on_end_capture) \
  TWO(cuStreamGetCaptureInfo,               _v2, 11030, _ptsz, 11030, none,  on_capture_info) \
  TWO(cuStreamGetCaptureInfo,               _v3, 12030, _ptsz, 12030, none,  on_capture_info_with_edges) \
  TWO(cuStreamUpdateCaptureDependencies,    ,    11030, _ptsz, 11030, flush, on_ordering) \
  TWO(cuStreamUpdateCaptureDependencies,    _v2, 12030, _ptsz, 12030, flush, on_ordering) \
  ONE(cuGraphClone,                         ,    10000,               none,  on_graph_clone) \
  ONE(cuGraphAddChildGraphNode,             ,    10000,               none,  on_add_node) \
  ONE(cuGraphAddKernelNode,                 ,    10000,               none,  on_add_node) \
  ONE(cuGraphAddKernelNode,                 _v2, 12000,               none,  on_add_node) \
  ONE(cuGraphAddMemcpyNode,                 ,    10000,               none,  on_add_node) \
  ONE(cuGraphAddMemsetNode,                 ,    10000,               none,  on_add_node) \
  ONE(cuGraphAddNode,                       ,    12020,               none,  on_add_node) \
  ONE(cuGraphAddNode,                       _v2, 12030,               none,  on_add_node_v2) \
  ONE(cuGraphAddDependencies,               ,    10000,               none,  on_edge_edit<false>) \
  ONE(cuGraphAddDependencies,               _v2, 12030,               none,  on_edge_edit<false>) \
  ONE(cuGraphRemoveDependencies,            ,    10000,               none,  on_edge_edit<true>) \
  ONE(cuGraphRemoveDependencies,            _v2, 12030,               none,  on_edge_edit<true>) \
  ONE(cuGraphGetNodes,                      ,    10000,               none,  on_get_nodes) \
  ONE(cuGraphGetRootNodes,                  ,    10000,               none,  on_get_roots) \
  ONE(cuGraphGetEdges,                      ,    10000,               none,  on_get_edges) \
  ONE(cuGraphGetEdges,                      _v2, 12030,               none,  on_get_edges_v2) \
  ONE(cuGraphNodeGetDependencies,           ,    10000,               none,  on_get_dependencies) \
  ONE(cuGraphNodeGetDependencies,           _v2, 12030,               none,  on_get_dependencies_v2) \
  ONE(cuGraphNodeGetDependentNodes,         ,    10000,               none,  on_get_dependents) \
  ONE(cuGraphNodeGetDependentNodes,         _v2, 12030,               none,  on_get_dependents_v2) \
  ONE(cuGraphKernelNodeGetParams,           ,    10000,               none,  on_node_query) \
  ONE(cuGraphKernelNodeGetParams,           _v2, 12000,               none,  on_node_query) \
  ONE(cuGraphNodeGetParams,                 ,    13020,               none,  on_node_query) \
  ONE(cuGraphKernelNodeSetAttribute,        ,    11000,               none,  on_node_query) \
  ONE(cuGraphKernelNodeSetParams,           ,    10000,               none,  on_node_edit) \
  ONE(cuGraphKernelNodeSetParams,           _v2, 12000,               none,  on_node_edit) \
  ONE(cuGraphMemcpyNodeSetParams,           ,    10000,               none,  on_node_edit) \
  ONE(cuGraphMemsetNodeSetParams,           ,    10000,               none,  on_node_edit) \
  ONE(cuGraphNodeSetParams,                 ,    12020,               none,  on_node_edit) \
  ONE(cuGraphDestroyNode,                   ,    10000,               none,  on_destroy_node) \
  ONE(cuGraphExecKernelNodeSetParams,       ,    10010,               none,  on_executable_edit) \
  ONE(cuGraphExecKernelNodeSetParams,       _v2, 12000,               none,  on_executable_edit) \
  ONE(cuGraphExecMemcpyNodeSetParams,       ,    10020,               none,  on_executable_edit) \
  ONE(cuGraphExecMemsetNodeSetParams,       ,    10020,               none,  on_executable_edit) \
  ONE(cuGraphExecHostNodeSetParams,         ,    10020,               none,  on_executable_edit) \
  ONE(cuGraphExecBatchMemOpNodeSetParams,   ,    11070,               none,  on_executable_edit) \
  ONE(cuGraphExecEventRecordNodeSetEvent,   ,    11010,               none,  on_executable_event<CU_GRAPH_NODE_TYPE_EVENT_RECORD>) \
  ONE(cuGraphExecEventWaitNodeSetEvent,     ,    11010,               none,  on_executable_event<CU_GRAPH_NODE_TYPE_WAIT_EVENT>) \
  ONE(cuGraphExecExternalSemaphoresSignalNodeSetParams, , 11020, none, on_executable_edit) \
  ONE(cuGraphExecExternalSemaphoresWaitNodeSetParams, , 11020, none, on_executable_edit) \
  ONE(cuGraphExecChildGraphNodeSetParams,   ,    11010,               none,  on_executable_child) \
  ONE(cuGraphExecNodeSetParams,             ,    12020,               none,  on_executable_any) \
  ONE(cuGraphNodeSetEnabled,                ,    11060,               none,  on_set_enabled) \
  ONE(cuGraphNodeGetEnabled,                ,    11060,               none,  on_executable_query) \
  ONE(cuGraphInstantiate,                   ,    10000,               none,  on_instantiate) \
  ONE(cuGraphInstantiate,                   _v2, 11000,               none,  on_instantiate) \
  ONE(cuGraphInstantiateWithFlags,          ,    11040,               none,  on_instantiate_with_flags) \
  TWO(cuGraphInstantiateWithParams,         ,    12000, _ptsz, 12000, none,  on_instantiate_with_params) \
  ONE(cuGraphExecUpdate,                    ,    10020,               none,  on_exec_update) \
  ONE(cuGraphExecUpdate,                    _v2, 12000,               none,  on_exec_update_v2) \
  TWO(cuGraphLaunch,                        ,    10000, _ptsz, 10000, flush, on_graph_launch) \
  ONE(cuGraphDestroy,                       ,    10000,               none,  on_graph_destroy) \
  ONE(cuGraphExecDestroy,                   ,    10000,               none,  on_executable_destroy)
// clang-format on

namespace nanwatch {

// cuda.h renames many of these functions with macros, so names are only ever pasted or quoted.
#define DEFINE_ONE(name, suffix, version, order, handler)                                              \
  NANWATCH_DEFINE_HOOK(hook_##name##suffix, #name #suffix, PFN_##name##_v##version, handler, &kDriver, \
                       #name #suffix, #name, version, false, CUPTI_DRIVER_TRACE_CBID_##name##suffix,   \
                       Order::order)
#define DEFINE_TWO(name, suffix, version, twin, twin_version, order, handler)                            \
  NANWATCH_DEFINE_HOOK(hook_##name##suffix, #name #suffix, PFN_##name##_v##version, handler, &kDriver,   \
                       #name #suffix, #name, version, false, CUPTI_DRIVER_TRACE_CBID_##name##suffix,     \
                       Order::order)                                                                     \
  NANWATCH_DEFINE_HOOK(hook_##name##suffix##twin, #name #suffix #twin, PFN_##name##_v##version, handler, \
                       &kDriver, #name #suffix #twin, #name, twin_version, true,                         \
                       CUPTI_DRIVER_TRACE_CBID_##name##suffix##twin, Order::order)
DRIVER_HOOKS(DEFINE_ONE, DEFINE_TWO)

#define LIST_ONE(name, suffix, version, order, handler) &hook_##name##suffix,
#define LIST_TWO(name, suffix, version, twin, twin_version, order, handler) \
  &hook_##name##suffix, &hook_##name##suffix##twin,

std::span<Hook* const> driver_hooks() {
  static constexpr Hook* kAll[] = {DRIVER_HOOKS(LIST_ONE, LIST_TWO)};
  return kAll;
}

}  // namespace nanwatch
