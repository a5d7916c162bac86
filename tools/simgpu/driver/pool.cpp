// Stream-ordered allocation. Pools keep nothing in reserve: a free releases its memory when its turn comes.
#include "driver/stream.h"
#include "driver_api.h"

namespace simgpu {
namespace {

struct Pool {
  CUdevice device = 0;
  uint32_t accessors = 0;
  std::map<CUmemPool_attribute, uint64_t> attributes;
};

struct Pools {
  std::map<CUdevice, CUmemoryPool> defaults;
  std::map<uint64_t, std::shared_ptr<Pool>> sources;  // of the allocations that no free has named yet
};

CUmemoryPool make_pool(CUdevice device) {
  require_device(device);
  return Handles<Pool>::add<CUmemoryPool>(std::make_shared<Pool>(Pool{device, device_bit(device)}));
}

CUmemoryPool default_pool(CUdevice device) {
  CUmemoryPool& pool = leaked<Pools>().defaults[device];
  if (!pool) pool = make_pool(device);
  return pool;
}

std::shared_ptr<Pool> get_pool(CUmemoryPool handle) {
  return Handles<Pool>::get(handle, CUDA_ERROR_INVALID_VALUE);
}

template <typename Visit>
void for_each_allocation(const Pool& pool, Visit visit) {
  for (const auto& [address, source] : leaked<Pools>().sources) {
    Allocation* allocation = find_allocation(address);
    if (source.get() == &pool && allocation && allocation->kind == Allocation::Kind::pooled)
      visit(*allocation);
  }
}

bool is_flag(CUmemPool_attribute attribute) {
  return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}
bool is_usage(CUmemPool_attribute attribute) {
  return attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}

}  // namespace

namespace api {

void cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  deref(pool) = default_pool(device);
}
void cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  deref(pool) = default_pool(device);
}

void cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  require(deref(properties).location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED);
  deref(pool) = make_pool(properties->location.id);
}

void cuMemPoolDestroy(CUmemoryPool pool) {
  require_valid(pool != default_pool(get_pool(pool)->device));
  Handles<Pool>::remove(pool);
}

void cuMemPoolTrimTo(CUmemoryPool pool, size_t) {
  get_pool(pool);
}

void cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  get_pool(pool)->attributes[attribute] =
      is_flag(attribute) ? deref(static_cast<int*>(value)) : deref(static_cast<uint64_t*>(value));
}

void cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  Pool& pool = *get_pool(handle);
  uint64_t number = pool.attributes[attribute];
  if (is_usage(attribute)) {
    uint64_t used = 0;
    for_each_allocation(pool, [&](const Allocation& allocation) { used += allocation.bytes; });
    number = std::max(number, used);
  }
  if (is_flag(attribute)) {
    deref(static_cast<int*>(value)) = static_cast<int>(number);
  } else {
    deref(static_cast<uint64_t*>(value)) = number;
  }
}

void cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* rights, size_t count) {
  Pool& pool = *get_pool(handle);
  for (const CUmemAccessDesc& right : std::span(rights, count)) {
    require_device(right.location.id);
    pool.accessors &= ~device_bit(right.location.id);
    if (right.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) pool.accessors |= device_bit(right.location.id);
  }
  for_each_allocation(
      pool, [&](Allocation& allocation) { allocation.readers = allocation.writers = pool.accessors; });
}

void cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool handle,
                             CUstream stream_handle) {
  const std::shared_ptr<Pool> pool = get_pool(handle);
  const std::shared_ptr<Stream> stream = get_stream(stream_handle);
  require(pool->device == stream->context->device, CUDA_ERROR_NOT_SUPPORTED);
  deref(address) = 0;
  if (bytes == 0) return;
  stream->submit({CU_GRAPH_NODE_TYPE_MEM_ALLOC});
  // Frees that are still queued would make room.
  if (bytes > free_bytes(pool->device) && !stream->capture) stream->context->finish_work();
  *address = allocate(Allocation::Kind::pooled, bytes, *stream->context);
  Allocation& allocation = *find_allocation(*address);
  allocation.readers = allocation.writers = pool->accessors;
  leaked<Pools>().sources[*address] = pool;
}

void cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  api::cuMemAllocFromPoolAsync(address, bytes, default_pool(get_stream(stream)->context->device), stream);
}

void cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  const std::shared_ptr<Stream> stream = get_stream(handle);
  if (address == 0) return;
  const Allocation& allocation = deref(find_allocation(address));
  require_valid(allocation.begin == address);
  require_valid(leaked<Pools>().sources.erase(address) > 0 || allocation.kind == Allocation::Kind::device);
  // A graph uses the same address on every launch, so its memory stays.
  if (stream->capture) return stream->submit({CU_GRAPH_NODE_TYPE_MEM_FREE});
  const auto run = [address] {
    const std::lock_guard lock(driver_mutex());
    release(address);
    return CUDA_SUCCESS;
  };
  stream->submit({CU_GRAPH_NODE_TYPE_MEM_FREE, {run}});
}

}  // namespace api
}  // namespace simgpu
