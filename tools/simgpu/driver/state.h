// What all of the driver shares. One mutex guards its state; a call holds it except while it waits.
// Nothing is destroyed at exit, because programs call CUDA from their own exit handlers.
#pragma once

#include <cuda.h>

#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/failure.h"

namespace simgpu {

struct Context;

template <typename T>
T& leaked() {
  static T* const instance = new T;
  return *instance;
}

std::mutex& driver_mutex();

struct ThreadState {
  std::vector<std::shared_ptr<Context>> contexts;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  bool per_thread_stream = false;  // what stream 0 means in the current call
  bool in_host_function = false;
  bool in_callback = false;
  uint32_t correlation_id = 0;  // of the outermost call in progress
};

ThreadState& this_thread();

// The live objects of one kind. A handle is its object's address.
template <typename T>
class Handles {
 public:
  template <typename Handle>
  static Handle add(const std::shared_ptr<T>& object) {
    all().emplace(object.get(), object);
    return reinterpret_cast<Handle>(object.get());
  }
  static std::shared_ptr<T> find(const void* handle) {
    const auto found = all().find(handle);
    return found == all().end() ? nullptr : found->second;
  }
  static std::shared_ptr<T> get(const void* handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
    std::shared_ptr<T> object = find(handle);
    require(object != nullptr, otherwise);
    return object;
  }
  static void remove(const void* handle) { all().erase(handle); }
  template <typename Predicate>
  static void remove_if(Predicate matches) {
    std::erase_if(all(), [&](const auto& entry) { return matches(*entry.second); });
  }

 private:
  using Map = std::unordered_map<const void*, std::shared_ptr<T>>;
  static Map& all() { return leaked<Map>(); }
};

inline void require_valid(bool condition) {
  require(condition, CUDA_ERROR_INVALID_VALUE);
}

// A pointer argument that may not be null.
template <typename T>
T& deref(T* pointer) {
  require_valid(pointer != nullptr);
  return *pointer;
}

// For calls that list objects: a null array asks for the count, and spare slots are cleared.
template <typename T>
void copy_list(const std::vector<T>& items, T* array, size_t* count) {
  if (!array) {
    deref(count) = items.size();
    return;
  }
  for (size_t i = 0; i < deref(count); ++i) array[i] = i < items.size() ? items[i] : T{};
  *count = std::min(*count, items.size());
}

}  // namespace simgpu
