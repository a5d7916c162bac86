// The entry points of CUDA 13.1 and 13.2 that we hook, for a build with the headers of 13.0.
// With newer headers the compiler checks each against NVIDIA's own.
#pragma once

#include <cudaTypedefs.h>
#include <cupti_driver_cbid.h>

// NOLINTBEGIN(readability-identifier-naming)
using PFN_cuLaunchHostFunc_v13010 = CUresult (*)(CUstream, CUhostFn, void*, unsigned);
using PFN_cuGraphNodeGetParams_v13020 = CUresult (*)(CUgraphNode, CUgraphNodeParams*);
using PFN_cuMemcpyWithAttributesAsync_v13020 = CUresult (*)(CUdeviceptr, CUdeviceptr, size_t,
                                                            CUmemcpyAttributes*, CUstream);
using PFN_cuMemcpy3DWithAttributesAsync_v13020 = CUresult (*)(CUDA_MEMCPY3D_BATCH_OP*, unsigned long long,
                                                              CUstream);
// NOLINTEND(readability-identifier-naming)

namespace nanwatch {

// The table of hooks has every form of its calls up to this version, whatever headers it is built with.
inline constexpr int kNewestHookedVersion = 13020;

#if CUDA_VERSION >= 13020
#define NANWATCH_CALLBACK_ID(symbol, id) static_assert(CUPTI_DRIVER_TRACE_CBID_##symbol == (id));
#else
#define NANWATCH_CALLBACK_ID(symbol, id) inline constexpr unsigned CUPTI_DRIVER_TRACE_CBID_##symbol = (id);
#endif
NANWATCH_CALLBACK_ID(cuLaunchHostFunc_v2, 831)
NANWATCH_CALLBACK_ID(cuLaunchHostFunc_v2_ptsz, 832)
NANWATCH_CALLBACK_ID(cuMemcpyWithAttributesAsync, 837)
NANWATCH_CALLBACK_ID(cuMemcpyWithAttributesAsync_ptsz, 838)
NANWATCH_CALLBACK_ID(cuMemcpy3DWithAttributesAsync, 839)
NANWATCH_CALLBACK_ID(cuMemcpy3DWithAttributesAsync_ptsz, 840)
NANWATCH_CALLBACK_ID(cuGraphNodeGetParams, 841)
#undef NANWATCH_CALLBACK_ID

}  // namespace nanwatch
