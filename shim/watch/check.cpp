#include "watch/check.h"

#include <pthread.h>

#include <algorithm>

#include "watch/input_copies.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

// Work with the same number is ordered. Each thread has a stream of its own behind one handle.
uint64_t order_of(const Queue& queue) {
  if (queue.capture)
    return reinterpret_cast<uintptr_t>(queue.capture.get()) * 31 + reinterpret_cast<uintptr_t>(queue.stream);
  return queue.stream == CU_STREAM_PER_THREAD ? pthread_self() : reinterpret_cast<uintptr_t>(queue.stream);
}

bool is_shared_with_host(const Session& session, uint64_t address) {
  const auto* allocation = session.allocations.find(address);
  return allocation && allocation->payload.is_shared_with_host();
}

// Submits work whose outputs have their values. An output with no ticket was not scanned.
void submit(Session& session, Context& context, const WorkRef& work,
            std::span<const std::optional<Ticket>> tickets) {
  session.judge.submit(work);
  for (size_t number = 0; number < tickets.size(); ++number) {
    if (tickets[number]) {
      context.pending->expect(*tickets[number], work, static_cast<int>(number));
    } else {
      session.judge.deliver(work, static_cast<int>(number), std::nullopt);
    }
  }
}

WorkRef look_at(Ledger& ledger, Input& input, const WorkSite& reader) {
  WorkRef look = ledger.look(input.view);
  look->site = reader;
  look->outputs.front().shape = input.shape;
  input.version = look->outputs.front().version;
  input.version->is_type_certain = !input.is_bound_only && !input.is_type_assumed;
  return look;
}

void write_outputs(Ledger& ledger, Work& work) {
  static const auto& from_host = *new ArrivalRef(std::make_shared<Arrival>(Arrival{Cause::input}));
  for (Output& output : work.outputs) {
    ledger.write(output);
    if (output.is_shared_with_host) output.version->arrival = from_host;
  }
}

void count_gap(Session& session, const Queue& queue, const WorkSite& site, std::string_view why,
               uint32_t launches) {
  const auto count = [=](Session& now, ExpectedScans&) { now.coverage.add_gap(site, why, launches); };
  const std::lock_guard lock(session.mutex);
  if (queue.capture) {
    queue.capture->actions.emplace_back(count);
  } else {
    session.coverage.add_gap(site, why, launches);
  }
}

struct CapturedWork {
  std::shared_ptr<Context> context;
  Work work;
  std::vector<std::optional<Ticket>> input_tickets;
  std::vector<std::optional<Ticket>> output_tickets;

  void operator()(Session& session, ExpectedScans& expected) const {
    const auto replayed = std::make_shared<Work>(work);
    replayed->site.step = session.step();
    replayed->site.after_backward = session.after_backward;
    replayed->site.python_thread = session.new_site(0).python_thread;
    for (size_t number = 0; number < replayed->inputs.size(); ++number) {
      Input& input = replayed->inputs[number];
      if (!input_tickets[number]) input.version = session.ledger.known(input.view);
      if (input.version) continue;
      submit(session, *context, look_at(session.ledger, input, replayed->site), {&input_tickets[number], 1});
    }
    write_outputs(session.ledger, *replayed);
    submit(session, *context, replayed, output_tickets);
    for (const auto* tickets : {&input_tickets, &output_tickets}) {
      for (const std::optional<Ticket>& ticket : *tickets) {
        if (ticket) expected.emplace_back(context, *ticket);
      }
    }
  }
};

}  // namespace

Check::Check(Session& session, Queue queue, const WorkSite& site)
    : session_(session), queue_(std::move(queue)), work_(std::make_shared<Work>()) {
  work_->site = site;
}

Check::~Check() {
  try {
    if (snapshot_ && !queue_.capture) discard();
  } catch (const std::exception& error) {
    Session::switch_off(error.what());
  }
}

// The first look is on its way. Only the second has a result, by which a free can wait for both.
void Check::discard() {
  const auto discarded = std::make_shared<Work>();
  discarded->kind = Work::Kind::discarded;
  {
    const std::lock_guard lock(session_.mutex);
    std::vector<std::optional<Ticket>> tickets;
    for (const ScanRequest& request : compared_.requests) {
      discarded->outputs.push_back({.view = request.view, .version = std::make_shared<Version>()});
      tickets.emplace_back(request.ticket);
    }
    submit(session_, *queue_.context, discarded, tickets);
  }
  launch(compared_, true);
}

void Check::allow_batching(std::vector<Range> overwritten) {
  // A batch may be launched by any thread, and at any time.
  is_batched_ = !session_.config.sync && !queue_.capture && session_.open_captures == 0 &&
                queue_.stream != CU_STREAM_PER_THREAD;
  overwritten_ = std::move(overwritten);
}

