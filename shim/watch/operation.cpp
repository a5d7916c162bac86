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
  check_.emplace(session, queue, site_here(session, queue.context->device));
  check_->omit_placeholders();
  describe_start(session, *check_);
  match_ = session.selection.match(check_->work().site);
  check_->start();
}

void LazyOperation::on_launched(Session& session, const Queue& queue, std::string_view kernel) {
  Work& work = check_->work();
  work.site.kernel = kernel;
  ++work.launches;
  count_launch(session, queue, work.site);
  match_.merge(session.selection.match(work.site));
}

void LazyOperation::end(Session& session) {
  if (!check_) return;
  Work& work = check_->work();
  work.site.left_out = match_.is_left_out();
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
    note_unchecked(session, {}, work.site, "its work ended on another stream", work.launches);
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

WorkSite site_here(Session& session, int device) {
  const ThreadActivity& activity = ThreadActivity::current();
  WorkSite site = session.new_site(device);
  for (NamedRange& range : activity.ranges) {
    range.enclose(session, site);
    if (!range.name().empty()) site.range = range.name();
  }
  if (activity.framework) {
    activity.framework->annotate(session, site);
  } else if (session.config.stack_height > 0) {
    site.stack = capture_stack();
  }
  if (session.config.stack_height == 0) site.stack = site.forward_stack = 0;
  return site;
}

std::string_view name_as_called(const Call& call) {
  const std::string_view runtime_call = ThreadActivity::current().runtime_call;
  return runtime_call.empty() ? call.name : runtime_call;
}

WorkSite site_of_call(Call& call, int device) {
  WorkSite site = site_here(call.session, device);
  if (site.op.empty()) site.op = name_as_called(call);
  site.left_out = call.session.selection.match(site).is_left_out();
  return site;
}

}  // namespace nanwatch
