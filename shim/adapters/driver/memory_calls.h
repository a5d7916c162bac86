// From the driver's allocation calls to plain ranges.
#pragma once

#include "adapters/call.h"

namespace nanwatch {

// Makes a call that frees these ranges. `stream` is that of a stream-ordered free.
void forward_free(Call& call, const std::vector<Range>& ranges, CUstream stream = nullptr);

void on_memory_query(Call& call, size_t* free, size_t* total);
void on_alloc(Call& call, CUdeviceptr* address, size_t bytes);
void on_alloc_pitch(Call& call, CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                    unsigned element_bytes);
void on_alloc_managed(Call& call, CUdeviceptr* address, size_t bytes, unsigned flags);
void on_alloc_async(Call& call, CUdeviceptr* address, size_t bytes, CUstream stream);
void on_alloc_from_pool(Call& call, CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream);
void on_alloc_host(Call& call, void** address, size_t bytes);
void on_host_alloc(Call& call, void** address, size_t bytes, unsigned flags);
void on_host_register(Call& call, void* address, size_t bytes, unsigned flags);
void on_ipc_open(Call& call, CUdeviceptr* address, CUipcMemHandle handle, unsigned flags);
void on_pool_import(Call& call, CUdeviceptr* address, CUmemoryPool pool, CUmemPoolPtrExportData* data);

void on_create(Call& call, CUmemGenericAllocationHandle* handle, size_t bytes,
               const CUmemAllocationProp* properties, unsigned long long flags);
void on_retain_handle(Call& call, CUmemGenericAllocationHandle* handle, void* address);
void on_release_handle(Call& call, CUmemGenericAllocationHandle handle);
void on_map(Call& call, CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
            unsigned long long flags);
void on_set_access(Call& call, CUdeviceptr address, size_t bytes, const CUmemAccessDesc* rights,
                   size_t count);
void on_unmap(Call& call, CUdeviceptr address, size_t bytes);

void on_free(Call& call, CUdeviceptr address);
void on_free_async(Call& call, CUdeviceptr address, CUstream stream);
void on_free_host(Call& call, void* address);

}  // namespace nanwatch