void Check::probe_arrivals() {
  if (queue_.capture) return;
  Batch scans;
  {
    const std::lock_guard lock(session_.mutex);
    for (const WorkRef& probe : session_.ledger.probe_arrivals()) {
      std::vector<std::optional<Ticket>> tickets;
      for (const Output& output : probe->outputs) tickets.push_back(add_scan(scans, output.view, true));
      submit(session_, *queue_.context, probe, tickets);
    }
  }
  launch(scans);
}

void Check::start() {
  if (!is_batched_) session_.batch.flush(session_);
  if (may_write_anywhere_) probe_arrivals();
  Batch looks;
  {
    const std::lock_guard lock(session_.mutex);
    const Accessor reader = queue_.context->reader();
    const auto is_unreadable = [&](const auto& operand) {
      return !session_.allocations.is_readable(operand.view.span(), reader);
    };
    work_->inputs_unknown |= std::erase_if(work_->inputs, is_unreadable) > 0;
    for (Input& input : work_->inputs) input_tickets_.push_back(resolve(input, looks));
    for (const View& view : surveyed_) {
      Input unread{.view = view, .is_bound_only = true};
      if (!queue_.capture && !is_unreadable(unread)) resolve(unread, looks);
    }
    for (const Output& output : work_->outputs) {
      output_tickets_.push_back(output.by_comparison ? add_scan(compared_, output.view, true) : std::nullopt);
    }
    put_off(looks);
    for (const Range& range : overwritten_) session_.batch.note_coming_write(range);
  }
  session_.batch.flush_if_due(session_, queue_);
  if (!session_.config.save_inputs.empty() && !queue_.capture && work_->kind == Work::Kind::compute)
    copy_doomed_inputs(session_, queue_, *work_);
  launch(looks);
  if (!compared_.requests.empty()) take_snapshot();
  if (compared_.requests.empty()) hold_place();
}

void Check::finish() {
  Batch scans;
  uint32_t unchecked_launches = 0;
  {
    const std::lock_guard lock(session_.mutex);
    output_tickets_.resize(work_->outputs.size());
    for (size_t number = 0; number < work_->outputs.size(); ++number) {
      Output& output = work_->outputs[number];
      output.is_shared_with_host = is_shared_with_host(session_, output.view.address);
      if (output.by_comparison) continue;
      output_tickets_[number] = add_scan(scans, output.view, false);
      if (!output_tickets_[number] && !may_write_anywhere_) note_gap("its output could not be scanned");
    }
    if (!gap_.empty()) unchecked_launches = std::exchange(work_->launches, 0);
    write_outputs(ledger(), *work_);
    if (queue_.capture) {
      record();
    } else {
      submit(session_, *queue_.context, work_, output_tickets_);
      session_.judge.run();
    }
    put_off(scans);
  }
  // A batch that is due waits for the next work, whose looks can join it, unless this has filled it.
  if (is_batched_ && session_.batch.is_full()) session_.batch.flush(session_);
  launch(scans);
  launch(compared_, true);
  snapshot_.reset();
  if (may_write_anywhere_) {
    note_unchecked(session_, queue_, work_->site, gap_, unchecked_launches, pointers_);
  } else if (!gap_.empty()) {
    count_gap(session_, queue_, work_->site, gap_, unchecked_launches);
  }
  if (work_->input_copies) copy_inputs_if_guilty(session_, queue_, *work_);
  // A collective waits for its peers, whose part this thread may have yet to enqueue.
  if (session_.config.sync && !queue_.capture && work_->kind != Work::Kind::receive)
    wait_for_stream(session_, queue_);
}

Ledger& Check::ledger() {
  return ledger_of(session_, queue_);
}

std::optional<Ticket> Check::add_scan(Batch& batch, const View& view, bool is_speculative) {
  Context& context = *queue_.context;
  if (!session_.allocations.is_readable(view.span(), context.reader())) return std::nullopt;
  const bool is_captured = queue_.capture != nullptr;
  const std::optional<Ticket> ticket =
      context.pending->open({view.span(), queue_.key(), is_speculative, is_captured});
  if (!ticket) return std::nullopt;
  if (is_captured) queue_.capture->tickets.emplace_back(queue_.context, *ticket);
  batch.requests.push_back({view, *ticket});
  batch.is_revocable |= is_speculative || is_captured;
  return ticket;
}

