#include "adapters/tensorflow/async_operator.h"

#include "adapters/tensorflow/adapter.h"
#include "adapters/tensorflow/training.h"
#include "adapters/tensorflow/watching.h"
#include "base/passing_exceptions.h"

namespace nanwatch::tensorflow {

AsyncOperator::AsyncOperator(const Kernel& kernel, Arguments arguments, bool is_compiled)
    : kernel_(kernel.shared_from_this()),
      arguments_(arguments),
      caller_(Operator::caller_of(kernel)),
      is_compiled_(is_compiled) {}

void AsyncOperator::run(const Callback& job) {
  while_holding<std::optional<Operator>>([&](std::optional<Operator>& stretch) {
    with_engine(is_done ? nullptr : running_engine(), [&](Engine& engine) {
      stretch.emplace(*kernel_, arguments_, caller_).become_part_of(shared_from_this());
      stretch->start(engine, operator_adapter(), false);
      if (std::exchange(is_compiled_, false)) compiled_.emplace(engine, kernel_->plan, arguments_);
    });
    job();
    with_engine(stretch ? running_engine() : nullptr, [&](Engine&) { stretch->end(); });
  });
}

Callback AsyncOperator::continued_by(Callback callback) {
  return [self = shared_from_this(), callback = std::move(callback)] { self->run(callback); };
}

Callback AsyncOperator::finished_by(Callback done) {
  return [self = shared_from_this(), done = std::move(done)] {
    with_running_engine([&](Engine& engine) { self->finish(engine); });
    done();
  };
}

void AsyncOperator::finish(Engine& engine) {
  is_done = true;
  // `done` goes on to run the next nodes, on this very thread.
  if (Operator* stretch = running_operator(); stretch && stretch->whole() == this) stretch->end();
  if (compiled_) compiled_->finish(engine);
  compiled_.reset();

  Operator whole(*kernel_, arguments_, caller_);
  const StreamRef stream = has_worked ? stream_of(engine, arguments_) : StreamRef{};
  if (is_checked(engine, stream)) {
    whole.start(engine, operator_adapter(), false);
    operator_adapter().scope_of_operator(engine, stream);
    whole.end();
  }
  whole.judge_results(engine);
}

}  // namespace nanwatch::tensorflow
