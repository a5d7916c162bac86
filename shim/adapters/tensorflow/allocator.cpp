// TensorFlow takes most of the GPU's memory as one pool. Told of its blocks, the engine never scans it whole.
#include <set>
#include <unordered_map>

#include "adapters/tensorflow/adapter.h"
#include "adapters/tensorflow/table.h"
#include "adapters/tensorflow/tape.h"
#include "adapters/tensorflow/training.h"
#include "adapters/tensorflow/watching.h"
#include "engine/failed_allocations.h"
#include "engine/memory.h"

#define ALLOCATE "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE"
#define DEALLOCATE "_ZN3tsl12BFCAllocator13DeallocateRawEPv"

namespace nanwatch::tensorflow {

// The start of tsl::AllocationAttributes.
struct AllocationAttributes {
  bool retries_on_failure;  // false for a workspace that the caller can do without
};

namespace {

struct Pool {
  int device = 0;
  std::set<uint64_t> regions;                    // where each of the driver's allocations begins
  std::unordered_map<uint64_t, uint64_t> sizes;  // of its blocks, by address
};

Guarded<std::unordered_map<const void*, Pool>>& pools() {
  return table<std::unordered_map<const void*, Pool>>();
}

// The same class manages host memory, and serves other frameworks. Blocks need nothing else of TensorFlow's,
// so they are followed in an unknown version too.
Engine* engine_for(const void* allocator) {
  Engine* const engine = running_engine();
  return engine && engine->config().devices.gpu && class_name_has(allocator, "GPUBFCAllocator") ? engine
                                                                                                : nullptr;
}

AllocSite asker() {
  if (const Operator* running = running_operator())
    return {line_of(running->caller()), running->kernel().type};
  return {own_call() ? own_call()->caller.stack : 0, "TensorFlow"};
}

void note_block(Engine& engine, const void* allocator, Range block) {
  const std::optional<Memory::Entry> region = engine.memory().find(block.begin);
  if (!region) return;
  engine.failed_allocations().on_block_found(block.bytes());
  engine.memory().add_block(block, asker(), std::nullopt);
  const auto all = pools().lock();
  Pool& pool = (*all)[allocator];
  pool.device = region->payload.owner.device;
  pool.regions.insert(region->range.begin);
  pool.sizes[block.begin] = block.bytes();
}

void note_exhaustion(Engine& engine, const void* allocator, uint64_t bytes) {
  Pool pool = (*pools().lock())[allocator];
  const Operator* const running = running_operator();
  if (pool.regions.empty() && running && !running->arguments().is_on_cpu())
    pool.device = stream_of(engine, running->arguments()).device();
  Shortage::Cache cache{0, 0, "TensorFlow", "Try TF_GPU_ALLOCATOR=cuda_malloc_async.",
                        "See the memory_limit of tf.config.LogicalDeviceConfiguration."};
  for (const auto& [address, size] : pool.sizes) cache.allocated += size;
  for (const uint64_t address : pool.regions) {
    if (const auto region = engine.memory().find(address)) cache.reserved += region->range.bytes();
  }
  engine.failed_allocations().on_cache_exhausted(pool.device, bytes, cache);
}

void forget_block(Engine& engine, const void* allocator, uint64_t address) {
  const auto block = (*pools().lock())[allocator].sizes.extract(address);
  if (block) engine.memory().remove_block({address, address + block.mapped()});
}

}  // namespace

[[gnu::visibility("default")]] void* allocate(void* allocator, size_t alignment, size_t bytes,
                                              const AllocationAttributes* attributes) asm(ALLOCATE);
[[gnu::visibility("default")]] void deallocate(void* allocator, void* block) asm(DEALLOCATE);

void* allocate(void* allocator, size_t alignment, size_t bytes, const AllocationAttributes* attributes) {
  const bool is_followed = bytes > 0 && engine_for(allocator);
  is_allocating = is_followed;
  void* const block = NANWATCH_TF_REAL(allocate, ALLOCATE)(allocator, alignment, bytes, attributes);
  is_allocating = false;
  with_engine(is_followed ? running_engine() : nullptr, [&](Engine& engine) {
    const auto address = reinterpret_cast<uintptr_t>(block);
    if (block) {
      note_block(engine, allocator, {address, address + bytes});
    } else if (attributes->retries_on_failure) {
      note_exhaustion(engine, allocator, bytes);
    }
  });
  return block;
}

void deallocate(void* allocator, void* block) {
  with_engine(engine_for(allocator),
              [&](Engine& engine) { forget_block(engine, allocator, reinterpret_cast<uintptr_t>(block)); });
  NANWATCH_TF_REAL(deallocate, DEALLOCATE)(allocator, block);
}

}  // namespace nanwatch::tensorflow
