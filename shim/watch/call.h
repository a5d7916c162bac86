// One call by the program to a function that we hook, as its handler sees it.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <string_view>

namespace nanwatch {

struct Session;

class Call {
 public:
  Call(Session& session, std::string_view name, bool is_per_thread, bool is_only_observed)
      : session(session), name(name), is_only_observed(is_only_observed), is_per_thread_(is_per_thread) {}

  // Makes the real call, the first time, and returns its status. If the handler never does, the hook will.
  int forward() {
    if (!status_) status_ = make_real_call();
    return *status_;
  }
  bool succeeds() { return forward() == 0; }
  CUresult result() { return static_cast<CUresult>(forward()); }

  // For a handler that makes the real call itself, with other arguments, or answers in its place.
  void answer(int status) { status_ = status; }
  // These two are null for a call that is only observed. A sibling is another function of the same library.
  virtual void* real_function() const { return nullptr; }
  virtual void* sibling(const char* /*symbol*/) const { return nullptr; }

  virtual std::string status_name() { return std::to_string(forward()); }

  // The handle of the stream that the program means.
  CUstream stream(CUstream given = nullptr) const {
    if (given) return given;
    return is_per_thread_ ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }

  Session& session;
  const std::string_view name;
  // The call slipped past the wrappers and CUPTI told us: it has been made, and no CUDA may be called.
  const bool is_only_observed;
  // Its failure has been reported, or is not worth a report.
  bool is_reported = false;
  // For a call that is only observed, where it was made.
  CUcontext observed_context = nullptr;

 protected:
  ~Call() = default;
  virtual int make_real_call() = 0;

 private:
  bool is_per_thread_;
  std::optional<int> status_;
};

#define NANWATCH_SIBLING(call, name) reinterpret_cast<decltype(&name)>((call).sibling(#name))

}  // namespace nanwatch
