#include "hooks/memory_calls.h"

#include "watch/failed_allocations.h"
#include "watch/lifetimes.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

using Kind = Allocation::Kind;

Range range_at(uint64_t address, size_t bytes) {
  return {address, address + bytes};
}

Range range_at(const void* address, size_t bytes) {
  return range_at(reinterpret_cast<uintptr_t>(address), bytes);
}

// A pool may belong to another device than the stream does.
std::optional<int> device_of(Call& call, CUdeviceptr address) {
  int device = 0;
  const auto ask = call.session.driver().cuPointerGetAttribute_fn;
  if (call.is_only_observed || ask(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) != CUDA_SUCCESS)
    return std::nullopt;
  return device;
}

}  // namespace

void on_alloc(Call& call, CUdeviceptr* address, size_t bytes) {
  if (watch_allocation(call, bytes)) note_allocation(call, range_at(*address, bytes), Kind::device);
}

void on_alloc_pitch(Call& call, CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned) {
  if (watch_allocation(call, width * height))
    note_allocation(call, range_at(*address, *pitch * height), Kind::device);
}

void on_alloc_managed(Call& call, CUdeviceptr* address, size_t bytes, unsigned) {
  if (watch_allocation(call, bytes)) note_allocation(call, range_at(*address, bytes), Kind::managed);
}

void on_alloc_async(Call& call, CUdeviceptr* address, size_t bytes, CUstream stream) {
  if (watch_allocation(call, bytes))
    note_allocation(call, range_at(*address, bytes), Kind::pooled, call.stream(stream));
}

void on_alloc_from_pool(Call& call, CUdeviceptr* address, size_t bytes, CUmemoryPool, CUstream stream) {
  if (!watch_allocation(call, bytes)) return;
  note_allocation(call, range_at(*address, bytes), Kind::pooled, call.stream(stream),
                  device_of(call, *address));
}

void on_alloc_host(Call& call, void** address, size_t bytes) {
  if (watch_allocation(call, bytes, Memory::pinned))
    note_allocation(call, range_at(*address, bytes), Kind::pinned);
}

void on_host_alloc(Call& call, void** address, size_t bytes, unsigned) {
  on_alloc_host(call, address, bytes);
}

void on_host_register(Call& call, void* address, size_t bytes, unsigned) {
  on_alloc_host(call, &address, bytes);
}

void on_ipc_open(Call& call, CUdeviceptr* address, CUipcMemHandle, unsigned) {
  CUdeviceptr base = 0;
  size_t bytes = 0;
  if (call.is_only_observed || !call.succeeds()) return;
  if (call.session.driver().cuMemGetAddressRange_fn(&base, &bytes, *address) != CUDA_SUCCESS) return;
  note_allocation(call, {*address, base + bytes}, Kind::imported);
}

void on_pool_import(Call& call, CUdeviceptr* address, CUmemoryPool, CUmemPoolPtrExportData*) {
  on_ipc_open(call, address, {}, 0);
}

void on_create(Call& call, CUmemGenericAllocationHandle*, size_t bytes, const CUmemAllocationProp* properties,
               unsigned long long) {
  const bool is_on_host = properties && properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
  watch_allocation(call, bytes, is_on_host ? Memory::pinned : Memory::device);
}

void on_map(Call& call, CUdeviceptr address, size_t bytes, size_t, CUmemGenericAllocationHandle,
            unsigned long long) {
  if (call.succeeds()) note_allocation(call, range_at(address, bytes), Kind::mapped);
}

void on_set_access(Call& call, CUdeviceptr address, size_t bytes, const CUmemAccessDesc* rights,
                   size_t count) {
  if (!rights) return;
  const auto is_withdrawn = [](const CUmemAccessDesc& right) {
    return right.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
  };
  if (std::any_of(rights, rights + count, is_withdrawn)) end_scans_of(call, range_at(address, bytes));
  if (!call.succeeds()) return;

  const std::lock_guard lock(call.session.mutex);
  for (const CUmemAccessDesc& right : std::span(rights, count)) {
    if (right.location.type != CU_MEM_LOCATION_TYPE_DEVICE) continue;
    call.session.allocations.set_access(range_at(address, bytes), right.location.id, !is_withdrawn(right));
  }
}

void on_unmap(Call& call, CUdeviceptr address, size_t bytes) {
  watch_unmap(call, range_at(address, bytes));
}

void on_free(Call& call, CUdeviceptr address) {
  watch_free(call, address);
}

void on_free_async(Call& call, CUdeviceptr address, CUstream stream) {
  watch_free(call, address, call.stream(stream));
}

void on_free_host(Call& call, void* address) {
  watch_free(call, reinterpret_cast<uintptr_t>(address));
}

}  // namespace nanwatch
