#include "hooks/memory_calls.h"

#include <map>

#include "hooks/context_calls.h"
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

bool has_multicast(Call& call, int device) {
  int answer = 1;
  if (!call.is_only_observed)
    call.session.driver().cuDeviceGetAttribute_fn(&answer, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, device);
  return answer != 0;
}

// The references that the program holds to each handle from cuMemCreate. The session's mutex guards it.
std::map<CUmemGenericAllocationHandle, int>& own_handles() {
  static auto* const handles = new std::map<CUmemGenericAllocationHandle, int>;
  return *handles;
}

// A pool takes all the memory that is free, or all that it was told is free, so we must come first.
void reserve_ours(Call& call, CUcontext context = nullptr) {
  if (!call.is_only_observed) reserve_scanner(call.session, context);
}

void reserve_ours(Call& call, CUstream stream) {
  if (!call.is_only_observed) queue_for(call.session, call.stream(stream));
}

}  // namespace

void on_memory_query(Call& call, size_t*, size_t*) {
  reserve_ours(call);
}

void on_alloc(Call& call, CUdeviceptr* address, size_t bytes) {
  reserve_ours(call);
  if (watch_allocation(call, bytes)) note_allocation(call, range_at(*address, bytes), Kind::device);
}

void on_alloc_pitch(Call& call, CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned) {
  reserve_ours(call);
  if (watch_allocation(call, width * height))
    note_allocation(call, range_at(*address, *pitch * height), Kind::device);
}

void on_alloc_managed(Call& call, CUdeviceptr* address, size_t bytes, unsigned) {
  if (watch_allocation(call, bytes)) note_allocation(call, range_at(*address, bytes), Kind::managed);
}

void on_alloc_async(Call& call, CUdeviceptr* address, size_t bytes, CUstream stream) {
  reserve_ours(call, stream);
  if (watch_allocation(call, bytes))
    note_allocation(call, range_at(*address, bytes), Kind::pooled, call.stream(stream));
}

void on_alloc_from_pool(Call& call, CUdeviceptr* address, size_t bytes, CUmemoryPool, CUstream stream) {
  reserve_ours(call, stream);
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

void on_create(Call& call, CUmemGenericAllocationHandle* handle, size_t bytes,
               const CUmemAllocationProp* properties, unsigned long long) {
  const bool is_on_host = properties && properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
  // The call names its device, which need not be the current one.
  if (properties && !is_on_host) reserve_ours(call, primary_context(call.session, properties->location.id));
  if (!watch_allocation(call, bytes, is_on_host ? Memory::pinned : Memory::device)) return;
  const std::lock_guard lock(call.session.mutex);
  own_handles()[*handle] = 1;
}

void on_retain_handle(Call& call, CUmemGenericAllocationHandle* handle, void* address) {
  if (!call.succeeds()) return;
  const std::lock_guard lock(call.session.mutex);
  const auto* const mapping = call.session.allocations.find(reinterpret_cast<uintptr_t>(address));
  if (mapping && mapping->payload.kind == Kind::mapped) ++own_handles()[*handle];
}

// Before the real call: once that returns, the same handle can stand for a multicast object.
void on_release_handle(Call& call, CUmemGenericAllocationHandle handle) {
  const std::lock_guard lock(call.session.mutex);
  const auto own = own_handles().find(handle);
  if (own != own_handles().end() && --own->second == 0) own_handles().erase(own);
}

void on_map(Call& call, CUdeviceptr address, size_t bytes, size_t, CUmemGenericAllocationHandle handle,
            unsigned long long) {
  std::unique_lock lock(call.session.mutex);
  const Kind kind = own_handles().contains(handle) ? Kind::mapped : Kind::foreign;
  lock.unlock();
  if (call.succeeds()) note_allocation(call, range_at(address, bytes), kind);
}

void on_set_access(Call& call, CUdeviceptr address, size_t bytes, const CUmemAccessDesc* rights,
                   size_t count) {
  if (!rights) return;
  const auto is_withdrawn = [](const CUmemAccessDesc& right) {
    return right.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
  };
  if (std::any_of(rights, rights + count, is_withdrawn)) end_scans_of(call, range_at(address, bytes));
  if (!call.succeeds()) return;

  for (const CUmemAccessDesc& right : std::span(rights, count)) {
    if (right.location.type != CU_MEM_LOCATION_TYPE_DEVICE) continue;
    const int device = right.location.id;
    const bool multicast = has_multicast(call, device);
    const std::lock_guard lock(call.session.mutex);
    call.session.allocations.set_access(range_at(address, bytes), device, !is_withdrawn(right), multicast);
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
