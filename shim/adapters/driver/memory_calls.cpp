#include "adapters/driver/memory_calls.h"

#include <map>

#include "adapters/driver/context_calls.h"
#include "base/guarded.h"
#include "engine/failed_allocations.h"
#include "engine/memory.h"
#include "engine/sites.h"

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
std::optional<int> device_of(const Driver& driver, CUdeviceptr address) {
  int device = 0;
  const CUresult status =
      driver.cuPointerGetAttribute_fn(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
  return status == CUDA_SUCCESS ? std::optional(device) : std::nullopt;
}

// If the driver will not tell, it is safer to suppose so.
bool has_multicast(const Driver& driver, int device) {
  int answer = 1;
  driver.cuDeviceGetAttribute_fn(&answer, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, device);
  return answer != 0;
}

// The references that the program holds to each handle from cuMemCreate.
auto& own_handles() {
  static auto* const handles = new Guarded<std::map<CUmemGenericAllocationHandle, int>>;
  return *handles;
}

// A pool takes all the memory that is free, or all that it was told is free, so our scanner must come first.
void reserve_ours(Call& call, CUcontext context = nullptr) {
  call.engine().streams().reserve_scanner(context);
}

void reserve_ours(Call& call, CUstream stream) {
  call.engine().streams().find(call.stream(stream));
}

enum class Target : uint8_t { device, pinned };

// Makes the call, and reports if memory ran out. Returns whether it succeeded.
bool forward_allocation(Call& call, uint64_t bytes, Target target = Target::device) {
  Engine& engine = call.engine();
  if (call.forward()) engine.failed_allocations().on_allocated(bytes);
  if (call.result() == CUDA_ERROR_OUT_OF_MEMORY) {
    const auto device =
        target == Target::device ? std::optional(engine.streams().current_accessor().device) : std::nullopt;
    engine.failed_allocations().on_out_of_memory(call.name_as_called(), bytes, device);
  }
  return call.succeeded();
}

Accessor owner_of(const Call& call, CUstream handle) {
  Streams& streams = call.engine().streams();
  if (call.is_past()) return streams.accessor_of(call.past_context());
  const StreamRef stream = handle ? streams.find(handle) : StreamRef{};
  return stream.is_known() ? stream.accessor() : streams.current_accessor();
}

// After an allocation has succeeded. `stream` is that of a stream-ordered one.
void note_allocation(const Call& call, Range range, Kind kind, CUstream stream = nullptr,
                     std::optional<int> device = std::nullopt) {
  Engine& engine = call.engine();
  Allocation allocation{kind, owner_of(call, stream)};
  if (device) allocation.owner.device = *device;
  engine.memory().add(range, allocation,
                      engine.sites().of_call(call.name_as_called(), allocation.owner.device));
}

void free_at(Call& call, uint64_t address, CUstream stream = nullptr) {
  const std::optional<Memory::Entry> allocation = call.engine().memory().find(address);
  if (allocation && allocation->range.begin == address) forward_free(call, {allocation->range}, stream);
}

}  // namespace

void forward_free(Call& call, const std::vector<Range>& ranges, CUstream stream) {
  Memory& memory = call.engine().memory();
  std::vector<Memory::Entry> retired;
  for (const Range& range : ranges)
    std::ranges::move(memory.retire(range, stream), std::back_inserter(retired));
  if (!call.forward()) memory.restore(retired);
}

void on_memory_query(Call& call, size_t*, size_t*) {
  reserve_ours(call);
}

void on_alloc(Call& call, CUdeviceptr* address, size_t bytes) {
  reserve_ours(call);
  if (forward_allocation(call, bytes)) note_allocation(call, range_at(*address, bytes), Kind::device);
}

void on_alloc_pitch(Call& call, CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned) {
  reserve_ours(call);
  if (forward_allocation(call, width * height))
    note_allocation(call, range_at(*address, *pitch * height), Kind::device);
}

void on_alloc_managed(Call& call, CUdeviceptr* address, size_t bytes, unsigned) {
  if (forward_allocation(call, bytes)) note_allocation(call, range_at(*address, bytes), Kind::managed);
}

