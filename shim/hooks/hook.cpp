#include "hooks/hook.h"

#include <cerrno>
#include <exception>

#include "hooks/resolver.h"
#include "watch/guard.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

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

 private:
  int make_real_call() override {
    // A library's own driver calls are the program's work. What the driver calls in turn is not.
    const Guard guard(!hook_.about.library->calls_the_driver);
    errno = errno_;
    const int status = invocation_.forward(invocation_.state);
    errno_ = errno;
    return status;
  }

  const Hook& hook_;
  const Invocation& invocation_;
  int errno_ = errno;
};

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

void* Hook::real_function(int route) {
  void* function = real[route].load(std::memory_order_acquire);
  if (function) return function;
  function = find_next(*about.library, about.symbol);
  real[route].store(function, std::memory_order_release);
  return function;
}

int dispatch(const Hook& hook, const Invocation& invocation) {
  if (Guard::is_inside()) return invocation.forward(invocation.state);
  const Guard inside;
  Session* const session = Session::get();
  if (!session) return invocation.forward(invocation.state);

  WrappedCall call(*session, hook, invocation);
  try {
    if (hook.about.library != &kDriver || load_driver(*session)) invocation.run(invocation.state, call);
  } catch (const std::exception& error) {
    Session::switch_off(error.what());
  }
  return call.finish();
}

}  // namespace nanwatch
