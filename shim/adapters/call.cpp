#include "adapters/call.h"

#include "engine/thread_activity.h"

namespace nanwatch {

std::string_view Call::name_as_called() const {
  const std::string_view runtime_call = ThreadActivity::current().runtime_call;
  return runtime_call.empty() ? name_ : runtime_call;
}

bool Call::forward() {
  return forward_after_flush(nullptr);
}

bool Call::forward_in(WorkScope& scope, const StreamRef& stream) {
  scope.note_use_of(stream);
  return forward_after_flush(scope.is_batched() ? &stream : nullptr);
}

bool Call::forward_after_flush(const StreamRef* batched_on) {
  if (status_) return succeeded();
  if (order_ == Order::flush) engine_.flush_batch(batched_on);
  status_ = make_real_call();
  return succeeded();
}

}  // namespace nanwatch
