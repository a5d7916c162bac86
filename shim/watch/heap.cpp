// The launching thread makes most objects and the reader frees them, so lists that grow long are handed over.
#include "watch/heap.h"

#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

// Present in a program that is built with LeakSanitizer.
extern "C" [[gnu::weak]] void __lsan_register_root_region(const void* begin, size_t bytes);

namespace {

constexpr size_t kGrain = 64;
constexpr size_t kClasses = 64;
constexpr size_t kSlabBytes = 64 << 10;
constexpr size_t kSlabs = 1024;
constexpr uint32_t kListLength = 64;

struct Block {
  Block* next;
  Block* next_list;  // in the first block of a list that has been handed over
  uint32_t length;
};

struct List {
  Block* first = nullptr;
  uint32_t length = 0;
};

struct Shared {
  std::mutex mutex;
  std::atomic<uintptr_t> arena = 0;
  size_t slabs_used = 0;
  std::array<uint8_t, kSlabs> class_of_slab{};
  std::array<Block*, kClasses> spare_lists{};
  pthread_key_t thread_end = 0;
};
constinit Shared shared;

struct Local {
  std::array<List, kClasses> lists{};
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Local* local = nullptr;

// These two need the mutex.
void hand_over(List list, size_t size_class) {
  if (!list.first) return;
  list.first->length = list.length;
  list.first->next_list = std::exchange(shared.spare_lists[size_class], list.first);
}

void cut_a_slab(size_t size_class) {
  if (shared.slabs_used == kSlabs) return;
  shared.class_of_slab[shared.slabs_used] = size_class;
  const uintptr_t slab = shared.arena + shared.slabs_used++ * kSlabBytes;
  const size_t bytes = (size_class + 1) * kGrain;
  List list;
  for (uintptr_t at = slab; at + bytes <= slab + kSlabBytes; at += bytes) {
    list = {new (reinterpret_cast<void*>(at)) Block{list.first}, list.length + 1};
    if (list.length == kListLength) hand_over(std::exchange(list, {}), size_class);
  }
  hand_over(list, size_class);
}

void on_thread_end(void* ended) {
  const std::lock_guard lock(shared.mutex);
  for (size_t size_class = 0; size_class < kClasses; ++size_class)
    hand_over(static_cast<Local*>(ended)->lists[size_class], size_class);
  local = nullptr;
  std::free(ended);
}

Local* enlist_thread() {
  void* const memory = std::malloc(sizeof(Local));
  if (!memory) return nullptr;
  pthread_setspecific(shared.thread_end, memory);
  return local = new (memory) Local;
}

[[maybe_unused]] void* take(size_t size_class) {
  Local* const mine = local ? local : enlist_thread();
  if (!mine) return nullptr;
  List& list = mine->lists[size_class];
  if (!list.first) {
    const std::lock_guard lock(shared.mutex);
    Block*& spare = shared.spare_lists[size_class];
    if (!spare) cut_a_slab(size_class);
    if (!spare) return nullptr;
    list = {spare, spare->length};
    spare = spare->next_list;
  }
  --list.length;
  __builtin_prefetch(list.first->next);
  return std::exchange(list.first, list.first->next);
}

[[maybe_unused]] void give_back(void* memory, size_t size_class) {
  Local* const mine = local ? local : enlist_thread();
  if (!mine) return;
  List& list = mine->lists[size_class];
  if (list.length == kListLength) {
    const std::lock_guard lock(shared.mutex);
    hand_over(std::exchange(list, {}), size_class);
  }
  list = {new (memory) Block{list.first}, list.length + 1};
}

}  // namespace

namespace nanwatch {

void start_heap() {
  void* const arena = mmap(nullptr, kSlabs * kSlabBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (arena == MAP_FAILED || pthread_key_create(&shared.thread_end, on_thread_end) != 0) return;
  // It would take what only the arena points to for a leak, and fail the program.
  if (__lsan_register_root_region) __lsan_register_root_region(arena, kSlabs * kSlabBytes);
  const auto unlock = [] { shared.mutex.unlock(); };
  pthread_atfork([] { shared.mutex.lock(); }, unlock, unlock);
  shared.arena = reinterpret_cast<uintptr_t>(arena);
}

}  // namespace nanwatch

// A sanitizer has to see each object for itself.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

void* operator new(size_t bytes) {
  const size_t size_class = (bytes - 1) / kGrain;
  void* memory =
      size_class < kClasses && shared.arena.load(std::memory_order_acquire) ? take(size_class) : nullptr;
  if (!memory) memory = std::malloc(bytes ? bytes : 1);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  const uintptr_t arena = shared.arena.load(std::memory_order_acquire);
  const size_t slab = (reinterpret_cast<uintptr_t>(memory) - arena) / kSlabBytes;
  if (arena == 0 || slab >= kSlabs) return std::free(memory);
  give_back(memory, shared.class_of_slab[slab]);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept {
  operator delete(memory);
}

#endif
