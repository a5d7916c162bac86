// Paddle's blocks, and its copies on the CPU. Those on a GPU reach the driver.
#include "adapters/paddle/operator_run.h"
#include "engine/failed_allocations.h"
#include "engine/memory.h"
#include "engine/transfers.h"

namespace nanwatch::paddle {
namespace {

Range range_of(const Allocation* block) {
  return {block->address, block->address + block->bytes};
}

void note_new_block(Engine& engine, const Allocation* block) {
  if (!engine.config().devices.gpu || range_of(block).empty() || place_of(block).kind != Place::Kind::gpu)
    return;
  WorkSite asker;
  Thread::current().annotate(asker);
  engine.failed_allocations().on_block_found(block->bytes);
  engine.memory().add_block(range_of(block), {asker.stack ? asker.stack : asker.forward_stack, "Paddle"},
                            std::nullopt);
}

// Or a NaN that NumPy puts there next would be taken for the one that was there before.
void forget_block(Engine& engine, const Allocation* block) {
  if (range_of(block).empty()) return;
  set_use_of_block(block->address, BlockUse::other);
  const Place::Kind place = place_of(block).kind;
  if (place == Place::Kind::gpu && engine.config().devices.gpu) engine.memory().remove_block(range_of(block));
  if (place == Place::Kind::cpu && engine.config().devices.cpu)
    engine.memory().remove_host_block(range_of(block));
}

void follow_copy(Place to_place, uint64_t to, Place from_place, uint64_t from, size_t bytes) {
  if (to_place.kind != Place::Kind::cpu || from_place.kind != Place::Kind::cpu || bytes == 0) return;
  with_attached_engine([&](Engine& engine) {
    if (engine.config().devices.cpu && !OperatorRun::current() && !Thread::current().read_tensor())
      engine.transfers().note_copy(StreamRef::cpu(), {{to}, {from}, bytes});
  });
}

}  // namespace

// This allocator only counts, and is wrapped around whichever one does the work.
PADDLE_HOOK(Allocation*, allocate, "_ZN6paddle6memory10allocation13StatAllocator12AllocateImplEm",
            void* allocator, size_t bytes) {
  Allocation* const block = real_allocate(allocator, bytes);
  if (block) with_attached_engine([&](Engine& engine) { note_new_block(engine, block); });
  return block;
}

PADDLE_HOOK(void, release, "_ZN6paddle6memory10allocation13StatAllocator8FreeImplEPN3phi10AllocationE",
            void* allocator, Allocation* block) {
  with_attached_engine([&](Engine& engine) { forget_block(engine, block); });
  real_release(allocator, block);
}

PADDLE_HOOK(void, copy_on_cpu, "_ZN6paddle6memory4CopyIN3phi8CPUPlaceES3_EEvT_PvT0_PKvm", Place to_place,
            uint64_t to, Place from_place, uint64_t from, size_t bytes) {
  real_copy_on_cpu(to_place, to, from_place, from, bytes);
  follow_copy(to_place, to, from_place, from, bytes);
}

PADDLE_HOOK(void, copy_anywhere, "_ZN6paddle6memory4CopyIN3phi5PlaceES3_EEvT_PvT0_PKvm", Place to_place,
            uint64_t to, Place from_place, uint64_t from, size_t bytes) {
  real_copy_anywhere(to_place, to, from_place, from, bytes);
  follow_copy(to_place, to, from_place, from, bytes);
}

}  // namespace nanwatch::paddle
