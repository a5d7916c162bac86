// One call by the program to a function that we hook, as its handler sees it.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"

namespace nanwatch {

// A column of the hooks' table: whether a call could get ahead of the scans that wait in the batch, by
// writing or freeing their memory, by ordering other work after them, or by waiting for them.
enum class Order : uint8_t { none, flush };

class Call {
 public:
  Call(Engine& engine, std::string_view name, Order order, bool is_per_thread)
      : engine_(engine), name_(name), order_(order), is_per_thread_(is_per_thread) {}

  Engine& engine() const { return engine_; }
  std::string_view name() const { return name_; }
  // cudaMemcpy, where that is what led to this driver call.
  std::string_view name_as_called() const;
  // The handle of the stream that the program means.
  CUstream stream(CUstream given = nullptr) const {
    if (given) return given;
    return is_per_thread_ ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }

  // Makes the real call, once, and returns whether it succeeded. If the handler never does, the hook will.
  // This is the one place where the batch is flushed ahead of the program's calls.
  bool forward();
  // forward() for a call that enqueues part of a scope's work on `stream`.
  bool forward_in(WorkScope& scope, const StreamRef& stream);
  // Once nanwatch has switched itself off, nothing more may be scanned.
  void skip_flush() { order_ = Order::none; }
  // For a handler that has made the real call itself, with other arguments, or answers in its place.
  void answer(int status) { status_ = status; }

  // The outcome. Asking for it before forward() throws.
  int status() const { return status_.value(); }
  CUresult result() const { return static_cast<CUresult>(status()); }
  bool succeeded() const { return status() == 0; }
  virtual std::string status_name() const { return std::to_string(status()); }

  // Its failure has been reported, or is not worth a report.
  void mark_reported() { is_reported_ = true; }
  bool is_reported() const { return is_reported_; }

  // Whether it slipped past the wrappers, and CUPTI told us of it afterwards. Then forward() only gives its
  // outcome, and each CUDA call of our own fails.
  virtual bool is_past() const { return false; }
  // Where a past call was made.
  virtual CUcontext past_context() const { return nullptr; }
  // Null for a past call.
  virtual void* real_function() const { return nullptr; }
  // Another function of the same library, or null.
  virtual void* sibling(const char* /*symbol*/) const { return nullptr; }

 protected:
  ~Call() = default;
  virtual int make_real_call() = 0;

 private:
  bool forward_after_flush(const StreamRef* batched_on);

  Engine& engine_;
  std::string_view name_;
  Order order_;
  bool is_per_thread_;
  bool is_reported_ = false;
  std::optional<int> status_;
};

#define NANWATCH_SIBLING(call, name) reinterpret_cast<decltype(&name)>((call).sibling(#name))

}  // namespace nanwatch