void on_alloc_async(Call& call, CUdeviceptr* address, size_t bytes, CUstream stream) {
  reserve_ours(call, stream);
  if (forward_allocation(call, bytes))
    note_allocation(call, range_at(*address, bytes), Kind::pooled, call.stream(stream));
}

void on_alloc_from_pool(Call& call, CUdeviceptr* address, size_t bytes, CUmemoryPool, CUstream stream) {
  reserve_ours(call, stream);
  if (!forward_allocation(call, bytes)) return;
  note_allocation(call, range_at(*address, bytes), Kind::pooled, call.stream(stream),
                  device_of(call.engine().driver(), *address));
}

void on_alloc_host(Call& call, void** address, size_t bytes) {
  if (forward_allocation(call, bytes, Target::pinned))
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
  if (!call.forward()) return;
  if (call.engine().driver().cuMemGetAddressRange_fn(&base, &bytes, *address) != CUDA_SUCCESS) return;
  note_allocation(call, {*address, base + bytes}, Kind::imported);
}

void on_pool_import(Call& call, CUdeviceptr* address, CUmemoryPool, CUmemPoolPtrExportData*) {
  on_ipc_open(call, address, {}, 0);
}

void on_create(Call& call, CUmemGenericAllocationHandle* handle, size_t bytes,
               const CUmemAllocationProp* properties, unsigned long long) {
  const bool is_on_host = properties && properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
  // The call names its device, which need not be the current one.
  if (properties && !is_on_host) reserve_ours(call, primary_context(properties->location.id));
  if (!forward_allocation(call, bytes, is_on_host ? Target::pinned : Target::device)) return;
  (*own_handles().lock())[*handle] = 1;
}

void on_retain_handle(Call& call, CUmemGenericAllocationHandle* handle, void* address) {
  if (!call.forward()) return;
  const std::optional<Memory::Entry> mapping =
      call.engine().memory().find(reinterpret_cast<uintptr_t>(address));
  if (mapping && mapping->payload.kind == Kind::mapped) ++(*own_handles().lock())[*handle];
}

// Before the real call: once that returns, the same handle can stand for a multicast object.
void on_release_handle(Call&, CUmemGenericAllocationHandle handle) {
  const auto handles = own_handles().lock();
  const auto own = handles->find(handle);
  if (own != handles->end() && --own->second == 0) handles->erase(own);
}

void on_map(Call& call, CUdeviceptr address, size_t bytes, size_t, CUmemGenericAllocationHandle handle,
            unsigned long long) {
  const Kind kind = own_handles().lock()->contains(handle) ? Kind::mapped : Kind::foreign;
  if (call.forward()) note_allocation(call, range_at(address, bytes), kind);
}

void on_set_access(Call& call, CUdeviceptr address, size_t bytes, const CUmemAccessDesc* rights,
                   size_t count) {
  if (!rights) return;
  const auto is_withdrawn = [](const CUmemAccessDesc& right) {
    return right.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
  };
  if (std::any_of(rights, rights + count, is_withdrawn))
    call.engine().memory().end_scans_of(range_at(address, bytes));
  if (!call.forward()) return;

  for (const CUmemAccessDesc& right : std::span(rights, count)) {
    if (right.location.type != CU_MEM_LOCATION_TYPE_DEVICE) continue;
    const int device = right.location.id;
    const bool multicast = has_multicast(call.engine().driver(), device);
    call.engine().memory().set_access(range_at(address, bytes), device, !is_withdrawn(right), multicast);
  }
}

void on_unmap(Call& call, CUdeviceptr address, size_t bytes) {
  forward_free(call, {range_at(address, bytes)});
}

void on_free(Call& call, CUdeviceptr address) {
  free_at(call, address);
}

void on_free_async(Call& call, CUdeviceptr address, CUstream stream) {
  free_at(call, address, call.stream(stream));
}

void on_free_host(Call& call, void* address) {
  free_at(call, reinterpret_cast<uintptr_t>(address));
}

}  // namespace nanwatch