// Gives an input its value. Returns the ticket of the scan that this takes, if it takes one.
std::optional<Ticket> Check::resolve(Input& input, Batch& looks) {
  const auto* allocation = session_.allocations.find(input.view.address);
  if (!input.is_distrusted && !allocation->payload.is_written_unseen())
    input.version = ledger().known(input.view);
  if (input.version) return std::nullopt;

  const WorkRef look = look_at(ledger(), input, work_->site);
  const std::optional<Ticket> ticket = add_scan(looks, input.view, input.is_bound_only);
  if (!queue_.capture) submit(session_, *queue_.context, look, {&ticket, 1});
  return ticket;
}

void Check::take_snapshot() {
  Context& context = *queue_.context;
  const ContextScope current(session_.driver(), context.handle);
  const std::optional<Snapshot> taken =
      context.scanner->look_before(queue_.stream, order_of(queue_), compared_.requests);

  const std::lock_guard lock(session_.mutex);
  if (taken) {
    snapshot_.reset(new Snapshot(*taken), [scanner = context.scanner.get()](const Snapshot* snapshot) {
      scanner->release(*snapshot);
      delete snapshot;
    });
    for (const ScanRequest& request : compared_.requests) context.pending->attach(request.ticket, snapshot_);
    return;
  }
  if (!queue_.capture) {
    for (const ScanRequest& request : compared_.requests) context.pending->close(request.ticket);
  }
  compared_.requests.clear();
  std::ranges::fill(output_tickets_, std::nullopt);
}

void Check::launch(const Batch& batch, bool against_snapshot) {
  if (batch.requests.empty()) return hold_place();
  Context& context = *queue_.context;
  const ScanOptions options{.revocable = batch.is_revocable,
                            .measure_smallest = session_.config.mode == DebugMode::check_all_for_overflow,
                            .is_in_graph = queue_.capture != nullptr};
  const ContextScope current(session_.driver(), context.handle);
  const size_t launched =
      against_snapshot ? context.scanner->look_after(queue_.stream, *snapshot_, batch.requests, options)
                       : context.scanner->scan(queue_.stream, batch.requests, options);
  if (launched == batch.requests.size() || queue_.capture) return;

  const std::lock_guard lock(session_.mutex);
  for (const ScanRequest& request : std::span(batch.requests).subspan(launched))
    context.pending->cancel(request.ticket);
}

void Check::put_off(Batch& batch) {
  // Memory from an allocator that does not report to us could be given out again unseen.
  const auto is_followed = [&](const ScanRequest& request) {
    return session_.allocations.is_in_a_block(request.view.address);
  };
  if (!is_batched_ || batch.requests.empty() || !std::ranges::all_of(batch.requests, is_followed)) return;
  if (session_.batch.add(queue_, batch.requests, batch.is_revocable)) batch.requests.clear();
}

// An executable can be updated only from a graph of the same shape, whatever each capture had to scan.
void Check::hold_place() {
  if (!queue_.capture || !has_placeholders_) return;
  const ContextScope current(session_.driver(), queue_.context->handle);
  queue_.context->scanner->hold_place(queue_.stream);
}

void Check::record() {
  CapturedWork captured{queue_.context, *work_, input_tickets_, output_tickets_};
  for (Input& input : captured.work.inputs) input.version = nullptr;
  for (Output& output : captured.work.outputs) {
    output.version = nullptr;
    output.beneath.clear();
  }
  queue_.capture->actions.emplace_back(std::move(captured));
}

Ledger& ledger_of(Session& session, const Queue& queue) {
  return queue.capture ? *queue.capture->ledger : session.ledger;
}

void book(Session& session, const Queue& queue, const std::function<void(Ledger&)>& change) {
  const std::lock_guard lock(session.mutex);
  change(ledger_of(session, queue));
  if (queue.capture)
    queue.capture->actions.emplace_back([change](Session& now, ExpectedScans&) { change(now.ledger); });
}

void count_launch(Session& session, const Queue& queue, const WorkSite& site, bool may_wait) {
  {
    const std::lock_guard lock(session.mutex);
    ++(queue.capture ? queue.capture->launches : session.coverage.launches);
    if (queue.capture) return;
    if (!queue.context) return session.timeline.note_unknown_launch();
    session.timeline.note_launch(queue.key(), site);
  }
  note_work_of_this_thread(session);
  if (session.config.sync && may_wait) wait_for_stream(session, queue);
}

void note_unchecked(Session& session, const Queue& queue, const WorkSite& site, std::string_view why,
                    uint32_t launches, const std::vector<uint64_t>& pointers) {
  book(session, queue, [site, pointers](Ledger& ledger) { ledger.suspect(site, pointers); });
  count_gap(session, queue, site, why, launches);
}

}  // namespace nanwatch
