#include "watch/operation.h"

#include "watch/session.h"

namespace nanwatch {

void LazyOperation::on_device_work(Session& session, const Queue& queue) {
  if (check_) {
    used_other_streams_ |= queue.stream != check_->queue().stream;
    used_other_contexts_ |= queue.context != check_->queue().context;
    session.batch.flush_if_due(session, queue);
    return;
  }
  session.distrust_between_samples();
  check_.emplace(session, queue, label_here(session, queue.context->device));
  check_->omit_placeholders();
  describe_start(session, *check_);
  match_ = session.selection.match(check_->work().label);
  check_->start();
}

void LazyOperation::on_launched(Session& session, const Queue& queue, std::string_view kernel) {
  Work& work = check_->work();
  work.label.kernel = kernel;
  ++work.launches;
  count_launch(session, queue, work.label);
  match_.merge(session.selection.match(work.label));
}

void LazyOperation::end(Session& session) {
  if (!check_) return;
  Work& work = check_->work();
  work.label.left_out = match_.is_left_out();
  describe_outputs(session, *check_);

  const Context& context = *check_->queue().context;
  const std::optional<CUstream> stream =
      used_other_streams_ ? result_stream(context.device) : check_->queue().stream;
  // A capture that ended inside the operation has no room for its scan, and a scan outside would run too
  // soon.
  const bool is_in_place = stream && !used_other_contexts_ && context.can_scan &&
                           (!check_->queue().capture ||
                            queue_for(session, *stream).value_or(Queue{}).capture == check_->queue().capture);
  if (is_in_place) {
    check_->move_to(*stream);
    check_->finish();
  } else {
    note_unchecked(session, {}, work.label, "its work ended on another stream", work.launches);
  }
  check_.reset();
  used_other_streams_ = used_other_contexts_ = false;
  if (match_.ends_step) session.end_step();
}

ThreadActivity& ThreadActivity::current() {
  [[gnu::tls_model("initial-exec")]] static thread_local ThreadActivity activity;
  return activity;
}

Operation* ThreadActivity::operation() const {
  Operation* const of_framework = framework ? framework->operation() : nullptr;
  return of_framework ? of_framework : library_call;
}

Label label_here(Session& session, int device) {
  const ThreadActivity& activity = ThreadActivity::current();
  Label label = session.new_label(device);
  for (NamedRange& range : activity.ranges) {
    range.enclose(session, label);
    if (!range.name().empty()) label.range = range.name();
  }
  if (activity.framework) {
    activity.framework->annotate(session, label);
  } else if (session.config.stack_height > 0) {
    label.stack = capture_stack();
  }
  if (session.config.stack_height == 0) label.stack = label.forward_stack = 0;
  return label;
}

std::string_view name_as_called(const Call& call) {
  const std::string_view runtime_call = ThreadActivity::current().runtime_call;
  return runtime_call.empty() ? call.name : runtime_call;
}

Label label_of_call(Call& call, int device) {
  Label label = label_here(call.session, device);
  if (label.op.empty()) label.op = name_as_called(call);
  label.left_out = call.session.selection.match(label).is_left_out();
  return label;
}

}  // namespace nanwatch
