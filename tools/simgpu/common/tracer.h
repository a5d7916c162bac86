// The driver's side of CUPTI callbacks. It lives in the driver so that every copy of the runtime and of
// CUPTI in a process shares one subscriber.
#pragma once

#include <cupti_callbacks.h>
#include <dlfcn.h>

#include <cstdint>

namespace simgpu {

// What generate.py knows of an exported function.
struct EntryPoint {
  const char* name;
  uint32_t callback_id;
  bool per_thread_stream;
  bool usable_before_init;
  bool allowed_in_callback;
};

// A borrowed callable: the body of an API call.
class CallBody {
 public:
  template <typename Callable>
  CallBody(const Callable& callable)
      : callable_(&callable),
        invoke_([](const void* erased) { (*static_cast<const Callable*>(erased))(); }) {}
  void operator()() const { invoke_(callable_); }

 private:
  const void* callable_;
  void (*invoke_)(const void*);
};

class Tracer {
 public:
  struct Call {
    CUpti_CallbackDomain domain;
    const EntryPoint& entry;
    const void* parameters;
    const char* symbol;
    int status = 0;
  };

  // Null if there is a subscriber already.
  virtual CUpti_SubscriberHandle subscribe(CUpti_CallbackFunc callback, void* user_data) = 0;
  virtual CUpti_SubscriberHandle subscriber() const = 0;
  virtual void unsubscribe() = 0;
  // False if the domain has no such callback.
  virtual bool enable(CUpti_CallbackDomain domain, uint32_t id, bool on) = 0;
  virtual bool enable_domain(CUpti_CallbackDomain domain, bool on) = 0;
  virtual bool enabled(CUpti_CallbackDomain domain, uint32_t id) const = 0;

  // Runs a body, which sets the call's status, between its ENTER and EXIT callbacks. A call from a place
  // that may not use CUDA fails instead.
  virtual void trace(Call& call, CallBody body) = 0;

 protected:
  ~Tracer() = default;
};

// Null if the library is not the simulated driver.
inline Tracer* find_tracer(void* driver_library) {
  void* getter = driver_library ? dlsym(driver_library, "simgpu_tracer") : nullptr;
  return getter ? reinterpret_cast<Tracer* (*)()>(getter)() : nullptr;
}

}  // namespace simgpu
