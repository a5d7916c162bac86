#include "hooks/hook.h"

#include <cerrno>
#include <exception>

#include "base/guard.h"
#include "hooks/resolver.h"
#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

// One library may call another, as cuBLAS does cuBLASLt. The outer call speaks for both.
[[gnu::tls_model("initial-exec")]] thread_local bool is_in_library = false;

class WrappedCall final : public Call {
 public:
  WrappedCall(Session& watching, const Hook& hook, const Invocation& invocation)
      : Call(watching, hook.about.name, hook.about.is_per_thread, false),
        hook_(hook),
        invocation_(invocation) {}

  // The program sees errno as the real call left it.
  int finish() {
    const int status = forward();
    errno = errno_;
    return status;
  }

  void* real_function() const override { return invocation_.real; }

  void* sibling(const char* symbol) const override {
    return binding_for(*hook_.about.library, symbol, invocation_.real).function;
  }

  std::string status_name() override {
    const auto name_of = reinterpret_cast<const char* (*)(int)>(sibling(hook_.about.library->status_namer));
    const char* const text = name_of ? name_of(forward()) : nullptr;
    return text ? text : "status " + Call::status_name();
  }

  // What a handler has not reported of the call's failure.
  void report_failure() {
    constexpr int kNcclInProgress = 7;
    const Library& library = *hook_.about.library;
    if (succeeds() || is_reported || (&library == &kNccl && forward() == kNcclInProgress)) return;
    if (library.calls_the_driver) report_library_failure(*this);
    if (&library == &kDriver && is_fatal(result())) on_work_done(*this);
  }

 private:
  int make_real_call() override {
    // A library's own driver calls are the program's work. What the driver calls in turn is not.
    const bool is_library = hook_.about.library->calls_the_driver;
    const Guard guard(!is_library);
    if (is_library) is_in_library = true;
    errno = errno_;
    const int status = invocation_.forward(invocation_.state);
    errno_ = errno;
    if (is_library) is_in_library = false;
    return status;
  }

  const Hook& hook_;
  const Invocation& invocation_;
  int errno_ = errno;
};

bool is_only_counting(const Session& session) {
  return !session.is_checking() && session.open_captures == 0 && session.config.step_marker.empty() &&
         session.batch.is_empty();
}

}  // namespace

void* Hook::wrap(void* real_function) {
  if (is_ours(real_function)) return real_function;
  for (int route = kExported + 1; route < kRoutes; ++route) {
    void* taken = nullptr;
    if (real[route].compare_exchange_strong(taken, real_function) || taken == real_function)
      return wrapper_for(route);
  }
  return real_function;
}

int dispatch(const Hook& hook, const Invocation& invocation) {
  if (Guard::is_inside() || (hook.about.library->calls_the_driver && is_in_library))
    return invocation.forward(invocation.state);
  const Guard inside;
  Session* const session = Session::get();
  if (!session || !session->config.devices.gpu) return invocation.forward(invocation.state);

  std::optional<int> answer;
  if (hook.about.library == &kDriver && !session->has_driver() && !is_driver_loaded()) {
    // The call is bound for a stub that loads the driver, as TensorFlow's do. One that finds the driver by
    // dlsym is given our wrappers, which watch the call. After any other, the handler runs late.
    const Guard outside(false);
    answer = invocation.forward(invocation.state);
    if (session->has_driver() || !Session::if_started()) return *answer;
  } else if (hook.about.is_launch && is_only_counting(*session)) {
    // Outside the step window a launch is only counted, unless it fails.
    answer = invocation.forward(invocation.state);
    if (answer == 0) {
      session->passed_launches.fetch_add(1, std::memory_order_relaxed);
      return 0;
    }
  }

  // A launch is too frequent to pay for this, unless it is to wait.
  std::optional<NoCancel> no_cancel;
  if (!hook.about.is_launch || session->config.sync) no_cancel.emplace();
  WrappedCall call(*session, hook, invocation);
  if (answer) call.answer(*answer);
  try {
    if (hook.about.library != &kDriver || load_driver(*session)) {
      invocation.run(invocation.state, call);
      call.report_failure();
    }
  } catch (const std::exception& error) {
    Session::switch_off(error.what());
  }
  return call.finish();
}

}  // namespace nanwatch
