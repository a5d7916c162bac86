// MindSpore's pool asks the driver how much is free, and gives up without a call that could fail. 2.x exports
// it.
#include "adapters/mindspore/release.h"
#include "adapters/mindspore/virtual_methods.h"
#include "engine/failed_allocations.h"
#include "process/running.h"

#define ALLOCATE_2_0 "_ZN9mindspore6device21DynamicMemPoolBestFit14AllocTensorMemEmb"
// The GPU's pool is called through its virtual base, and so by this thunk.
#define ALLOCATE_2_10 "_ZTv0_n48_N9mindspore6device21DynamicMemPoolBestFit14AllocTensorMemEmbbj"

namespace nanwatch::mindspore {
namespace {

void note_allocation(const void* pool, size_t bytes, const void* block) {
  with_engine(bytes > 0 ? watching_engine() : nullptr, [&](Engine& engine) {
    if (!class_of(pool).ends_with("GPUMemoryAllocatorE") || !engine.config().devices.gpu) return;
    if (block) return engine.failed_allocations().on_block_found(bytes);
    Shortage::Cache cache{.framework = "MindSpore",
                          .against_fragmentation = "Try a larger mempool_block_size in set_context().",
                          .against_its_limit = "See max_device_memory in set_context()."};
    if (api()->bytes_reserved) {
      cache.allocated = api()->bytes_allocated(pool);
      cache.reserved = api()->bytes_reserved(pool);
    }
    const int device = engine.streams().find(CU_STREAM_LEGACY).device();
    engine.failed_allocations().on_cache_exhausted(device, bytes, cache);
  });
}

}  // namespace

[[gnu::visibility("default")]] void* allocate_2_0(void* pool, size_t bytes,
                                                  bool is_lasting) asm(ALLOCATE_2_0);
[[gnu::visibility("default")]] void* allocate_2_10(void* base, size_t bytes, bool is_lasting, bool recycles,
                                                   uint32_t stream) asm(ALLOCATE_2_10);

void* allocate_2_0(void* pool, size_t bytes, bool is_lasting) {
  auto* const real = real_function<decltype(allocate_2_0)>(ALLOCATE_2_0, __builtin_return_address(0));
  void* const block = real(pool, bytes, is_lasting);
  note_allocation(pool, bytes, block);
  return block;
}

void* allocate_2_10(void* base, size_t bytes, bool is_lasting, bool recycles, uint32_t stream) {
  auto* const real = real_function<decltype(allocate_2_10)>(ALLOCATE_2_10, __builtin_return_address(0));
  void* const block = real(base, bytes, is_lasting, recycles, stream);
  // As the thunk's name says, the way from the base to the pool lies 48 bytes before its vtable.
  const ptrdiff_t to_pool = (*static_cast<const ptrdiff_t* const*>(base))[-6];
  note_allocation(static_cast<const char*>(base) + to_pool, bytes, block);
  return block;
}

}  // namespace nanwatch::mindspore
