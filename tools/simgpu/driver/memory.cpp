// Plain, managed and page-locked memory, and what a pointer says about itself.
#include <algorithm>

#include "driver/capture.h"
#include "driver/copy.h"
#include "driver/settings.h"
#include "driver_api.h"

namespace simgpu {
namespace {

using Kind = Allocation::Kind;

constexpr size_t kPitchAlignment = 512;

uint64_t allocate_now(Kind kind, size_t bytes) {
  const std::shared_ptr<Context> context = current_context();
  require_valid(bytes > 0);
  require_safe_during_capture();
  return allocate(kind, bytes, *context);
}

void free_now(uint64_t address, std::initializer_list<Kind> kinds,
              CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  const std::shared_ptr<Context> current = current_context();
  require_safe_during_capture();
  const Allocation* allocation = find_allocation(address);
  require(allocation && allocation->begin == address && std::ranges::count(kinds, allocation->kind) > 0,
          otherwise);
  // Pool memory has no owner, and freeing it waits for nothing.
  if (const std::shared_ptr<Context> owner = Handles<Context>::find(allocation->owner)) {
    if (owner != current && allocation->host_can_access()) current->finish_work();
    owner->finish_work();
  }
  wait_for_running_work();
  release(address);
  current->require_usable();
}

// Pass a default Allocation for an address that CUDA does not know.
void write_attribute(CUpointer_attribute attribute, const Allocation& allocation, uint64_t address,
                     void* result) {
  const bool known = allocation.bytes > 0;
  const auto write = [&]<typename T>(T value) { deref(static_cast<T*>(result)) = value; };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return write(allocation.owner);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!known) return write(0u);
      return write(allocation.is_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return write(known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return write(allocation.host_can_access() ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return write(allocation.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return write(unsigned{allocation.kind == Kind::managed});
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return write(known ? allocation.device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return write(allocation.begin);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return write(allocation.bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return write(unsigned{known});
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      return write(allocation.is_shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
                                           : CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: {
      const uint32_t device = device_bit(current_context()->device);
      return write(allocation.writers & device   ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE
                   : allocation.readers & device ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                                                 : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
    }
    default:
      fail(refuse("this pointer attribute", CUDA_ERROR_NOT_SUPPORTED));
  }
}

}  // namespace

namespace api {

void cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  deref(address) = allocate_now(Kind::device, bytes);
}

void cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                        unsigned element_bytes) {
  require_valid(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
  deref(pitch) = (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
  require(height == 0 || *pitch <= SIZE_MAX / height, CUDA_ERROR_OUT_OF_MEMORY);
  api::cuMemAlloc_v2(address, *pitch * height);
}

void cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  require_valid(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
  deref(address) = allocate_now(Kind::managed, bytes);
}

void cuMemFree_v2(CUdeviceptr address) {
  if (address != 0) free_now(address, {Kind::device, Kind::managed, Kind::pooled});
}

// Managed memory has only one home here, so there is nothing to move.
void cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation, unsigned, CUstream stream) {
  get_stream(stream);
  require_valid(is_allocated(address, bytes) && find_allocation(address)->kind == Kind::managed);
}

void cuMemHostAlloc(void** address, size_t bytes, unsigned) {
  deref(address) = bytes == 0 ? nullptr : reinterpret_cast<void*>(allocate_now(Kind::pinned, bytes));
}

void cuMemAllocHost_v2(void** address, size_t bytes) {
  api::cuMemHostAlloc(address, bytes, 0);
}

void cuMemFreeHost(void* address) {
  if (address) free_now(reinterpret_cast<uint64_t>(address), {Kind::pinned});
}

void cuMemHostRegister_v2(void* address, size_t bytes, unsigned flags) {
  const std::shared_ptr<Context> context = current_context();
  const auto begin = reinterpret_cast<uint64_t>(address);
  require_valid(address && bytes > 0);
  require_safe_during_capture();
  require(!overlaps_allocation(begin, bytes), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  const uint32_t writers = flags & CU_MEMHOSTREGISTER_READ_ONLY ? 0 : kEveryDevice;
  add_allocation({begin, bytes, Kind::registered, context->device, context.get(), kEveryDevice, writers});
}

void cuMemHostUnregister(void* address) {
  free_now(reinterpret_cast<uint64_t>(address), {Kind::registered}, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

void cuMemHostGetDevicePointer_v2(CUdeviceptr* device_address, void* address, unsigned flags) {
  current_context();
  const Allocation* allocation = find_allocation(reinterpret_cast<uint64_t>(address));
  require_valid(allocation && allocation->is_host() && flags == 0);
  deref(device_address) = reinterpret_cast<CUdeviceptr>(address);
}

void cuMemGetInfo_v2(size_t* available, size_t* total) {
  set_optional(available, free_bytes(current_context()->device));
  set_optional(total, settings().memory_bytes);
}

void cuMemGetAddressRange_v2(CUdeviceptr* begin, size_t* bytes, CUdeviceptr address) {
  current_context();
  const Allocation* allocation = find_allocation(address);
  require(allocation != nullptr, CUDA_ERROR_NOT_FOUND);
  set_optional(begin, allocation->begin);
  set_optional(bytes, allocation->bytes);
}

void cuPointerGetAttribute(void* result, CUpointer_attribute attribute, CUdeviceptr address) {
  const Allocation& allocation = deref(find_allocation(address));
  require_valid(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation.host_can_access());
  write_attribute(attribute, allocation, address, result);
}

void cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** results,
                            CUdeviceptr address) {
  require_valid(attributes && results);
  const Allocation* allocation = find_allocation(address);
  for (unsigned i = 0; i < count; ++i) {
    write_attribute(attributes[i], allocation ? *allocation : Allocation{}, address, results[i]);
  }
}

}  // namespace api
}  // namespace simgpu
