#include "runtime/dispatch.h"
#include "runtime_api.h"

namespace simgpu::api {

void cudaMalloc(void** pointer, size_t bytes) {
  const DriverCalls& calls = in_context();
  deref(pointer) = nullptr;
  if (bytes > 0) check(calls.MemAlloc(as<CUdeviceptr>(pointer), bytes));
}

void cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  check(in_context().MemAllocPitch(as<CUdeviceptr>(pointer), pitch, width, height, 4));
}

void cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  deref(pitched) = {nullptr, 0, extent.width, extent.height};
  api::cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, extent.height * extent.depth);
}

void cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  check(in_context().MemAllocManaged(as<CUdeviceptr>(pointer), bytes, flags));
}

void cudaFree(void* pointer) {
  const DriverCalls& calls = in_context();
  if (pointer) check(calls.MemFree(address(pointer)));
}

void cudaMallocHost(void** pointer, size_t bytes) {
  api::cudaHostAlloc(pointer, bytes, 0);
}

void cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  check(in_context().MemHostAlloc(pointer, bytes, flags));
}

void cudaFreeHost(void* pointer) {
  check(in_context().MemFreeHost(pointer));
}

void cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  check(in_context().MemHostRegister(pointer, bytes, flags));
}

void cudaHostUnregister(void* pointer) {
  check(in_context().MemHostUnregister(pointer));
}

void cudaHostGetDevicePointer(void** device_pointer, void* pointer, unsigned flags) {
  check(in_context().MemHostGetDevicePointer(as<CUdeviceptr>(device_pointer), pointer, flags));
}

void cudaMemGetInfo(size_t* available, size_t* total) {
  check(in_context().MemGetInfo(available, total));
}

void cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location, unsigned flags,
                          cudaStream_t stream) {
  check(in_context().MemPrefetchAsync(address(pointer), bytes, *as<CUmemLocation>(&location), flags, stream));
}

void cudaPointerGetAttributes(cudaPointerAttributes* result, const void* pointer) {
  unsigned managed = 0;
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* fields[] = {&deref(result).type, &result->device, &result->devicePointer, &result->hostPointer,
                    &managed};
  check(driver().PointerGetAttributes(std::size(attributes), attributes, fields, address(pointer)));
  if (managed) result->type = cudaMemoryTypeManaged;
}

void cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  check(in_context().MemAllocAsync(as<CUdeviceptr>(pointer), bytes, stream));
}

void cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  check(in_context().MemAllocFromPoolAsync(as<CUdeviceptr>(pointer), bytes, pool, stream));
}

void cudaFreeAsync(void* pointer, cudaStream_t stream) {
  check(in_context().MemFreeAsync(address(pointer), stream));
}

void cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  check(driver().DeviceGetDefaultMemPool(pool, device));
}

void cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  check(driver().DeviceGetMemPool(pool, device));
}

void cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  check(driver().MemPoolCreate(pool, as<const CUmemPoolProps>(properties)));
}

void cudaMemPoolDestroy(cudaMemPool_t pool) {
  check(driver().MemPoolDestroy(pool));
}

void cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
  check(driver().MemPoolTrimTo(pool, bytes));
}

void cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  check(driver().MemPoolGetAttribute(pool, static_cast<CUmemPool_attribute>(attribute), value));
}

void cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  check(driver().MemPoolSetAttribute(pool, static_cast<CUmemPool_attribute>(attribute), value));
}

void cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* rights, size_t count) {
  check(driver().MemPoolSetAccess(pool, as<const CUmemAccessDesc>(rights), count));
}

}  // namespace simgpu::api
